package evaluate

import (
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ObjectKind is a kind of object that a snapshot is made from.
type ObjectKind struct {
	APIVersion string
	// New returns an empty object, of a type that Objects.Add knows.
	New func() metav1.Object
	// Optional marks a kind whose CRD a cluster may lack. See Objects.Missing.
	Optional bool
}

// ObjectKinds returns every such kind by its name.
var ObjectKinds = sync.OnceValue(func() map[string]ObjectKind {
	apiVersion := mcv1.GroupVersion.String()
	kinds := map[string]ObjectKind{
		mcv1.KindMachineConfigPool: {APIVersion: apiVersion, New: func() metav1.Object { return new(mcv1.MachineConfigPool) }},
		mcv1.KindMachineConfig:     {APIVersion: apiVersion, New: func() metav1.Object { return new(mcv1.MachineConfig) }},
	}
	for _, kind := range generate.Kinds {
		kinds[kind.Kind] = ObjectKind{APIVersion: apiVersion, New: func() metav1.Object { return kind.New() }}
	}
	for name, empty := range generate.MirrorKinds {
		kinds[name] = ObjectKind{APIVersion: configv1.GroupVersion.String(), New: func() metav1.Object { return empty() }, Optional: true}
	}
	return kinds
})

// IDOf names an object of one of the Kinds, whether or not its TypeMeta is filled in.
func IDOf(object metav1.Object) finding.Object {
	return finding.Object{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
}
