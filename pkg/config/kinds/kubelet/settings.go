package kubelet

import (
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/kubelet/config/v1beta1"

	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Header holds the keys that every kubelet config file needs.
var Header = map[string]any{"apiVersion": v1beta1.SchemeGroupVersion.String(), "kind": "KubeletConfiguration"}

// Clean checks the keys and types of settings and leaves, in place, only what
// they set. Exported manifests spell "unset" as null, a zero duration, an empty
// object or an empty containerRuntimeEndpoint; written to a drop-in, such values
// would reset the host's own values.
func Clean(settings map[string]any, at *field.Path) finding.List {
	checker := typecheck.Checker{Rewrite: dropZeroDuration}
	checker.Check(settings, reflect.TypeFor[v1beta1.KubeletConfiguration](), at)
	for _, key := range []string{"apiVersion", "kind"} {
		if value, _ := settings[key].(string); value != "" && value != Header[key] {
			checker.Findings.Errorf(at.Child(key), "must be %s, or left out", Header[key])
		}
		delete(settings, key)
	}
	if settings["containerRuntimeEndpoint"] == "" {
		delete(settings, "containerRuntimeEndpoint")
	}
	dropEmptyObjects(settings)
	return checker.Findings
}

func dropZeroDuration(value any, want reflect.Type, _ *field.Path) any {
	if want != reflect.TypeFor[metav1.Duration]() && want != reflect.TypeFor[logsapi.TimeOrMetaDuration]() {
		return value
	}
	text, _ := value.(string)
	duration, err := time.ParseDuration(text)
	isZeroText := err == nil && duration == 0
	if isZeroText || value == int64(0) {
		return nil
	}
	return value
}

func dropEmptyObjects(object map[string]any) {
	for key, value := range object {
		// An empty tracing object turns tracing on.
		if child, ok := value.(map[string]any); ok && key != "tracing" {
			dropEmptyObjects(child)
			if len(child) == 0 {
				delete(object, key)
			}
		}
	}
}
