package runtime

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// setting is one field of a ContainerRuntimeConfig. Each has a file to itself, so that
// CRs combine field by field.
type setting struct {
	name string
	// value checks the field and returns its value, or nil if it is unset.
	value func(mcv1.RuntimeSettings, *finding.List, *field.Path) any
	// crio and containerd are the TOML keys.
	crio, containerd string
	// instead says what to do where containerd has no key.
	instead string
}

const noStores = "containerd has no additional stores; remove the field"

var settings = []setting{
	{
		name:    "pidsLimit",
		value:   pidsLimit,
		crio:    "crio.runtime.pids_limit",
		instead: "use podPidsLimit in a KubeletConfig",
	},
	{
		name:       "logLevel",
		value:      logLevel,
		crio:       "crio.runtime.log_level",
		containerd: "debug.level",
	},
	{
		name:    "logSizeMax",
		value:   logSizeMax,
		crio:    "crio.runtime.log_size_max",
		instead: "use containerLogMaxSize in a KubeletConfig",
	},
	{
		name:    "overlaySize",
		value:   overlaySize,
		crio:    "crio.storage_option",
		instead: "use ephemeral-storage limits on pods, or a LimitRange",
	},
	{
		name:    "defaultRuntime",
		value:   defaultRuntime,
		crio:    "crio.runtime.default_runtime",
		instead: "use a RuntimeClass, or default_runtime_name in the host's config.toml",
	},
	{
		name:    "additionalLayerStores",
		value:   layerStores,
		crio:    "crio.storage_option",
		instead: noStores,
	},
	{
		name:    "additionalImageStores",
		value:   imageStores,
		crio:    "crio.storage_option",
		instead: noStores,
	},
	{
		name:    "additionalArtifactStores",
		value:   artifactStores,
		crio:    "crio.runtime.additional_artifact_stores",
		instead: noStores,
	},
}

func translate(
	config *mcv1.ContainerRuntimeConfig, runtime mcv1.ContainerRuntime,
) (descriptor.Output, finding.List) {
	var found finding.List
	files := map[string][]byte{}
	for _, s := range settings {
		at := settingsPath.Child(s.name)
		value := s.value(config.Spec.ContainerRuntimeConfig, &found, at)
		if value == nil {
			continue
		}
		file, key := s.placeOn(runtime)
		if key == "" {
			found.Errorf(at, "a selected pool runs containerd, which has no such setting; %s", s.instead)
			continue
		}
		files[file] = tomlFile(key, value)
	}
	return descriptor.Output{Files: files}, found
}

// placeOn returns the setting's file and TOML key. The key is empty if the runtime has none.
func (s setting) placeOn(runtime mcv1.ContainerRuntime) (file, key string) {
	file = path.Join(rendered.RuntimeDropInDir(runtime), rendered.RuntimeFilePrefix+s.name)
	if runtime == mcv1.RuntimeContainerd {
		return file + ".toml", s.containerd
	}
	return file, s.crio
}

// tomlFile spells out the table and key itself, since these bytes are hashed into
// rendered names and must not change with the layout that a library prefers.
func tomlFile(key string, value any) []byte {
	cut := strings.LastIndex(key, ".")
	return fmt.Appendf(nil, "[%s]\n%s = %s\n", key[:cut], key[cut+1:], tomlValue(value))
}

// tomlValue is given only numbers and checked ASCII, which Go and TOML quote alike.
func tomlValue(value any) string {
	if list, ok := value.([]string); ok {
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = tomlValue(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprintf("%#v", value)
}
