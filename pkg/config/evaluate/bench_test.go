package evaluate

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// BenchmarkReevaluate is what the controller pays for any change of any object, with
// 100 pools, 1,000 CRs and 2,000 more layers.
func BenchmarkReevaluate(b *testing.B) {
	var objects Objects
	role := func(i int) map[string]string { return map[string]string{mcv1.RoleLabel: fmt.Sprint("pool-", i%100)} }
	for i := range 2000 {
		meta := metav1.ObjectMeta{Name: fmt.Sprint("pool-", i), Labels: role(i)}
		selector := &metav1.LabelSelector{MatchLabels: role(i)}
		layer := mcv1.MachineConfigSpec{KernelArguments: []string{meta.Name}}
		objects.Add(&mcv1.MachineConfig{ObjectMeta: meta, Spec: layer})
		if i < 1000 {
			settings := &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"maxPods":%d}`, i)}
			spec := mcv1.KubeletConfigSpec{MachineConfigPoolSelector: selector, KubeletConfig: settings}
			objects.Add(&mcv1.KubeletConfig{ObjectMeta: meta, Spec: spec})
		}
		if i < 100 {
			spec := mcv1.MachineConfigPoolSpec{MachineConfigSelector: selector}
			objects.Add(&mcv1.MachineConfigPool{ObjectMeta: meta, Spec: spec})
		}
	}
	objects = Converged(objects, nil).Objects
	for i, object := range objects.All() {
		object.SetUID(types.UID(fmt.Sprint(i)))
		object.SetGeneration(1)
	}
	objects = Converged(objects, nil).Objects
	for _, object := range objects.MachineConfigs {
		object.Generation = 1
	}
	// A cache lists in any order.
	rand.Shuffle(len(objects.Configs), reflect.Swapper(objects.Configs))
	rand.Shuffle(len(objects.MachineConfigs), reflect.Swapper(objects.MachineConfigs))
	snapshot := New(objects, nil)
	b.ReportAllocs()
	for b.Loop() {
		objects.Configs = slices.Clone(objects.Configs)
		objects.Configs[0] = objects.Configs[0].DeepCopyObject().(mcv1.Config)
		snapshot = New(objects, snapshot)
	}
	if snapshot.Pools[0].Name == "" {
		b.Fatal("the pools are not rendered")
	}
}
