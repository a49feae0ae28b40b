package dryrun

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

type tree = map[string]any

// encode is for objects that were decoded from JSON, and so always encode.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// decode returns nil for anything but an object.
func decode(data []byte) (object tree) {
	if utiljson.Unmarshal(data, &object) != nil {
		return nil
	}
	return object
}

func child(parent tree, key string) tree {
	result := tree{}
	if object, ok := parent[key].(tree); ok {
		maps.Copy(result, object)
	}
	return result
}

// editable returns what an admin has a say in: labels, annotations and spec.
func editable(object tree) tree {
	metadata, spec := child(object, "metadata"), child(object, "spec")
	annotations := child(metadata, "annotations")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	// A pool's target and the receipt for it are the controller's, whatever an export says.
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
	return editable(tree{"metadata": tree{"labels": asTree(m.Object.GetLabels()), "annotations": asTree(m.Object.GetAnnotations())}, "spec": m.Spec})
}

// lastApplied returns the fields that the next apply removes unless it repeats them.
// An object that was applied server-side, as Flux does it, is taken to be so again.
func lastApplied(stored metav1.Object, current tree) tree {
	if record, ok := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; ok {
		return editable(decode([]byte(record)))
	}
	var fields []byte
	for _, entry := range stored.GetManagedFields() {
		if entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		if owned := encode(entry.FieldsV1); len(owned) > len(fields) && bytes.Contains(owned, []byte(`"f:spec"`)) {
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
