package generate

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// runtimeField is one field of a ContainerRuntimeConfig. Each has a file to itself,
// so that CRs combine field by field.
type runtimeField struct {
	name string
	// value checks the field and returns its value, or nil if it is unset.
	value func(mcv1.RuntimeSettings, *finding.List, *field.Path) any
	// crio and containerd are the TOML keys. Where containerd has none, instead says what to do.
	crio, containerd, instead string
}

const noStores = "containerd has no additional stores; remove the field"

var runtimeFields = []runtimeField{
	{name: "pidsLimit", value: pidsLimit, crio: "crio.runtime.pids_limit", instead: "use podPidsLimit in a KubeletConfig"},
	{name: "logLevel", value: logLevel, crio: "crio.runtime.log_level", containerd: "debug.level"},
	{name: "logSizeMax", value: logSizeMax, crio: "crio.runtime.log_size_max", instead: "use containerLogMaxSize in a KubeletConfig"},
	{name: "overlaySize", value: overlaySize, crio: "crio.storage_option", instead: "use ephemeral-storage limits on pods, or a LimitRange"},
	{name: "defaultRuntime", value: defaultRuntime, crio: "crio.runtime.default_runtime", instead: "use a RuntimeClass, or default_runtime_name in the host's config.toml"},
	{name: "additionalLayerStores", crio: "crio.storage_option", instead: noStores, value: func(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
		return stores(s.AdditionalLayerStores, 5, "overlay.additionallayerstore=%s:ref", found, at)
	}},
	{name: "additionalImageStores", crio: "crio.storage_option", instead: noStores, value: func(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
		return stores(s.AdditionalImageStores, 10, "overlay.imagestore=%s", found, at)
	}},
	{name: "additionalArtifactStores", crio: "crio.runtime.additional_artifact_stores", instead: noStores, value: func(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
		return stores(s.AdditionalArtifactStores, 10, "%s", found, at)
	}},
}

func translateRuntime(config *mcv1.ContainerRuntimeConfig, runtime mcv1.ContainerRuntime) (output, finding.List) {
	var found finding.List
	result := output{files: map[string][]byte{}}
	for _, f := range runtimeFields {
		at := specPath.Child("containerRuntimeConfig", f.name)
		value := f.value(config.Spec.ContainerRuntimeConfig, &found, at)
		key, file := f.crio, path.Join(rendered.CRIODir, rendered.RuntimeFilePrefix+f.name)
		if runtime == mcv1.RuntimeContainerd {
			key, file = f.containerd, path.Join(rendered.ContainerdDir, rendered.RuntimeFilePrefix+f.name+".toml")
		}
		switch {
		case value == nil:
		case key == "":
			found.Errorf(at, "a selected pool runs containerd, which has no such setting; %s", f.instead)
		default:
			result.files[file] = tomlFile(key, value)
		}
	}
	return result, found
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

func pidsLimit(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	if s.PidsLimit == 0 { // written out, it would stop runc from starting any container
		return nil
	}
	if s.PidsLimit < 20 && s.PidsLimit != -1 {
		found.Errorf(at, "%d is too low; use at least 20, or -1 for no limit", s.PidsLimit)
	}
	return s.PidsLimit
}

func logLevel(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return choice(s.LogLevel, found, at, "fatal", "panic", "error", "warn", "info", "debug", "trace")
}

func defaultRuntime(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return choice(s.DefaultRuntime, found, at, "crun", "runc")
}

func choice(value string, found *finding.List, at *field.Path, allowed ...string) any {
	if value == "" {
		return nil
	}
	found.OneOf(at, value, allowed...)
	return value
}

func logSizeMax(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	size := byteCount(s.LogSizeMax, found, at)
	if size == 0 {
		return nil
	}
	if size > 0 && size < 8192 {
		found.Errorf(at, "%s would stop CRI-O; use at least 8Ki, or -1 for no limit", s.LogSizeMax)
	}
	return max(size, -1)
}

// overlaySize is written in bytes: CRI-O reads 8G as 8 GiB and cannot read 8Gi.
func overlaySize(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	size := byteCount(s.OverlaySize, found, at)
	if size == 0 {
		return nil
	}
	if size < 0 {
		found.Errorf(at, "must not be negative; leave it out for no limit")
	}
	return []string{fmt.Sprintf("overlay.size=%d", size)}
}

func byteCount(text mcv1.Quantity, found *finding.List, at *field.Path) int64 {
	if text == "" {
		return 0
	}
	size, err := text.Parse()
	switch magnitude := math.Abs(size.AsApproximateFloat64()); {
	case err != nil:
		found.Errorf(at, "%v", err)
	case magnitude > 1<<60:
		found.Errorf(at, "%s is too large; the most is 1Ei", text)
	case strings.HasSuffix(string(text), "m") && magnitude > 0:
		found.Errorf(at, "%s is in thousandths of a byte; for megabytes write M or Mi", text)
	default:
		return size.Value()
	}
	return 0
}

var storePath = regexp.MustCompile(`^(/[A-Za-z0-9._-]+)+/?$`)

func stores(list []mcv1.Store, most int, format string, found *finding.List, at *field.Path) any {
	if len(list) == 0 {
		return nil
	}
	if len(list) > most {
		found.Errorf(at, "may have at most %d entries", most)
		return nil
	}
	var values []string
	for i, store := range list {
		if !storePath.MatchString(store.Path) || len(store.Path) > 256 || slices.Contains(list[:i], store) {
			found.Errorf(at.Index(i).Child("path"), "must be an absolute path, listed once, of at most 256 letters, digits and / . _ -")
		}
		values = append(values, fmt.Sprintf(format, store.Path))
	}
	return values
}
