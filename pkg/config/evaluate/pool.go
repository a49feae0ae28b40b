package evaluate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/version"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Pool is what a pool renders to. A later snapshot shares it if its inputs are the same.
type Pool struct {
	Inputs

	// Findings hold an error if the pool cannot be rendered. Name is then empty, and
	// Config and Claims are nil.
	Findings finding.List
	// Name is that of the rendered config. A pin does not change it.
	Name   string
	Config *rendered.Config
	Layers []render.Layer
	Claims []*render.Claim

	merging
}

// merging is the last merge of a pool's layers.
type merging struct {
	merged *render.Result
	traced *mirror.Result
	// claims are those of merged, and of the mirrors in traced.
	claims []*render.Claim
	// overrides holds what each CR sets here in vain.
	overrides map[finding.Object][]mcv1.Override
}

// Source names the pool.
func (p *Pool) Source() finding.Object {
	return finding.Object{Kind: mcv1.KindMachineConfigPool, Name: p.Object.Name}
}

func newPool(inputs Inputs, earlier *Pool) *Pool {
	if earlier != nil && earlier.equal(&inputs) {
		return earlier
	}
	pool, object := &Pool{Inputs: inputs}, inputs.Object
	if earlier != nil {
		pool.merging = earlier.merging
	}
	if pool.Pending {
		return pool
	}
	var own finding.List
	own.AddFieldErrors(metavalidation.ValidateLabelSelector(object.Spec.MachineConfigSelector,
		metavalidation.LabelSelectorValidationOptions{}, field.NewPath("spec", "machineConfigSelector")))
	pool.Layers = pool.takeLayers(&own)
	pool.merge()
	pool.Findings = append(own, pool.merged.Findings...)
	for i := range pool.Findings {
		if pool.Findings[i].Object == (finding.Object{}) {
			pool.Findings[i].Object = pool.Source()
		}
	}
	if !pool.Findings.Failed() {
		pool.Name, pool.Config, pool.Claims = mcv1.RenderedName(object.Name, pool.merged.Hash), pool.merged.Config, pool.claims
	}
	return pool
}

// merge redoes what the pool could not take over from an earlier snapshot.
func (p *Pool) merge() {
	if p.merged == nil || !slices.Equal(p.merged.Layers, p.Layers) {
		p.merged = render.Merge(p.Layers)
	} else if p.traced == p.mirrors {
		return
	}
	p.traced, p.claims = p.mirrors, withMirrors(p.merged.Claims, generate.Registries.Name(p.Object.Name, ""), p.mirrors)
	p.overrides = overrides(p.Object.Name, p.claims)
}

func (p *Pool) takeLayers(found *finding.List) []render.Layer {
	var layers []render.Layer
	for _, group := range p.groups {
		for _, layer := range group.layers {
			if group.key.Value().generatedFor != "" && isForOtherRuntime(layer.Layer, p.Object.Runtime()) {
				found.Warnf(nil, "%s is left out: it is for another runtime than this pool's, which is %s", layer.Source, p.Object.Runtime())
			} else {
				layers = append(layers, layer.Layer)
			}
		}
	}
	render.Sort(layers)
	slices.SortFunc(*found, func(a, b finding.Finding) int { return strings.Compare(a.String(), b.String()) })
	return layers
}

// isForOtherRuntime finds a generated layer whose files no service here would read.
func isForOtherRuntime(layer render.Layer, runtime mcv1.ContainerRuntime) bool {
	if runtime == mcv1.RuntimeContainerd {
		return layer.Writes(rendered.CRIODir)
	}
	return layer.Writes(rendered.ContainerdDir)
}

// Rendered returns the pool's rendered MachineConfig. Name must not be empty.
func (p *Pool) Rendered() *mcv1.MachineConfig {
	return &mcv1.MachineConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig},
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, Annotations: map[string]string{mcv1.VersionAnnotation: version.Version}},
		Spec:       *p.merged.Spec.DeepCopy(),
	}
}

// maxSources bounds the bytes of a pool's list of layers, which its spec and its status both
// hold. The pool could otherwise outgrow what etcd stores, and never be written again.
const maxSources = 256 << 10

// Configuration names the rendered config and, if they fit, its layers, as the pool's spec does.
func (p *Pool) Configuration() mcv1.Configuration {
	configuration, size := mcv1.Configuration{ObjectReference: corev1.ObjectReference{Name: p.Name}}, 0
	source := corev1.ObjectReference{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig}
	for _, layer := range p.Layers {
		source.Name = layer.Name
		configuration.Source = append(configuration.Source, source)
		size += len(`{"apiVersion":"","kind":"","name":""},`) + len(source.APIVersion) + len(source.Kind) + len(source.Name)
	}
	if size > maxSources {
		configuration.Source = nil
	}
	return configuration
}
