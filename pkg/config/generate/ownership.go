package generate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
)

// Object is a MachineConfig with the name of a generated one.
type Object struct {
	*mcv1.MachineConfig
	// Pool is the pool in its name.
	Pool string
	// Owner is the name of the CR that it belongs to, if any. That CR may be gone.
	Owner string
	// Shared marks the object of all mirror sets. It has no Owner, and no pool inherits it.
	Shared bool
	// Mirrors is what a shared object should hold, or nil if it should not exist.
	Mirrors *mirror.Result

	outcome *Outcome
}

func (o *Outcome) newObject(name, pool string, spec mcv1.MachineConfigSpec) *Object {
	owner := metav1.OwnerReference{
		APIVersion: mcv1.GroupVersion.String(),
		Kind:       o.CR.ConfigKind(),
		Name:       o.CR.GetName(),
		UID:        o.CR.GetUID(),
		Controller: ptr.To(true),
	}
	return &Object{Pool: pool, Owner: owner.Name, outcome: o, MachineConfig: &mcv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Labels:          map[string]string{mcv1.RoleLabel: pool},
			Annotations:     map[string]string{mcv1.SourceAnnotation: o.Source().String()},
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: spec,
	}}
}

// Owned returns the existing object of a name if it is generated, and otherwise nil.
func (p *Plan) Owned(name string) *Object {
	if object := p.objects[name]; object != nil && (object.Owner != "" || object.Shared) {
		return object
	}
	return nil
}

// Wanted reports whether the CR that an existing object belongs to still asks for it.
func (o *Object) Wanted() bool {
	return o.Mirrors != nil || o.outcome != nil && slices.ContainsFunc(o.outcome.Objects, func(wanted *Object) bool { return wanted.Name == o.Name })
}

// addObjects files the MachineConfigs that have a generated name of this kind, taking
// over those that have not changed. It names the CRs that the others may belong to.
func (p *Plan) addObjects(machineConfigs []*mcv1.MachineConfig, earlier *Plan) (objects []*Object, stirred sets.Set[string]) {
	p.objects, stirred = make(map[string]*Object, len(earlier.objects)), sets.New[string]()
	for _, machineConfig := range machineConfigs {
		pool, _, ok := p.Kind.parse(machineConfig.Name)
		if !ok {
			continue
		}
		object := earlier.objects[machineConfig.Name]
		if object == nil || object.MachineConfig != machineConfig {
			object = &Object{MachineConfig: machineConfig, Pool: pool}
			stirred.Insert(p.Kind.referredOwner(machineConfig), p.Kind.source(machineConfig))
		}
		p.objects[object.Name], objects = object, append(objects, object)
	}
	return objects, stirred
}

// findOwners matches by name, not by UID, so that a restored CR finds its objects.
func (p *Plan) findOwners(objects []*Object) {
	for _, known := range objects {
		if known.outcome != nil && known.outcome == p.byName[known.Owner] {
			continue // taken over with its outcome
		}
		object := &Object{MachineConfig: known.MachineConfig, Pool: known.Pool, Owner: p.Kind.referredOwner(known.MachineConfig)}
		p.objects[object.Name] = object
		if heir := p.byName[p.Kind.source(object.MachineConfig)]; object.Owner == "" && heir != nil && p.Kind.mayAdopt(heir, object) {
			object.Owner = heir.CR.GetName()
		}
		if object.outcome = p.byName[object.Owner]; object.outcome != nil {
			object.outcome.owned = append(object.outcome.owned, object)
		} else if object.Owner != "" && object.DeletionTimestamp == nil {
			p.Leftovers = append(p.Leftovers, object)
		}
	}
}

// source returns the CR of this kind that an object's annotation names.
func (k *Kind) source(object *mcv1.MachineConfig) string {
	if kind, name, _ := strings.Cut(object.Annotations[mcv1.SourceAnnotation], "/"); kind == k.Kind {
		return name
	}
	return ""
}

// referredOwner returns the CR of this kind among an object's owner references.
func (k *Kind) referredOwner(object *mcv1.MachineConfig) (name string) {
	for _, reference := range object.OwnerReferences {
		if reference.Kind == k.Kind && reference.APIVersion == mcv1.GroupVersion.String() && (name == "" || ptr.Deref(reference.Controller, false)) {
			name = reference.Name
		}
	}
	return name
}

// mayAdopt decides about an object that names a CR as its source but has lost the
// owner reference. A hand edit or a backup does that, and the CR then still records
// the object. So does --cascade=orphan, after which no live CR does.
func (k *Kind) mayAdopt(heir *Outcome, object *Object) bool {
	return !heir.Deleting() && metav1.GetControllerOfNoCopy(object) == nil && k.MayWant(heir.CR, object.Name)
}

// settleClaims fails each CR that asks for a name that it cannot have. A failed CR
// keeps its old objects, which may in turn be in another's way.
func (p *Plan) settleClaims() {
	for p.failBlocked() || p.failRivals() {
		continue
	}
}

func (p *Plan) failBlocked() (failed bool) {
	for _, o := range p.open {
		for _, wanted := range o.Objects {
			if holder := p.obstacle(o, wanted.Name); holder != "" {
				o.lose(wanted.Name, holder)
				failed = true
				break
			}
		}
	}
	return failed
}

// obstacle says who keeps an existing object from a CR. One that its owner is
// about to delete is no obstacle, which is how two CRs swap.
func (p *Plan) obstacle(o *Outcome, name string) string {
	switch object := p.objects[name]; {
	case object == nil || object.outcome == o:
		return ""
	case object.Owner == "":
		return "a MachineConfig that is not generated from it"
	case object.Wanted() || object.outcome != nil && object.outcome.orphaning():
		return object.outcome.Source().String()
	case object.DeletionTimestamp != nil:
		return "a MachineConfig that a finalizer keeps from being deleted"
	}
	return ""
}

// failRivals gives a name that several CRs ask for, and none has, to the one that
// recorded it first, or else to the oldest.
func (p *Plan) failRivals() (failed bool) {
	holders := map[string]*Outcome{}
	for _, recordedOnly := range []bool{true, false} {
		for _, o := range p.open {
			for _, wanted := range o.Objects {
				if recordedOnly && !slices.Contains(o.CR.GetFinalizers(), p.Kind.finalizer(wanted.Name)) {
					continue
				}
				if holder := holders[wanted.Name]; holder != nil && holder != o && o.Failure == "" {
					o.lose(wanted.Name, holder.Source().String())
					failed = true
					break
				}
				holders[wanted.Name] = o
			}
		}
	}
	return failed
}

func (o *Outcome) lose(name, holder string) {
	o.fail(ReasonNameTaken, suffixPath, "%s claims %s, which is held by %s; give one of them another suffix", o.Source(), name, holder)
	o.keepLastGood(o.Pools)
}
