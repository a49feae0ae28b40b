// Package kubelet is the kind KubeletConfig, and what Laminate knows of the kubelet's
// configuration: its keys, the values and combinations that stop it from starting, and
// TLS profiles. The package is pure.
package kubelet

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=kubeletconfigs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=kubeletconfigs/status,verbs=patch

// Kind describes KubeletConfig.
var Kind = &descriptor.Kind{
	APIs: []descriptor.API{{
		GroupVersion: mcv1.GroupVersion,
		New:          func() mcv1.Config { return new(mcv1.KubeletConfig) },
	}},
	Slug:      "kubelet",
	Translate: descriptor.Typed(translate),
	Documents: []descriptor.Document{
		{
			Path:        rendered.KubeletFile,
			Header:      Header,
			CheckLayer:  Clean,
			CheckMerged: checkMerged,
			Reader:      "the kubelet",
		},
		{Path: rendered.SizingFile},
	},
	DropIns: &descriptor.DropIns{Matches: holdsSettings, Parse: parseSettings},
	Field:   fieldOf,
	Explain: descriptor.Explain{
		Label:     "kubelet",
		Queries:   []string{"kubelet", "kubeletConfig"},
		Prefix:    "kubeletConfig.",
		Separator: ".",
	},
}

var (
	specPath     = field.NewPath("spec")
	settingsPath = specPath.Child("kubeletConfig")
)

func fieldOf(file, key string) *field.Path {
	if file == rendered.SizingFile {
		return specPath.Child(key)
	}
	return settingsPath.Child(key)
}

func holdsSettings(path string) bool {
	return rendered.IsKubeletDropIn(path) || path == rendered.SizingFile
}

func parseSettings(text []byte) (map[string]any, error) {
	settings, err := ParseDropIn(text)
	for key := range Header {
		delete(settings, key)
	}
	return settings, err
}

// checkMerged only warns of what the host's own config could put right: the agent decides.
func checkMerged(merged descriptor.Merged) []descriptor.Problem {
	agentReservesCPU := merged(rendered.SizingFile)[rendered.SizingKey] == true
	var problems []descriptor.Problem
	for _, conflict := range Conflicts(merged(rendered.KubeletFile)) {
		problem := descriptor.Problem{Keys: conflict.Keys, Message: conflict.Message}
		if conflict.Assumed {
			if agentReservesCPU && slices.Contains(conflict.Keys, "systemReserved.cpu") {
				continue
			}
			problem.Message += ", unless the node's own kubelet config provides for it"
			problem.Warning = true
		}
		problems = append(problems, problem)
	}
	return problems
}
