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
	// object for the pool. The pool's rollout waits for them.
	InvalidConfigs []finding.Object
	// Stored are the rendered configs that bear the pool's name, by name.
	Stored []*mcv1.MachineConfig

	groups  []*layerGroup
	mirrors *mirror.Result
}

// equal is the key of the pool cache: every field, with each object by its address.
func (in *Inputs) equal(other *Inputs) bool {
	return in.Object == other.Object &&
		in.Pending == other.Pending &&
		slices.Equal(in.InvalidConfigs, other.InvalidConfigs) &&
		slices.Equal(in.Stored, other.Stored) &&
		slices.Equal(in.groups, other.groups) &&
		in.mirrors == other.mirrors
}

// inputs has an entry for each of the selector's pools.
func (s *Snapshot) inputs(selector *selector) []Inputs {
	all := make([]Inputs, len(selector.pools))
	for i, pool := range selector.pools {
		all[i] = Inputs{Object: pool, Stored: s.Stored[pool.Name], mirrors: s.Plans.Mirrors.MirrorsOf(pool.Name)}
	}
	for _, group := range s.layers.groups {
		for _, i := range selector.selectingPools(group.placement) {
			all[i].groups = append(all[i].groups, group)
		}
	}
	for _, object := range s.Plans.InFlux() {
		for _, i := range selector.selectingPools(placementOf(object)) {
			all[i].Pending = true
		}
	}
	for outcome := range s.Plans.Outcomes() {
		for _, i := range poolsWaitingFor(selector, outcome) {
			all[i].InvalidConfigs = append(all[i].InvalidConfigs, outcome.Source())
		}
	}
	return all
}

// poolsWaitingFor returns the indexes of the pools for which a CR is one of InvalidConfigs.
func poolsWaitingFor(selector *selector, outcome *generate.Outcome) (pools []int) {
	if outcome.Failure == "" {
		return nil
	}
	for _, selected := range outcome.Pools {
		if outcome.ObjectFor(selected) == nil {
			pools = append(pools, selector.inheritingPools(outcome.Kind, selected)...)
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
	for _, config := range in.Stored {
		if config.Name == name {
			return config
		}
	}
	return nil
}
