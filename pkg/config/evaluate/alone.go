package evaluate

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Alone returns the problems that an object has by itself on the given pools,
// whatever other objects exist.
func Alone(id finding.Object, object metav1.Object, pools []*mcv1.MachineConfigPool) finding.List {
	all := Converged(Objects{Pools: pools}.With(object), nil).Findings()
	return slices.DeleteFunc(all, func(found finding.Finding) bool { return found.Object != id })
}

// With returns the objects with one more, in place of any of its kind and name.
func (o Objects) With(object metav1.Object) Objects {
	o.Pools, o.Configs, o.MachineConfigs = without(o.Pools, object), without(o.Configs, object), without(o.MachineConfigs, object)
	o.Add(object)
	return o
}

func without[T metav1.Object](objects []T, twin metav1.Object) []T {
	return slices.DeleteFunc(slices.Clone(objects), func(object T) bool {
		return object.GetName() == twin.GetName() && reflect.TypeOf(object) == reflect.TypeOf(twin)
	})
}
