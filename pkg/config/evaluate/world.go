// Package evaluate says what follows from a set of objects: what each config CR
// yields and what each pool renders to. The controller, the webhook and the CLI
// all take their answers from here.
package evaluate

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Objects are the objects of this API, in a cluster or in files.
type Objects struct {
	Pools []*mcv1.MachineConfigPool
	// Configs that were never stored count as created in this order.
	Configs []mcv1.Config
	// MachineConfigs may include rendered ones, which are never layers.
	MachineConfigs []*mcv1.MachineConfig
	// Missing names the optional kinds that cannot be listed. What was generated from
	// their objects stays as it is.
	Missing []string
}

// Add files an object under its kind.
func (o *Objects) Add(object metav1.Object) {
	switch object := object.(type) {
	case *mcv1.MachineConfigPool:
		o.Pools = append(o.Pools, object)
	case *mcv1.MachineConfig:
		o.MachineConfigs = append(o.MachineConfigs, object)
	case mcv1.Config:
		o.Configs = append(o.Configs, object)
	}
}

// All lists every object.
func (o Objects) All() []metav1.Object {
	return slices.Concat(asObjects(o.Pools), asObjects(o.Configs), asObjects(o.MachineConfigs))
}

func asObjects[T metav1.Object](list []T) []metav1.Object {
	objects := make([]metav1.Object, len(list))
	for i, object := range list {
		objects[i] = object
	}
	return objects
}

// Snapshot is a set of objects and all that follows from them. It never changes, and
// nothing may modify the objects in it: a later snapshot takes an object at the same address
// to be unchanged, and shares what followed from it.
type Snapshot struct {
	Objects Objects
	// Plans has an entry for each of generate.Kinds, and then for generate.Registries.
	Plans []*generate.Plan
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
	return newSnapshot(objects, plans(objects, earlier.Plans), earlier)
}

func newSnapshot(objects Objects, plans []*generate.Plan, earlier *Snapshot) *Snapshot {
	w := &Snapshot{
		Objects: objects, Plans: plans, Stored: storedByPool(objects.MachineConfigs),
		layers:    newLayerSet(objects.MachineConfigs, plans, earlier.layers),
		selection: newSelection(livePools(objects), earlier.selection),
	}
	for _, inputs := range w.inputs() {
		w.Pools = append(w.Pools, newPool(inputs, earlier.Pool(inputs.Object.Name)))
	}
	w.addConfigs(earlier)
	return w
}

func plans(objects Objects, earlier []*generate.Plan) []*generate.Plan {
	pools, result := livePools(objects), make([]*generate.Plan, len(generate.Kinds)+1)
	copy(result, earlier)
	for i, kind := range generate.Kinds {
		result[i] = kind.Plan(objects.Configs, pools, objects.MachineConfigs, result[i])
	}
	last := len(generate.Kinds)
	result[last] = generate.PlanRegistries(objects.Configs, objects.Missing, pools, objects.MachineConfigs, result[last])
	return result
}

func livePools(objects Objects) []*mcv1.MachineConfigPool {
	pools := slices.DeleteFunc(slices.Clone(objects.Pools), func(pool *mcv1.MachineConfigPool) bool { return pool.DeletionTimestamp != nil })
	slices.SortFunc(pools, func(a, b *mcv1.MachineConfigPool) int { return strings.Compare(a.Name, b.Name) })
	return pools
}

// Pool returns the pool of a name, or nil.
func (w *Snapshot) Pool(name string) *Pool {
	i, found := slices.BinarySearchFunc(w.Pools, name, func(pool *Pool, name string) int { return strings.Compare(pool.Object.Name, name) })
	if !found {
		return nil
	}
	return w.Pools[i]
}

// Config returns a config CR, or nil.
func (w *Snapshot) Config(source finding.Object) *ConfigResult { return w.configs[source] }
