package generate

import (
	"iter"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Input is what plans are made from. Planning modifies none of it.
type Input struct {
	// Configs may be of any kind. Those that were never stored count as created in this order.
	Configs []mcv1.Config
	// Pools must be valid, not being deleted, and sorted by name.
	Pools          []*mcv1.MachineConfigPool
	MachineConfigs []*mcv1.MachineConfig
	// Missing names the API kinds whose CRD is not there to ask.
	Missing []string
}

// Plans are the plans of all kinds.
type Plans struct {
	// Suffixed has a plan for each of Kinds, in that order.
	Suffixed []*Plan
	Mirrors  *MirrorPlan
}

// NewPlans plans every kind. The earlier plans, which may be the zero value, only save work.
func NewPlans(input Input, earlier Plans) Plans {
	plans := Plans{Mirrors: PlanMirrors(input, earlier.Mirrors)}
	for _, kind := range Kinds {
		plans.Suffixed = append(plans.Suffixed, kind.Plan(input, earlier.Of(kind.APIKind)))
	}
	return plans
}

// Of returns the plan of one of Kinds by its API kind, or nil.
func (p Plans) Of(apiKind string) *Plan {
	for _, plan := range p.Suffixed {
		if plan.Kind.APIKind == apiKind {
			return plan
		}
	}
	return nil
}

// Outcomes yields the outcome of each CR, plan by plan.
func (p Plans) Outcomes() iter.Seq[*Outcome] {
	var lists [][]*Outcome
	for _, plan := range p.Suffixed {
		lists = append(lists, plan.Outcomes)
	}
	lists = append(lists, p.Mirrors.Outcomes)
	return func(yield func(*Outcome) bool) {
		for _, list := range lists {
			for _, outcome := range list {
				if !yield(outcome) {
					return
				}
			}
		}
	}
}

// Owned returns the existing object of a name if it is generated, and otherwise nil.
func (p Plans) Owned(name string) *Object {
	for _, plan := range p.Suffixed {
		if object := plan.objects[name]; object != nil && object.Owner != "" {
			return object
		}
	}
	if object := p.Mirrors.objects[name]; object != nil && object.Combined {
		return object
	}
	return nil
}

// InFlux returns each object that is missing, out of date or to be deleted, both
// as it is and as it should be. No pool that would take one may be rendered.
func (p Plans) InFlux() []*Object {
	changing := p.Mirrors.Work.inFlux(p.Mirrors.objects)
	for _, plan := range p.Suffixed {
		changing = append(changing, plan.Leftovers...)
		for _, outcome := range plan.planned {
			changing = append(changing, outcome.Work.inFlux(plan.objects)...)
		}
	}
	return changing
}
