package generate

import (
	"maps"
	"slices"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// translation is all that follows from a CR's spec alone.
type translation struct {
	selector labels.Selector
	// selectorFindings are errors that leave it unknown which pools the CR means.
	selectorFindings finding.List
	// crio and containerd translate the CR when first called.
	crio, containerd func() translated
}

type translated struct {
	spec     mcv1.MachineConfigSpec
	findings finding.List
}

var (
	specPath     = field.NewPath("spec")
	selectorPath = specPath.Child("machineConfigPoolSelector")
)

// translationOf is a cache. Its key is the CR's UID and generation or, for a CR that was
// never stored, its address.
func (k *Kind) translationOf(config mcv1.Config, earlier *Outcome) *translation {
	if earlier != nil && mcv1.SameSpec(config, earlier.CR) {
		return earlier.translation
	}
	return k.newTranslation(config)
}

func (k *Kind) newTranslation(config mcv1.Config) *translation {
	t := &translation{}
	selector := config.PoolSelector()
	t.selector, _ = mcv1.Selector(selector) // the validation below says more
	var options metavalidation.LabelSelectorValidationOptions
	t.selectorFindings.AddFieldErrors(metavalidation.ValidateLabelSelector(selector, options, selectorPath))
	if mcv1.IsEmptySelector(selector) {
		t.selectorFindings.Errorf(selectorPath,
			`is empty, so it selects no pool; add matchLabels such as pools.operator.%s/worker: ""`, mcv1.Group)
	}
	t.crio = sync.OnceValue(func() translated { return k.translate(config, mcv1.RuntimeCRIO) })
	t.containerd = t.crio
	if k.Descriptor.FollowsRuntime {
		t.containerd = sync.OnceValue(func() translated { return k.translate(config, mcv1.RuntimeContainerd) })
	}
	return t
}

func (k *Kind) translate(config mcv1.Config, runtime mcv1.ContainerRuntime) translated {
	output, found := k.Descriptor.Translate(config, runtime)
	files := map[string][]byte{}
	maps.Copy(files, output.Files)
	merged := slices.Sorted(maps.Keys(output.Documents))
	for _, path := range merged {
		text, err := render.EncodeDocument(path, output.Documents[path])
		if err != nil {
			found.Errorf(specPath, "%v", err)
		}
		files[path] = text
	}
	spec, err := specOf(files)
	if err != nil {
		found.Errorf(specPath, "is too large: %v", err)
	}
	spec.MergeFiles = merged
	return translated{spec: spec, findings: found}
}

// specOf returns the spec of a MachineConfig that writes some files.
func specOf(files map[string][]byte) (mcv1.MachineConfigSpec, error) {
	var config rendered.Config
	for _, path := range slices.Sorted(maps.Keys(files)) {
		config.Files = append(config.Files, rendered.File{
			Node:     ign.Node{Path: path, Overwrite: ptr.To(true)},
			Mode:     ptr.To(rendered.DefaultFileMode),
			Contents: files[path],
		})
	}
	encoded, err := config.Spec()
	return mcv1.MachineConfigSpec{Config: encoded.Config}, err
}

func (t *translation) on(runtime mcv1.ContainerRuntime) translated {
	if runtime == mcv1.RuntimeContainerd {
		return t.containerd()
	}
	return t.crio()
}

func (t *translation) selects(pools []*mcv1.MachineConfigPool) (selected []*mcv1.MachineConfigPool) {
	for _, pool := range pools {
		if t.selector.Matches(labels.Set(pool.Labels)) {
			selected = append(selected, pool)
		}
	}
	return selected
}

// findings returns the CR's problems on the given pools. CRI-O takes all that containerd
// does, so those on containerd count if any pool runs it, and otherwise those on CRI-O.
func (t *translation) findings(pools []*mcv1.MachineConfigPool) finding.List {
	runtime := mcv1.RuntimeCRIO
	for _, pool := range pools {
		if pool.Runtime() == mcv1.RuntimeContainerd {
			runtime = mcv1.RuntimeContainerd
		}
	}
	return slices.Concat(t.selectorFindings, t.on(runtime).findings)
}
