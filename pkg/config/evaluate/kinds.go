package evaluate

import (
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ObjectKind is a kind of object that a snapshot is made from.
type ObjectKind struct {
	APIVersion string
	// New returns an empty object, of a type that Objects.Add knows.
	New func() metav1.Object
	// Optional marks a kind whose CRD a cluster may lack. See Objects.Missing.
	Optional bool
	// ShortNames are those that kubectl takes for the kind.
	ShortNames []string
	// SpecOptional says that the API server takes an object with no spec.
	SpecOptional bool
	// Required names the fields of the spec without which the API server refuses an object.
	Required []string
}

// ObjectKinds returns every such kind by its name.
var ObjectKinds = sync.OnceValue(func() map[string]ObjectKind {
	all := map[string]ObjectKind{
		mcv1.KindMachineConfigPool: {
			APIVersion: mcv1.GroupVersion.String(),
			New:        func() metav1.Object { return new(mcv1.MachineConfigPool) },
			ShortNames: []string{"mcp"},
		},
		mcv1.KindMachineConfig: {
			APIVersion:   mcv1.GroupVersion.String(),
			New:          func() metav1.Object { return new(mcv1.MachineConfig) },
			ShortNames:   []string{"mc"},
			SpecOptional: true,
		},
	}
	for _, kind := range kinds.All {
		for _, api := range kind.APIs {
			all[api.Name()] = ObjectKind{
				APIVersion: api.GroupVersion.String(),
				New:        func() metav1.Object { return api.New() },
				Optional:   api.Optional,
				ShortNames: api.ShortNames,
				Required:   api.Required,
			}
		}
	}
	return all
})

// IDOf names an object of one of ObjectKinds, whether or not its TypeMeta is filled in.
func IDOf(object metav1.Object) finding.Object {
	return finding.Object{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
}
