package generate

import (
	"slices"
	"sync"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// translation is all that follows from a CR's spec alone. It is kept from plan to
// plan while the generation is the same.
type translation struct {
	selector labels.Selector
	// selectorFindings are errors that leave it unknown which pools the CR means.
	selectorFindings finding.List
	byRuntime        map[mcv1.ContainerRuntime]func() translated
}

type translated struct {
	spec     mcv1.MachineConfigSpec
	findings finding.List
}

var runtimes = []mcv1.ContainerRuntime{mcv1.RuntimeCRIO, mcv1.RuntimeContainerd}

var selectorPath = specPath.Child("machineConfigPoolSelector")

func (k *Kind) newTranslation(config mcv1.Config) *translation {
	t := &translation{byRuntime: map[mcv1.ContainerRuntime]func() translated{}}
	selector := config.PoolSelector()
	t.selector, _ = mcv1.Selector(selector) // the validation below says more
	t.selectorFindings.AddFieldErrors(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, selectorPath))
	if mcv1.IsEmptySelector(selector) {
		t.selectorFindings.Errorf(selectorPath, `is empty, so it selects no pool; add matchLabels such as pools.operator.%s/worker: ""`, mcv1.Group)
	}
	for _, runtime := range runtimes {
		t.byRuntime[runtime] = sync.OnceValue(func() translated {
			result, found := k.translate(config, runtime)
			spec, err := result.spec()
			if err != nil {
				found.Errorf(specPath, "is too large: %v", err)
			}
			return translated{spec: spec, findings: found}
		})
	}
	return t
}

func (t *translation) selects(pools []*mcv1.MachineConfigPool) (selected []*mcv1.MachineConfigPool) {
	for _, pool := range pools {
		if t.selector.Matches(labels.Set(pool.Labels)) {
			selected = append(selected, pool)
		}
	}
	return selected
}

// findings returns the CR's problems on the given pools. With none, they are those
// on the runtime that allows the most.
func (t *translation) findings(pools []*mcv1.MachineConfigPool) finding.List {
	runtime := mcv1.RuntimeCRIO
	if slices.ContainsFunc(pools, func(pool *mcv1.MachineConfigPool) bool { return pool.Runtime() == mcv1.RuntimeContainerd }) {
		runtime = mcv1.RuntimeContainerd
	}
	return slices.Concat(t.selectorFindings, t.byRuntime[runtime]().findings)
}
