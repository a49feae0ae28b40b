package manifest

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// emptyObject returns an object of the document's type, or nil if Laminate has no such type.
func emptyObject(fields map[string]any, found *finding.List) metav1.Object {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	if apiVersion == "" || kind == "" {
		found.Errorf(nil, "is not a Kubernetes object, since it has no apiVersion or no kind")
		return nil
	}
	known, isKnown := evaluate.ObjectKinds()[kind]
	switch {
	case !isKnown:
		reportUnknownKind(apiVersion, kind, found)
	case apiVersion == known.APIVersion:
		return known.New()
	case typecheck.Nearest(apiVersion, []string{known.APIVersion}) != "":
		found.Errorf(field.NewPath("apiVersion"), "must be %s for a %s", known.APIVersion, kind)
	default:
		found.Warnf(field.NewPath("apiVersion"), "is not %s, so this %s is skipped",
			known.APIVersion, kind)
	}
	return nil
}

// reportUnknownKind says nothing of a kind that is unrelated to Laminate, such as a ConfigMap.
func reportUnknownKind(apiVersion, kind string, found *finding.List) {
	at := field.NewPath("kind")
	if kind == "ImageContentSourcePolicy" { // what the first oc-mirror wrote
		found.Warnf(at, "an ImageContentSourcePolicy is skipped; "+
			"make it an ImageDigestMirrorSet of %s, with imageDigestMirrors for repositoryDigestMirrors",
			configv1.GroupVersion)
		return
	}
	if !seemsMeantForLaminate(apiVersion, kind) {
		return
	}
	nearest := typecheck.Nearest(kind, slices.Sorted(maps.Keys(evaluate.ObjectKinds())))
	if nearest != "" && !slices.Contains(openShiftKinds, kind) {
		found.Errorf(at, "unknown kind %.64q; did you mean %s?", kind, nearest)
	} else {
		found.Warnf(at, "Laminate has no %.64s, so it is skipped", kind)
	}
}

// seemsMeantForLaminate takes only mirror kinds of config.openshift.io, a group with many others.
func seemsMeantForLaminate(apiVersion, kind string) bool {
	if strings.HasPrefix(apiVersion, configv1.Group+"/") {
		return strings.Contains(strings.ToLower(kind), "mirror")
	}
	return strings.HasPrefix(apiVersion, mcv1.Group+"/")
}

// openShiftKinds are real kinds of OpenShift that look like misspellings of Laminate's.
var openShiftKinds = []string{"MachineOSConfig", "MachineConfigNode"}
