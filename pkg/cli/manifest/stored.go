package manifest

import (
	"cmp"
	"maps"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// What kubectl and the API server do to an object on its way to storage, beside the check of its types.

const (
	// maxRequest is the API server's fixed limit, and maxStored etcd's by default.
	maxRequest = 3 << 20
	maxStored  = 3 << 19
)

// measure returns the least size of a value as JSON, and whether a key in it is null.
func measure(value any) (size int, hasNull bool) {
	add := func(item any) {
		itemSize, itemHasNull := measure(item)
		size += itemSize + len(",")
		hasNull = hasNull || itemHasNull
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			size += len(key) + len(`"":`)
			hasNull = hasNull || item == nil
			add(item)
		}
	case []any:
		for _, item := range value {
			add(item)
		}
	case string:
		size = len(value) + 1
	}
	return size + 1, hasNull
}

func checkSize(size int, found *finding.List) {
	const advice = "gzip its files, or ship large ones in an image"
	if size > maxRequest {
		found.Errorf(nil, "takes %d KiB as JSON, and the API server takes at most %d; %s",
			size>>10, maxRequest>>10, advice)
	} else if size > maxStored {
		found.Warnf(nil, "takes %d KiB as JSON, and etcd stores at most %d by default; %s",
			size>>10, maxStored>>10, advice)
	}
}

// stringMaps are the fields in which a key with no value looks like one with an empty value.
var stringMaps = []string{"labels", "annotations", "matchLabels"}

// dropNulls does as kubectl apply does. Name is the last element of at.
func dropNulls(value any, name string, at *field.Path, found *finding.List) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] != nil {
				dropNulls(value[key], key, at.Child(key), found)
				continue
			}
			delete(value, key)
			if slices.Contains(stringMaps, name) {
				found.Warnf(at.Key(key), `has no value, so kubectl apply leaves it out; write "" for an empty one`)
			}
		}
	case []any:
		for i, item := range value {
			dropNulls(item, "", at.Index(i), found)
		}
	}
}

// serverSet is the metadata that the API server ignores or sets itself. The UID stays,
// since it ties an exported generated object to its CR.
var serverSet = []string{
	"namespace", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"generation", "resourceVersion", "managedFields", "selfLink",
}

func checkMetadata(object metav1.Object, found *finding.List) {
	at := field.NewPath("metadata")
	if object.GetName() == "" {
		found.Errorf(at.Child("name"), "is required")
	}
	// Other operators' offline renderers write such references, which change nothing that is rendered.
	for i, owner := range object.GetOwnerReferences() {
		if owner.UID == "" || owner.APIVersion == "" {
			found.Warnf(at.Child("ownerReferences").Index(i),
				"has no uid or apiVersion, so the API server will refuse it; remove it")
		}
	}
	checked := metav1.ObjectMeta{
		Name:        cmp.Or(object.GetName(), "unnamed"),
		Labels:      object.GetLabels(),
		Annotations: object.GetAnnotations(),
		Finalizers:  object.GetFinalizers(),
	}
	found.AddFieldErrors(apivalidation.ValidateObjectMeta(&checked, false, apivalidation.NameIsDNSSubdomain, at))
}

func requireSpec(kind string, fields map[string]any, found *finding.List) {
	known := evaluate.ObjectKinds()[kind]
	spec, hasSpec := fields["spec"].(map[string]any)
	if !hasSpec && !known.SpecOptional {
		found.Errorf(field.NewPath("spec"), "is required")
		return
	}
	for _, name := range known.Required {
		if spec[name] == nil {
			found.Errorf(field.NewPath("spec", name), "is required")
		}
	}
}
