package evaluate_test

import (
	"fmt"
	"testing"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/test/harness"
)

func TestAPoolListsItsLayersOnlyWhileTheyFit(t *testing.T) {
	for layers, listed := range map[int]int{2000: 2000, 3000: 0} {
		var objects evaluate.Objects
		objects.Add(harness.Pool("worker"))
		for i := range layers {
			objects.Add(harness.Layer(fmt.Sprint("50-layer-", i), "worker", ""))
		}
		if got := evaluate.New(objects, nil).Pools[0].Configuration(); got.Name == "" || len(got.Source) != listed {
			t.Errorf("of %d layers, %q lists %d; want %d", layers, got.Name, len(got.Source), listed)
		}
	}
}

func TestOnlyRuntimeSettingsStopAtAPoolOfAnotherRuntime(t *testing.T) {
	snapshot := applying(nil,
		harness.KubeletConfig("a", "worker", "maxPods: 1"),
		harness.RuntimeConfig("a", "worker", mcv1.RuntimeSettings{LogLevel: "debug"}))
	for kind, want := range map[string]string{
		mcv1.KindKubeletConfig:          "[edge infra worker]",
		mcv1.KindContainerRuntimeConfig: "[infra worker]",
	} {
		source := finding.Object{Kind: kind, Name: "a"}
		var reached, layered []string
		for _, pool := range snapshot.Config(source).Reaches {
			reached = append(reached, pool.Object.Name)
		}
		for _, pool := range snapshot.Pools {
			for _, layer := range pool.Layers {
				if layer.Source == source {
					layered = append(layered, pool.Object.Name)
				}
			}
		}
		if fmt.Sprint(reached) != want || fmt.Sprint(layered) != want {
			t.Errorf("%s reaches %s and is a layer of %s, want %s", source, reached, layered, want)
		}
	}
}
