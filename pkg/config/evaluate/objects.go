package evaluate

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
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

// With returns the objects with one more, in place of any of its kind and name.
func (o Objects) With(object metav1.Object) Objects {
	o.Pools = without(o.Pools, object)
	o.Configs = without(o.Configs, object)
	o.MachineConfigs = without(o.MachineConfigs, object)
	o.Add(object)
	return o
}

func without[T metav1.Object](objects []T, replacement metav1.Object) []T {
	return slices.DeleteFunc(slices.Clone(objects), func(object T) bool {
		return object.GetName() == replacement.GetName() && reflect.TypeOf(object) == reflect.TypeOf(replacement)
	})
}

// livePools returns the pools that are not being deleted, by name.
func (o Objects) livePools() []*mcv1.MachineConfigPool {
	deleting := func(pool *mcv1.MachineConfigPool) bool { return pool.DeletionTimestamp != nil }
	pools := slices.DeleteFunc(slices.Clone(o.Pools), deleting)
	slices.SortFunc(pools, func(a, b *mcv1.MachineConfigPool) int { return strings.Compare(a.Name, b.Name) })
	return pools
}

// plan asks the generator about the objects. The pools are their livePools.
func (o Objects) plan(pools []*mcv1.MachineConfigPool, earlier generate.Plans) generate.Plans {
	input := generate.Input{
		Configs:        o.Configs,
		Pools:          pools,
		MachineConfigs: o.MachineConfigs,
		Missing:        o.Missing,
	}
	return generate.NewPlans(input, earlier)
}
