package evaluate

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Inputs are all of a snapshot that bears on one pool.
type Inputs struct {
	Object *mcv1.MachineConfigPool
	// Pending says that a generated object that the pool would take is missing or out
	// of date. The pool is then not rendered.
	Pending bool
	// InvalidConfigs are the failed CRs that would reach the pool and have no last good
	// object for it. Its rollout waits for them.
	InvalidConfigs []finding.Object
	// Stored are the rendered configs that bear the pool's name, by name.
	Stored []*mcv1.MachineConfig

	groups  []*layerGroup
	mirrors *mirror.Result
}

func (in *Inputs) equal(other *Inputs) bool {
	return in.Object == other.Object && in.Pending == other.Pending && in.mirrors == other.mirrors &&
		slices.Equal(in.InvalidConfigs, other.InvalidConfigs) && slices.Equal(in.Stored, other.Stored) && slices.Equal(in.groups, other.groups)
}

// inputs has an entry for each pool of the selection.
func (w *Snapshot) inputs() []Inputs {
	all := make([]Inputs, len(w.selection.pools))
	for i, pool := range w.selection.pools {
		all[i].Object, all[i].Stored = pool, w.Stored[pool.Name]
		if object := w.Plans[len(generate.Kinds)].Owned(generate.Registries.Name(pool.Name, "")); object != nil {
			all[i].mirrors = object.Mirrors
		}
	}
	for _, group := range w.layers.groups {
		for _, i := range w.selection.takers(group.placement) {
			all[i].groups = append(all[i].groups, group)
		}
	}
	for _, plan := range w.Plans {
		for _, object := range plan.InFlux() {
			for _, i := range w.selection.takers(placementOf(object)) {
				all[i].Pending = true
			}
		}
		for _, outcome := range plan.Outcomes {
			for _, i := range w.heldBy(plan, outcome) {
				all[i].InvalidConfigs = append(all[i].InvalidConfigs, outcome.Source())
			}
		}
	}
	return all
}

func (w *Snapshot) heldBy(plan *generate.Plan, outcome *generate.Outcome) (pools []int) {
	if outcome.Failure == "" {
		return nil
	}
	for _, selected := range outcome.Pools {
		if outcome.ObjectFor(selected) == nil {
			pools = append(pools, w.selection.heirs(plan, selected)...)
		}
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

func storedByPool(machineConfigs []*mcv1.MachineConfig) map[string][]*mcv1.MachineConfig {
	stored := map[string][]*mcv1.MachineConfig{}
	for _, config := range machineConfigs {
		if pool, isRendered := mcv1.RenderedPool(config.Name); isRendered {
			stored[pool] = append(stored[pool], config)
		}
	}
	for _, configs := range stored {
		slices.SortFunc(configs, func(a, b *mcv1.MachineConfig) int { return strings.Compare(a.Name, b.Name) })
	}
	return stored
}

// StoredConfig returns one of Stored, or nil.
func (in *Inputs) StoredConfig(name string) *mcv1.MachineConfig {
	if i := slices.IndexFunc(in.Stored, func(config *mcv1.MachineConfig) bool { return config.Name == name }); i >= 0 {
		return in.Stored[i]
	}
	return nil
}
