package setup

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestOnlyLaminatesFinalizersAreLifted(t *testing.T) {
	for finalizer, want := range map[string]bool{
		mcv1.Group + "/anything":                  true,
		"99-worker-generated-kubelet":             true,
		"99-worker-generated-containerruntime-12": true,
		"99-long-0123abcd-generated-kubelet-1":    true,
		"99-worker-generated-by-another-tool":     false,
		"example.com/backup":                      false,
	} {
		if got := isOwnFinalizer(finalizer); got != want {
			t.Errorf("%s is Laminate's: %v, want %v", finalizer, got, want)
		}
	}
}

func TestWhichTargetsLoseLayersWithACRD(t *testing.T) {
	const kubeletKind, mirrorKind = "KubeletConfig", "ImageTagMirrorSet"
	layer := func(name string, owners ...metav1.OwnerReference) metav1.PartialObjectMetadata {
		labels := map[string]string{mcv1.RoleLabel: "worker"}
		return metav1.PartialObjectMetadata{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, OwnerReferences: owners},
		}
	}
	motd := layer("50-motd")
	kubelet := layer("99-worker-generated-kubelet", metav1.OwnerReference{Kind: kubeletKind})
	mirrors := layer("99-worker-generated-registries")

	type layers = []metav1.PartialObjectMetadata
	var unlisted, empty mcv1.Configuration
	unlisted.Name = "rendered-worker-0123"
	empty.Name = mcv1.RenderedName("worker", (&rendered.Config{}).Hash())
	listing := func(layer metav1.PartialObjectMetadata) mcv1.Configuration {
		target := unlisted
		target.Source = []corev1.ObjectReference{{Name: layer.Name}}
		return target
	}

	for _, c := range []struct {
		name, absentKind string
		stored           layers
		target           mcv1.Configuration
		want             bool
	}{
		{"a listed layer's owner is going", kubeletKind, layers{kubelet}, listing(kubelet), true},
		{"a listed layer was collected", kubeletKind, nil, listing(kubelet), true},
		{"only another pool has the layer", kubeletKind, layers{motd, kubelet}, listing(motd), false},
		{"listed mirrors", mirrorKind, layers{mirrors}, listing(mirrors), true},
		{"listed, and the CRD is new", mirrorKind, layers{kubelet}, listing(kubelet), false},
		{"unlisted, and a layer's owner is going", kubeletKind, layers{kubelet}, unlisted, true},
		{"unlisted, and a layer may have been collected", kubeletKind, layers{motd}, unlisted, true},
		{"unlisted mirrors", mirrorKind, layers{mirrors}, unlisted, true},
		{"unlisted, and the CRD is new", mirrorKind, layers{motd, kubelet}, unlisted, false},
		{"the empty config", kubeletKind, layers{kubelet}, empty, false},
		{"no target yet", kubeletKind, layers{kubelet}, mcv1.Configuration{}, false},
	} {
		if got := findLosses(sets.New(c.absentKind), c.stored).affect(c.target); got != c.want {
			t.Errorf("%s: the pool is held: %v, want %v", c.name, got, c.want)
		}
	}
}

// findLosses takes an absent required CRD for a lost one, which is true only of the kinds
// that every release has had. The upgrade that brings another would hold each pinned pool.
func TestEveryRequiredKindIsFromTheFirstRelease(t *testing.T) {
	first := sets.New("MachineConfigPool", "MachineConfig", "KubeletConfig", "ContainerRuntimeConfig")
	for name, kind := range evaluate.ObjectKinds() {
		if !kind.Optional && !first.Has(name) {
			t.Errorf("findLosses must tell a cluster that never had the CRD of %s from one that lost it", name)
		}
	}
}
