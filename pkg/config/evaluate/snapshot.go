// Package evaluate says what follows from a set of objects: what each config CR yields
// and what each pool renders to. The controller, the webhook and the CLI all take their
// answers from here. The package is pure.
//
// The controller makes a snapshot on every event, so a snapshot takes from the one before
// whatever has not changed. Each such cache states its key. An input that is missing from
// a key gives a stale answer and no error, so a new input also belongs in the test that
// compares snapshots made with and without an earlier one.
package evaluate

import (
	"cmp"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Snapshot is a set of objects and all that follows from them. It never changes, so
// goroutines may share it. Nothing may modify its objects either: a later snapshot takes
// an object at the same address to be unchanged.
type Snapshot struct {
	Objects Objects
	Plans   generate.Plans
	// Pools are those not being deleted, by name.
	Pools []*Pool
	// Configs are the config CRs not being deleted, in the order of their plans.
	Configs []*ConfigResult
	// Stored holds the rendered configs by the pool in their name, which may be gone.
	Stored map[string][]*mcv1.MachineConfig

	layers    layerSet
	selection selection
	configs   map[finding.Object]*ConfigResult
}

// New evaluates objects as they are. An earlier snapshot, which may be nil, only saves work.
func New(objects Objects, earlier *Snapshot) *Snapshot {
	earlier = cmp.Or(earlier, &Snapshot{})
	pools := objects.livePools()
	return newSnapshot(objects, pools, objects.plan(pools, earlier.Plans), earlier)
}

func newSnapshot(objects Objects, pools []*mcv1.MachineConfigPool, plans generate.Plans, earlier *Snapshot) *Snapshot {
	s := &Snapshot{
		Objects: objects,
		Plans:   plans,
		Stored:  storedByPool(objects.MachineConfigs),
		layers:  newLayerSet(objects.MachineConfigs, plans, earlier.layers),
	}
	selector := newSelector(pools, earlier.selection)
	for _, inputs := range s.inputs(selector) {
		s.Pools = append(s.Pools, newPool(inputs, earlier.Pool(inputs.Object.Name)))
	}
	s.addConfigs(selector, earlier)
	s.selection = selector.finish()
	return s
}

// Pool returns the pool of a name, or nil.
func (s *Snapshot) Pool(name string) *Pool {
	i, found := slices.BinarySearchFunc(s.Pools, name, func(pool *Pool, name string) int {
		return strings.Compare(pool.Object.Name, name)
	})
	if !found {
		return nil
	}
	return s.Pools[i]
}

// Config returns a config CR, or nil.
func (s *Snapshot) Config(source finding.Object) *ConfigResult { return s.configs[source] }

// RenderedConfigs returns the snapshot's rendered configs, by name.
func (s *Snapshot) RenderedConfigs() map[string]*mcv1.MachineConfig {
	configs := map[string]*mcv1.MachineConfig{}
	for _, ofPool := range s.Stored {
		for _, config := range ofPool {
			configs[config.Name] = config
		}
	}
	return configs
}
