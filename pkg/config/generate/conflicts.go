package generate

import "slices"

// resolveNameConflicts fails each CR that asks for a name that it cannot have. A failed CR
// falls back on its old objects, which may in turn be in another CR's way, so the search
// goes on until no more CRs fail.
func (p *Plan) resolveNameConflicts() {
	for {
		failed := p.failBlocked()
		if !failed {
			failed = p.failRivals()
		}
		if !failed {
			return
		}
	}
}

// failBlocked fails each CR that asks for the name of an existing object that is not its own.
func (p *Plan) failBlocked() (failed bool) {
	for _, o := range p.planned {
		for _, wanted := range o.Objects {
			if holder := p.obstacle(o, wanted.Name); holder != "" {
				o.loseName(wanted.Name, holder)
				failed = true
				break
			}
		}
	}
	return failed
}

// obstacle says who keeps an existing object from a CR. An object that its owner is
// about to delete is no obstacle, which is how two CRs swap suffixes.
func (p *Plan) obstacle(o *Outcome, name string) string {
	object := p.objects[name]
	switch {
	case object == nil || object.outcome == o:
		return ""
	case object.Owner == "":
		return "a MachineConfig that is not generated from it"
	case object.outcome != nil && (object.Wanted() || object.outcome.orphaning()):
		return object.outcome.Source().String()
	case object.DeletionTimestamp != nil:
		return "a MachineConfig that a finalizer keeps from being deleted"
	}
	return ""
}

// failRivals decides about a name that several CRs ask for and none has. The name goes to
// a CR that has it as a finalizer, or else to the oldest CR.
func (p *Plan) failRivals() (failed bool) {
	holders := map[string]*Outcome{}
	for _, recordedOnly := range []bool{true, false} {
		for _, o := range p.planned {
			for _, wanted := range o.Objects {
				if recordedOnly && !o.hasFinalizerFor(wanted.Name) {
					continue
				}
				holder := holders[wanted.Name]
				if holder != nil && holder != o && o.Failure == "" {
					o.loseName(wanted.Name, holder.Source().String())
					failed = true
					break
				}
				holders[wanted.Name] = o
			}
		}
	}
	return failed
}

func (o *Outcome) hasFinalizerFor(name string) bool {
	return slices.Contains(o.CR.GetFinalizers(), o.Kind.finalizer(name))
}

func (o *Outcome) loseName(name, holder string) {
	o.fail(ReasonNameTaken, suffixPath,
		"%s claims %s, which is held by %s; give one of them another suffix", o.Source(), name, holder)
	o.keepLastGood(o.Pools)
}
