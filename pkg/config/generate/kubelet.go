package generate

import (
	"maps"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

func translateKubelet(config *mcv1.KubeletConfig, _ mcv1.ContainerRuntime) (output, finding.List) {
	settings, found := kubeletSettings(config.Spec)
	documents := map[string]map[string]any{}
	if len(settings) > 0 {
		documents[rendered.KubeletFile] = settings
	}
	if sizing := config.Spec.AutoSizingReserved; sizing != nil {
		documents[rendered.SizingFile] = map[string]any{rendered.SizingKey: *sizing}
	}
	result := output{files: map[string][]byte{}, merged: true}
	for path, document := range documents {
		var err error
		if result.files[path], err = render.EncodeDocument(path, document); err != nil {
			found.Errorf(specPath, "%v", err)
		}
	}
	return result, found
}

func kubeletSettings(spec mcv1.KubeletConfigSpec) (settings map[string]any, found finding.List) {
	at, typed := specPath.Child("kubeletConfig"), map[string]any{}
	if spec.KubeletConfig != nil && utiljson.Unmarshal(spec.KubeletConfig.Raw, &typed) != nil {
		found.Errorf(at, "must be an object")
	}
	found = append(found, kubelet.Clean(typed, at)...)

	settings = map[string]any{}
	if spec.TLSSecurityProfile != nil {
		profile, problems := kubelet.TLSSettings(spec.TLSSecurityProfile, specPath.Child("tlsSecurityProfile"))
		maps.Copy(settings, profile)
		found = append(found, problems...)
	}
	maps.Copy(settings, typed)
	if level := spec.LogLevel; level != nil {
		if *level < 0 || *level > 10 {
			found.Errorf(specPath.Child("logLevel"), "must be from 0 to 10")
		}
		logging := map[string]any{}
		others, _ := settings["logging"].(map[string]any)
		maps.Copy(logging, others)
		logging["verbosity"], settings["logging"] = *level, logging
	}
	// What another CR or the host could put right is judged after the merge.
	for _, conflict := range kubelet.Conflicts(settings) {
		if !conflict.Assumed {
			found.Errorf(at.Child(conflict.Keys[0]), "%s", conflict.Message)
		}
	}
	return settings, found
}
