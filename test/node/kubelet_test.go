//go:build node

package node

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

// The kubelet's own defaults.
const (
	defaultMaxPods  = 110
	defaultLogFiles = 5
)

func TestMaxPods(t *testing.T) {
	b := begin(t)
	pod := b.startResident()
	expectDisruption := b.disruption()
	pods := func() *v1.KubeletConfig { return harness.KubeletConfig("pods", pool, "maxPods: 42") }
	logs := func() *v1.KubeletConfig { return harness.KubeletConfig("logs", pool, "containerLogMaxFiles: 7") }

	b.apply(pods())
	b.expectKubelet(42, defaultLogFiles)
	b.awaitApplied("pods")
	b.apply(logs())
	b.expectKubelet(42, 7)
	b.remove(pods())
	b.expectKubelet(defaultMaxPods, 7)
	b.remove(logs())
	b.expectKubelet(defaultMaxPods, defaultLogFiles)
	b.expectHostRestored()

	b.apply(pods(), logs())
	b.expectKubelet(42, 7)
	b.remove(logs())
	b.expectKubelet(42, defaultLogFiles)
	b.remove(pods())
	b.expectKubelet(defaultMaxPods, defaultLogFiles)

	expectDisruption(0, 0)
	pod.expectUntouched()
}

// expectKubelet checks the settings in effect, and waits for the Node to show its capacity.
func (b *bed) expectKubelet(maxPods, logFiles int32) {
	b.Helper()
	if config := b.vm.KubeletConfig(b); config.MaxPods != maxPods || *config.ContainerLogMaxFiles != logFiles {
		b.Fatalf("the kubelet has maxPods %d and containerLogMaxFiles %d, want %d and %d",
			config.MaxPods, *config.ContainerLogMaxFiles, maxPods, logFiles)
	}
	harness.Await(b, vm.Name, "shows its capacity", func(node *corev1.Node) error {
		if pods := node.Status.Capacity.Pods().Value(); pods != int64(maxPods) {
			return fmt.Errorf("it has room for %d pods, want %d", pods, maxPods)
		}
		return nil
	})
}

func (b *bed) awaitApplied(name string) {
	b.Helper()
	harness.Await(b, name, "is Applied", func(config *v1.KubeletConfig) error {
		if !config.Status.Conditions.IsTrue(v1.ConditionApplied) {
			return fmt.Errorf("its conditions are %+v", config.Status.Conditions)
		}
		return nil
	})
}

func TestStaticCPUManager(t *testing.T) {
	b := begin(t)
	b.Cleanup(b.vm.SecondCPU(b))
	pod := b.startResident()
	expectDisruption := b.disruption()
	static := harness.KubeletConfig("static", pool, `{cpuManagerPolicy: static, reservedSystemCPUs: "0"}`)

	b.apply(static)
	expectDisruption(1, 0)
	pod.expectEvicted()
	b.expectGuaranteedPodOn("1")

	b.remove(static)
	expectDisruption(1, 0)
	b.expectGuaranteedPodOn("0-1")
}

func (b *bed) expectGuaranteedPodOn(cpus string) {
	b.Helper()
	pod := vm.Pod("grep Cpus_allowed_list /proc/self/status >/dev/termination-log")
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("64Mi"),
	}
	if got := vm.Output(b, pod); strings.TrimSpace(strings.TrimPrefix(got, "Cpus_allowed_list:")) != cpus {
		b.Fatalf("a pod with one whole CPU has %q, want %s", got, cpus)
	}
}
