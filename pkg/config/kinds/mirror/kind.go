// Package mirror is the kinds ImageDigestMirrorSet and ImageTagMirrorSet. It checks mirror
// sets, and combines them into the files that CRI-O or containerd reads. The package is pure.
package mirror

import (
	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
)

// +kubebuilder:rbac:groups=config.openshift.io,resources=imagedigestmirrorsets;imagetagmirrorsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=config.openshift.io,resources=imagedigestmirrorsets/status;imagetagmirrorsets/status,verbs=patch

// Kind describes mirror sets. It has no Translate, since all sets yield their files
// together; see Combine.
var Kind = &descriptor.Kind{
	APIs: []descriptor.API{
		{
			GroupVersion: configv1.GroupVersion,
			New:          func() mcv1.Config { return new(configv1.ImageDigestMirrorSet) },
			ShortNames:   []string{"idms"},
			Optional:     true,
		},
		{
			GroupVersion: configv1.GroupVersion,
			New:          func() mcv1.Config { return new(configv1.ImageTagMirrorSet) },
			ShortNames:   []string{"itms"},
			Optional:     true,
		},
	},
	Slug:           "registries",
	FollowsRuntime: true,
	Explain: descriptor.Explain{
		Label:     "mirror",
		Queries:   []string{"mirrors"},
		Separator: "/",
	},
}

// Describe returns the origin in the form that is common to all kinds.
func (o Origin) Describe() descriptor.Origin {
	value := o.Mirror
	if o.Blocks {
		value += " (never the source)"
	}
	return descriptor.Origin{Field: o.Field, File: o.File, Value: value}
}
