package kubelet

import (
	"maps"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

func translate(config *mcv1.KubeletConfig, _ mcv1.ContainerRuntime) (descriptor.Output, finding.List) {
	settings, found := settingsOf(config.Spec)
	documents := map[string]map[string]any{}
	if len(settings) > 0 {
		documents[rendered.KubeletFile] = settings
	}
	if sizing := config.Spec.AutoSizingReserved; sizing != nil {
		documents[rendered.SizingFile] = map[string]any{rendered.SizingKey: *sizing}
	}
	return descriptor.Output{Documents: documents}, found
}

// settingsOf puts kubeletConfig over the TLS profile, and logLevel over both.
func settingsOf(spec mcv1.KubeletConfigSpec) (settings map[string]any, found finding.List) {
	given := map[string]any{}
	if spec.KubeletConfig != nil {
		if err := utiljson.Unmarshal(spec.KubeletConfig.Raw, &given); err != nil {
			found.Errorf(settingsPath, "must be an object")
		}
	}
	found = append(found, Clean(given, settingsPath)...)

	settings = map[string]any{}
	if spec.TLSSecurityProfile != nil {
		profile, problems := TLSSettings(spec.TLSSecurityProfile, specPath.Child("tlsSecurityProfile"))
		maps.Copy(settings, profile)
		found = append(found, problems...)
	}
	maps.Copy(settings, given)
	if level := spec.LogLevel; level != nil {
		if *level < 0 || *level > 10 {
			found.Errorf(specPath.Child("logLevel"), "must be from 0 to 10")
		}
		logging := map[string]any{}
		others, _ := settings["logging"].(map[string]any)
		maps.Copy(logging, others)
		logging["verbosity"] = *level
		settings["logging"] = logging
	}
	// What another CR or the host could put right is judged after the merge.
	for _, conflict := range Conflicts(settings) {
		if !conflict.Assumed {
			found.Errorf(settingsPath.Child(conflict.Keys[0]), "%s", conflict.Message)
		}
	}
	return settings, found
}
