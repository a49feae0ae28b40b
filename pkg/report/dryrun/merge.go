package dryrun

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// tree is an object as decoded JSON.
type tree = map[string]any

// looksAlike spares most manifests the merge, which goes through JSON many times. It
// may miss two objects that mean the same.
func looksAlike(stored, written metav1.Object) bool {
	return maps.Equal(stored.GetLabels(), written.GetLabels()) &&
		maps.Equal(withoutLastApplied(stored), withoutLastApplied(written)) &&
		reflect.DeepEqual(specOf(stored), specOf(written))
}

func withoutLastApplied(object metav1.Object) map[string]string {
	annotations := maps.Clone(object.GetAnnotations())
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return annotations
}

func specOf(object metav1.Object) any {
	return reflect.ValueOf(object).Elem().FieldByName("Spec").Interface()
}

// mergeInto is kubectl's three-way merge, and also returns the fields that change. What the
// controller or anyone else has added to the stored object stays: its suffix, finalizers,
// age and pin.
func (m Manifest) mergeInto(stored metav1.Object, previous *Manifest) (metav1.Object, []string, error) {
	storedJSON, err := json.Marshal(stored)
	if err != nil {
		return nil, nil, err
	}
	before := editable(decode(storedJSON))
	original := lastApplied(stored, before)
	if previous != nil {
		original = previous.editable()
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(encode(original), encode(m.editable()), encode(before))
	if err != nil {
		return nil, nil, err
	}
	mergedJSON, err := jsonpatch.MergePatch(storedJSON, patch)
	if err != nil {
		return nil, nil, err
	}
	merged := evaluate.ObjectKinds()[evaluate.IDOf(stored).Kind].New()
	if err := json.Unmarshal(mergedJSON, merged); err != nil {
		return nil, nil, err
	}
	merged.SetGeneration(0) // or package evaluate would reuse what it knows of the stored spec
	after := editable(decode(encode(merged)))
	return merged, changedFields("", before, after), nil
}

// changedFields lists, in order, the paths at which two trees differ.
func changedFields(prefix string, before, after tree) (fields []string) {
	keys := maps.Clone(before)
	maps.Copy(keys, after)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		subtreeBefore, wasTree := before[key].(tree)
		subtreeAfter, isTree := after[key].(tree)
		if wasTree && isTree {
			fields = append(fields, changedFields(prefix+key+".", subtreeBefore, subtreeAfter)...)
		} else if !reflect.DeepEqual(before[key], after[key]) {
			fields = append(fields, prefix+key)
		}
	}
	return fields
}

// encode is for objects that were decoded from JSON, and so always encode.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// decode returns nil for anything but an object.
func decode(data []byte) (object tree) {
	if err := utiljson.Unmarshal(data, &object); err != nil {
		return nil
	}
	return object
}

// child returns a shallow copy of a subtree, or an empty tree if there is none.
func child(parent tree, key string) tree {
	result := tree{}
	if object, ok := parent[key].(tree); ok {
		maps.Copy(result, object)
	}
	return result
}

// editable returns what an admin has a say in: labels, annotations and spec.
func editable(object tree) tree {
	metadata := child(object, "metadata")
	spec := child(object, "spec")
	annotations := child(metadata, "annotations")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	// A pool's target and its target annotation are the controller's, whatever an export says.
	delete(spec, "configuration")
	delete(annotations, mcv1.TargetAnnotation)
	return tree{"metadata": tree{"labels": child(metadata, "labels"), "annotations": annotations}, "spec": spec}
}

func (m Manifest) editable() tree {
	asTree := func(entries map[string]string) tree {
		result := make(tree, len(entries))
		for key, value := range entries {
			result[key] = value
		}
		return result
	}
	metadata := tree{"labels": asTree(m.Object.GetLabels()), "annotations": asTree(m.Object.GetAnnotations())}
	return editable(tree{"metadata": metadata, "spec": m.Spec})
}

// lastApplied returns the fields that the next apply removes unless it repeats them.
// An object that was applied server-side, as Flux does it, is taken to be so again.
func lastApplied(stored metav1.Object, current tree) tree {
	if record, ok := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; ok {
		return editable(decode([]byte(record)))
	}
	// Of the managers that applied a spec, the one with the most fields is taken to apply next.
	var fields []byte
	for _, entry := range stored.GetManagedFields() {
		if entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		owned := encode(entry.FieldsV1)
		if len(owned) > len(fields) && bytes.Contains(owned, []byte(`"f:spec"`)) {
			fields = owned
		}
	}
	return editable(ownedPart(current, decode(fields)))
}

// ownedPart cuts an object down to a set of managed fields.
func ownedPart(object, fields tree) tree {
	result := tree{}
	for field := range fields {
		key, isField := strings.CutPrefix(field, "f:")
		value, has := object[key]
		if !isField || !has {
			continue
		}
		if nested, isObject := value.(tree); isObject && len(child(fields, field)) > 0 {
			value = ownedPart(nested, child(fields, field))
		}
		result[key] = value
	}
	return result
}
