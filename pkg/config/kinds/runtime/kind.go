// Package runtime is the kind ContainerRuntimeConfig: its fields, and the drop-in that
// each makes for CRI-O or containerd. The package is pure.
package runtime

import (
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=containerruntimeconfigs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=containerruntimeconfigs/status,verbs=patch

// Kind describes ContainerRuntimeConfig.
var Kind = &descriptor.Kind{
	APIs: []descriptor.API{{
		GroupVersion: mcv1.GroupVersion,
		New:          func() mcv1.Config { return new(mcv1.ContainerRuntimeConfig) },
		ShortNames:   []string{"ctrcfg"},
		Required:     []string{"containerRuntimeConfig"},
	}},
	Slug:           "containerruntime",
	Translate:      descriptor.Typed(translate),
	FollowsRuntime: true,
	SettingFiles:   &descriptor.SettingFiles{Key: keyOf, Value: valueOf},
	Field:          func(_, key string) *field.Path { return settingsPath.Child(key) },
	Explain: descriptor.Explain{
		Label:     "runtime",
		Queries:   []string{"runtime", "containerRuntimeConfig"},
		Prefix:    "containerRuntimeConfig.",
		Separator: ".",
	},
}

var settingsPath = field.NewPath("spec", "containerRuntimeConfig")

func keyOf(file string) (key string, ok bool) {
	directory, name := path.Split(file)
	if directory != rendered.CRIODir+"/" && directory != rendered.ContainerdDir+"/" {
		return "", false
	}
	return strings.CutPrefix(strings.TrimSuffix(name, ".toml"), rendered.RuntimeFilePrefix)
}

// valueOf goes down through tables for as long as each has one key.
func valueOf(text []byte) (value any, ok bool) {
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		return nil, false
	}
	for len(table) == 1 {
		for _, only := range table {
			value = only
		}
		table, _ = value.(map[string]any)
		if len(table) == 0 {
			return value, true
		}
	}
	return nil, false
}
