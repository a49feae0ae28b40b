// Package generate decides which MachineConfigs the config CRs yield, and which writes
// lead there from the objects that exist. It is pure: a Writer does the writing.
//
// There are two algorithms. In a Plan, each CR of one kind has a suffix and objects of
// its own. In the MirrorPlan, all mirror sets share one object per pool.
package generate

import (
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
)

// Kind is a kind of config CR, with the rules for the names of its generated objects.
type Kind struct {
	Descriptor *descriptor.Kind
	// APIKind is such as KubeletConfig. It is empty for Registries, which has two.
	APIKind string
	// Combined says that the CRs yield one object per pool together. That object has no
	// suffix and no owner, and no other pool inherits it.
	Combined bool

	apiVersion string
}

// Kinds lists the kinds whose CRs each have a suffix and objects of their own.
var Kinds = func() (list []*Kind) {
	for _, kind := range kinds.All {
		if kind.Translate == nil {
			continue
		}
		api := kind.APIs[0]
		list = append(list, &Kind{Descriptor: kind, APIKind: api.Name(), apiVersion: api.GroupVersion.String()})
	}
	return list
}()

// Registries stands for all mirror sets.
//
// Their object has no owner reference, and the sets no finalizer: the garbage
// collector would take the removal of a CRD for the wish to have no mirrors.
var Registries = &Kind{Descriptor: mirror.Kind, Combined: true}

// AllKinds is Kinds and Registries.
var AllKinds = append(slices.Clone(Kinds), Registries)

// MirrorKinds has a constructor for each API kind of mirror set.
var MirrorKinds = func() map[string]func() mcv1.Config {
	constructors := map[string]func() mcv1.Config{}
	for _, api := range mirror.Kind.APIs {
		constructors[api.Name()] = api.New
	}
	return constructors
}()
