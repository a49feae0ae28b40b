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

// merging is the merge cache: the last merge of a pool's layers. A pending pool passes
// it on unchanged.
type merging struct {
	// merged is keyed by its Layers: their names, roles, sources and contents' addresses.
	merged *render.Result
	// traced is the address of the mirrors in claims. With merged, it is the key of the rest.
	traced *mirror.Result
	// claims are those of merged, and of the mirrors in traced.
	claims []*render.Claim
	// overrides holds, for each CR, its settings that lose.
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
	pool := &Pool{Inputs: inputs}
	if earlier != nil {
		pool.merging = earlier.merging
	}
	if !pool.Pending {
		pool.render()
	}
	return pool
}

func (p *Pool) render() {
	var options metavalidation.LabelSelectorValidationOptions
	at := field.NewPath("spec", "machineConfigSelector")
	p.Findings.AddFieldErrors(metavalidation.ValidateLabelSelector(p.Object.Spec.MachineConfigSelector, options, at))
	p.takeLayers()
	slices.SortFunc(p.Findings, func(a, b finding.Finding) int { return strings.Compare(a.String(), b.String()) })

	p.merge()
	p.Findings = append(p.Findings, p.merged.Findings...)
	for i := range p.Findings {
		if p.Findings[i].Object == (finding.Object{}) {
			p.Findings[i].Object = p.Source()
		}
	}
	if p.Findings.Failed() {
		return
	}
	p.Name = mcv1.RenderedName(p.Object.Name, p.merged.Hash)
	p.Config = p.merged.Config
	p.Claims = p.claims
}

// merge brings the merge cache up to date.
func (p *Pool) merge() {
	sameLayers := p.merged != nil && slices.Equal(p.merged.Layers, p.Layers)
	if sameLayers && p.traced == p.mirrors {
		return
	}
	if !sameLayers {
		p.merged = render.Merge(p.Layers)
	}
	p.traced = p.mirrors
	p.claims = withMirrors(p.merged.Claims, generate.Registries.Name(p.Object.Name, ""), p.mirrors)
	p.overrides = overrides(p.Object.Name, p.claims)
}

// takeLayers fills in Layers. It leaves out the runtime settings that the pool would
// inherit from a pool with another container runtime.
func (p *Pool) takeLayers() {
	runtime := p.Object.Runtime()
	// Mirrors are never inherited, so only the drop-ins of the other runtime count.
	otherDropIns := rendered.RuntimeDropInDir(otherRuntime(runtime))
	for _, group := range p.groups {
		isGenerated := group.key.Value().generatedFor != ""
		for _, layer := range group.layers {
			if isGenerated && layer.Writes(otherDropIns) {
				p.Findings.Warnf(nil,
					"%s is left out: it is for another runtime than this pool's, which is %s", layer.Source, runtime)
				continue
			}
			p.Layers = append(p.Layers, layer.Layer)
		}
	}
	render.Sort(p.Layers)
}

func otherRuntime(runtime mcv1.ContainerRuntime) mcv1.ContainerRuntime {
	if runtime == mcv1.RuntimeContainerd {
		return mcv1.RuntimeCRIO
	}
	return mcv1.RuntimeContainerd
}

// Rendered returns the pool's rendered MachineConfig. Name must not be empty.
func (p *Pool) Rendered() *mcv1.MachineConfig {
	return &mcv1.MachineConfig{
		TypeMeta: metav1.TypeMeta{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig},
		ObjectMeta: metav1.ObjectMeta{
			Name:        p.Name,
			Annotations: map[string]string{mcv1.VersionAnnotation: version.Version},
		},
		Spec: *p.merged.Spec.DeepCopy(),
	}
}

// maxSources bounds the bytes of a pool's list of layers, which its spec and its status both
// hold. The pool could otherwise outgrow what etcd stores, and never be written again.
const maxSources = 256 << 10

// Configuration names the rendered config and, if they fit, its layers, as the pool's spec does.
func (p *Pool) Configuration() mcv1.Configuration {
	configuration := mcv1.Configuration{ObjectReference: corev1.ObjectReference{Name: p.Name}}
	source := corev1.ObjectReference{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig}
	sizeWithoutName := len(`{"apiVersion":"","kind":"","name":""},`) + len(source.APIVersion) + len(source.Kind)
	size := 0
	for _, layer := range p.Layers {
		source.Name = layer.Name
		configuration.Source = append(configuration.Source, source)
		size += sizeWithoutName + len(source.Name)
	}
	if size > maxSources {
		configuration.Source = nil
	}
	return configuration
}
