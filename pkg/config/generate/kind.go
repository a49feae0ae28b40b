// Package generate decides which MachineConfigs the config CRs yield, and which
// writes lead there from the objects that exist.
package generate

import (
	"maps"
	"slices"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Kind is a kind of config CR. All that differs between kinds is here.
type Kind struct {
	// Kind is the API kind.
	Kind string
	// New returns an empty CR.
	New func() mcv1.Config

	// slug ends the names of generated objects, before the suffix.
	slug      string
	translate func(mcv1.Config, mcv1.ContainerRuntime) (output, finding.List)
}

// Kinds lists the kinds of config CR.
var Kinds = []*Kind{
	newKind("kubelet", translateKubelet),
	newKind("containerruntime", translateRuntime),
}

// KindOfConfig has the Kind that plans each API kind of config CR, mirror sets included.
var KindOfConfig = sync.OnceValue(func() map[string]*Kind {
	kinds := map[string]*Kind{}
	for _, kind := range Kinds {
		kinds[kind.Kind] = kind
	}
	for name := range MirrorKinds {
		kinds[name] = Registries
	}
	return kinds
})

func newKind[T any, P interface {
	*T
	mcv1.Config
}](slug string, translate func(P, mcv1.ContainerRuntime) (output, finding.List)) *Kind {
	return &Kind{
		Kind: P(new(T)).ConfigKind(),
		New:  func() mcv1.Config { return P(new(T)) },
		slug: slug,
		translate: func(config mcv1.Config, runtime mcv1.ContainerRuntime) (output, finding.List) {
			return translate(config.(P), runtime)
		},
	}
}

// output is what a translator makes of a CR.
type output struct {
	files map[string][]byte
	// merged says that the files merge key by key into those beneath.
	merged bool
}

func (o output) spec() (mcv1.MachineConfigSpec, error) {
	paths := slices.Sorted(maps.Keys(o.files))
	var config rendered.Config
	for _, path := range paths {
		config.Files = append(config.Files, rendered.File{
			Node:     ign.Node{Path: path, Overwrite: ptr.To(true)},
			Mode:     ptr.To(rendered.DefaultFileMode),
			Contents: o.files[path],
		})
	}
	encoded, err := config.Spec()
	spec := mcv1.MachineConfigSpec{Config: encoded.Config}
	if o.merged {
		spec.MergeFiles = paths
	}
	return spec, err
}

var specPath = field.NewPath("spec")
