package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// item is one object of a document.
type item struct {
	id finding.Object
	// object is nil if the item is of an unrelated kind, or cannot be decoded.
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
	kind, _ := fields["kind"].(string)
	entries, isList := listEntries(fields)
	if !isList {
		result := decodeObject(fields)
		result.prefix = prefix
		return []item{result}
	}
	// The items of a typed list, such as a MachineConfigList, may leave out their type.
	inherited = map[string]any{
		"apiVersion": fields["apiVersion"],
		"kind":       strings.TrimSuffix(kind, "List"),
	}
	var items []item
	if fields["spec"] != nil {
		list := item{prefix: prefix}
		list.findings.Warnf(field.NewPath("items"), "makes this a list, so its spec is ignored")
		items = append(items, list)
	}
	for i, entry := range entries {
		entryPrefix := fmt.Sprintf("%sitems[%d].", prefix, i)
		items = append(items, decodeTree(entry, entryPrefix, inherited)...)
	}
	return items
}

// listEntries follows kubectl, to which whatever has items is a list. A List may omit them.
func listEntries(fields map[string]any) (entries []any, isList bool) {
	listed, hasItems := fields["items"]
	if listed == nil {
		return nil, hasItems || fields["kind"] == "List"
	}
	entries, isList = listed.([]any)
	return entries, isList
}

func decodeObject(fields map[string]any) (result item) {
	object := emptyObject(fields, &result.findings)
	if object == nil {
		return result
	}
	metadata, _ := fields["metadata"].(map[string]any)
	result.id.Kind, _ = fields["kind"].(string)
	result.id.Name, _ = metadata["name"].(string)

	// storing has what kubectl or the API server would say, apart from the check of types.
	var storing finding.List
	result.spec = prepare(fields, object, &storing)
	if storing.Failed() {
		result.findings = storing
		return result
	}
	mistyped := fill(object, fields)
	checkMetadata(object, &storing)
	requireSpec(result.id.Kind, fields, &storing)
	if !mistyped.Failed() && !storing.Failed() {
		result.object = object
		result.findings = storing
		return result
	}
	// The object will not be evaluated with the others, so say now what else is wrong with it.
	alone := evaluate.Alone(result.id, object, nil).Errors()
	result.findings = appendUnrelated(mistyped, slices.Concat(storing, alone))
	return result
}

// fill decodes into object those fields that fit its type, and reports the other fields.
func fill(object metav1.Object, fields map[string]any) finding.List {
	var checker typecheck.Checker
	checker.Check(fields, reflect.TypeOf(object), nil)
	found := checker.Findings
	if err := typecheck.Convert(fields, object); err != nil && !found.Failed() {
		found.Errorf(nil, "%v", err)
	}
	return found
}

// prepare cuts an object's fields down to what the API server would check.
// It returns the spec as written.
func prepare(fields map[string]any, object metav1.Object, found *finding.List) (spec any) {
	if status := fields["status"]; status != nil {
		checkStatus(status, object, found)
	}
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	for _, key := range serverSet {
		delete(metadata, key)
	}
	size, hasNull := measure(fields)
	checkSize(size, found)
	if !hasNull || found.Failed() {
		return fields["spec"]
	}
	spec = runtime.DeepCopyJSONValue(fields["spec"])
	dropNulls(fields, "", nil, found)
	return spec
}

func checkStatus(status any, object metav1.Object, found *finding.List) {
	dropNulls(status, "", nil, new(finding.List))
	var checker typecheck.Checker
	checker.Check(map[string]any{"status": status}, reflect.TypeOf(object), nil)
	if len(checker.Findings) > 0 {
		found.Warnf(field.NewPath("status"),
			"is ignored, but kubectl apply may refuse it (%s); remove it", checker.Findings[0])
	}
}

// appendUnrelated adds each of more to found, unless its field overlaps an earlier finding's.
func appendUnrelated(found, more finding.List) finding.List {
	const mostCompared = 100 // keeps the time linear
	for _, next := range more {
		compared := found[:min(len(found), mostCompared)]
		isEcho := slices.ContainsFunc(compared, func(earlier finding.Finding) bool {
			return overlaps(earlier.Field, next.Field)
		})
		if !isEcho {
			found = append(found, next)
		}
	}
	return found
}

// overlaps reports whether one field lies within the other, so that a problem of
// one is likely just the echo of a problem of the other.
func overlaps(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
