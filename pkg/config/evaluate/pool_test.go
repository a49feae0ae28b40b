package evaluate_test

import (
	"fmt"
	"testing"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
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
