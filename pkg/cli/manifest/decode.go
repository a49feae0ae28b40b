package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// item is one object of a document.
type item struct {
	id finding.Object
	// object is nil if it is of an unrelated kind, or cannot be decoded.
	object   metav1.Object
	findings finding.List
	// spec is as written, with the nulls and zero values that object cannot tell from absence.
	spec any
	// prefix is the object's field path in its document, inside a List.
	prefix string
}

// decodeTree returns the objects of a document, unwrapping lists.
func decodeTree(tree any, prefix string, inherited map[string]any) []item {
	fields, isObject := tree.(map[string]any)
	if !isObject {
		result := item{prefix: prefix}
		result.findings.Errorf(nil, "is not a Kubernetes object, which has apiVersion, kind and metadata")
		return []item{result}
	}
	if fields["kind"] == nil && fields["apiVersion"] == nil {
		maps.Copy(fields, inherited)
	}
	// To kubectl, whatever has items is a list.
	kind, _ := fields["kind"].(string)
	listed, hasItems := fields["items"]
	entries, isList := listed.([]any)
	if !isList && (listed != nil || !hasItems && kind != "List") {
		result := decodeObject(fields)
		result.prefix = prefix
		return []item{result}
	}
	// The items of a typed list, such as a MachineConfigList, may leave out their type.
	inherited = map[string]any{"apiVersion": fields["apiVersion"], "kind": strings.TrimSuffix(kind, "List")}
	var items []item
	if fields["spec"] != nil {
		items = []item{{prefix: prefix}}
		items[0].findings.Warnf(field.NewPath("items"), "makes this a list, so its spec is ignored")
	}
	for i, entry := range entries {
		items = append(items, decodeTree(entry, prefix+field.NewPath("items").Index(i).String()+".", inherited)...)
	}
	return items
}

func decodeObject(fields map[string]any) (result item) {
	object := emptyObject(fields, &result.findings)
	if object == nil {
		return result
	}
	metadata, _ := fields["metadata"].(map[string]any)
	result.id.Kind, _ = fields["kind"].(string)
	result.id.Name, _ = metadata["name"].(string)
	var more finding.List
	if result.spec = prepare(fields, object, &more); more.Failed() {
		result.findings = more
		return result
	}
	checker := typecheck.Checker{}
	checker.Check(fields, reflect.TypeOf(object), nil)
	result.findings = checker.Findings
	if err := typecheck.Fill(fields, object); err != nil && !result.findings.Failed() {
		result.findings.Errorf(nil, "%v", err)
	}
	checkMetadata(object, &more)
	requireSpec(result.id.Kind, fields, &more)
	if !result.findings.Failed() && !more.Failed() {
		result.object, result.findings = object, more
		return result
	}
	// It goes no further, so say now what else is wrong with it.
	const mostCompared = 100
	for _, found := range append(more, evaluate.Alone(result.id, object, nil).Errors()...) {
		if !slices.ContainsFunc(result.findings[:min(len(result.findings), mostCompared)], func(earlier finding.Finding) bool { return overlaps(earlier.Field, found.Field) }) {
			result.findings = append(result.findings, found)
		}
	}
	return result
}

// prepare leaves of an object's fields what the API server would check, and returns the spec as written.
func prepare(fields map[string]any, object metav1.Object, found *finding.List) (spec any) {
	if status := fields["status"]; status != nil {
		checker := typecheck.Checker{}
		dropNulls(status, "", nil, new(finding.List))
		checker.Check(map[string]any{"status": status}, reflect.TypeOf(object), nil)
		if len(checker.Findings) > 0 {
			found.Warnf(field.NewPath("status"), "is ignored, but kubectl apply may refuse it (%s); remove it", checker.Findings[0])
		}
	}
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	for _, key := range serverSet {
		delete(metadata, key)
	}
	size, hasNull := measure(fields)
	if checkSize(size, found); !hasNull || found.Failed() {
		return fields["spec"]
	}
	spec = runtime.DeepCopyJSONValue(fields["spec"])
	dropNulls(fields, "", nil, found)
	return spec
}

// overlaps reports whether one field lies within the other, so that a problem of
// one is likely just the echo of a problem of the other.
func overlaps(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// emptyObject returns an object of the document's type, or nil if that is not ours.
func emptyObject(fields map[string]any, found *finding.List) metav1.Object {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	if apiVersion == "" || kind == "" {
		found.Errorf(nil, "is not a Kubernetes object, since it has no apiVersion or no kind")
		return nil
	}
	kinds := evaluate.ObjectKinds()
	known, isKnown := kinds[kind]
	switch {
	case isKnown && apiVersion == known.APIVersion:
		return known.New()
	case isKnown && typecheck.Nearest(apiVersion, []string{known.APIVersion}) != "":
		found.Errorf(field.NewPath("apiVersion"), "must be %s for a %s", known.APIVersion, kind)
	case isKnown:
		found.Warnf(field.NewPath("apiVersion"), "is not %s, so this %s is skipped", known.APIVersion, kind)
	case kind == "ImageContentSourcePolicy": // what the first oc-mirror wrote
		found.Warnf(field.NewPath("kind"), "an ImageContentSourcePolicy is skipped; make it an ImageDigestMirrorSet of %s, with imageDigestMirrors for repositoryDigestMirrors", configv1.GroupVersion)
	case !strings.HasPrefix(apiVersion, mcv1.Group+"/") && (!strings.HasPrefix(apiVersion, configv1.Group+"/") || !strings.Contains(strings.ToLower(kind), "mirror")):
	case typecheck.Nearest(kind, slices.Sorted(maps.Keys(kinds))) != "" && !slices.Contains(openShiftKinds, kind):
		found.Errorf(field.NewPath("kind"), "unknown kind %.64q; did you mean %s?", kind, typecheck.Nearest(kind, slices.Sorted(maps.Keys(kinds))))
	default:
		found.Warnf(field.NewPath("kind"), "Laminate has no %.64s, so it is skipped", kind)
	}
	return nil
}

// openShiftKinds are real kinds of this group that look like misspellings of ours.
var openShiftKinds = []string{"MachineOSConfig", "MachineConfigNode"}
