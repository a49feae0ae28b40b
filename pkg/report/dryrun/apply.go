// Package dryrun works out, in memory, what kubectl apply and kubectl delete would
// make of a set of objects.
package dryrun

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Manifest is an object in a file.
type Manifest struct {
	Object metav1.Object
	// Spec is as written. Unlike the object's, it tells "paused: false" from no such line.
	Spec any
}

// Request is what is applied and deleted.
type Request struct {
	Manifests []Manifest
	Deletions []finding.Object
	// Previous, if the objects came from files and not from a cluster, are those files.
	Previous []Manifest
	// Prune deletes those of Previous that are not among Manifests, as a Git sync would.
	Prune bool
}

// ObjectChange is an object that is not as it was.
type ObjectChange struct {
	finding.Object
	Op actions.Op `json:"op"`
	// Fields are those that change in an object that stays.
	Fields []string `json:"fields,omitempty"`
}

// Store returns the objects of manifests as if they had been applied to an empty cluster. It
// gives each a revision, so that what is worked out about it serves again after a change.
func Store(manifests []Manifest) (objects evaluate.Objects) {
	for _, manifest := range manifests {
		manifest.Object.SetUID(types.UID(evaluate.IDOf(manifest.Object).String()))
		manifest.Object.SetGeneration(1)
		objects.Add(manifest.Object)
	}
	return objects
}

// To returns the objects after the request, and those that it changed. It modifies none.
func (r Request) To(objects evaluate.Objects) (evaluate.Objects, []ObjectChange, error) {
	all, changes := objects.All(), []ObjectChange{}
	index, previous := make(map[finding.Object]int, len(all)), map[finding.Object]*Manifest{}
	for i, object := range all {
		index[evaluate.IDOf(object)] = i
	}
	for i := range r.Previous {
		previous[evaluate.IDOf(r.Previous[i].Object)] = &r.Previous[i]
	}
	for _, manifest := range r.Manifests {
		id := evaluate.IDOf(manifest.Object)
		i, exists := index[id]
		switch {
		case IsOutput(id) || slices.Contains(r.Deletions, id):
		case exists && looksAlike(all[i], manifest.Object):
		case slices.Contains(objects.Missing, id.Kind):
			return objects, nil, fmt.Errorf("the cluster has no CRD for %s; run laminate install", id)
		case !exists:
			all, changes = append(all, manifest.Object), append(changes, ObjectChange{Object: id, Op: actions.Added})
		default:
			next, fields, err := manifest.onto(all[i], previous[id])
			if err != nil {
				return objects, nil, fmt.Errorf("apply %s: %w", id, err)
			}
			if len(fields) > 0 {
				all[i], changes = next, append(changes, ObjectChange{Object: id, Op: actions.Changed, Fields: fields})
			}
		}
	}
	for _, id := range r.Deletions {
		if _, exists := index[id]; !exists {
			return objects, nil, fmt.Errorf("there is no %s to delete", id)
		}
	}
	for _, id := range slices.Concat(r.Deletions, r.pruned()) {
		if i, exists := index[id]; exists && all[i] != nil {
			all[i], changes = nil, append(changes, ObjectChange{Object: id, Op: actions.Removed})
		}
	}
	result := evaluate.Objects{Missing: objects.Missing}
	for _, object := range all {
		result.Add(object)
	}
	return result, changes, nil
}

func (r Request) pruned() (gone []finding.Object) {
	kept := make(map[finding.Object]bool, len(r.Manifests))
	for _, manifest := range r.Manifests {
		kept[evaluate.IDOf(manifest.Object)] = true
	}
	for _, manifest := range r.Previous {
		if id := evaluate.IDOf(manifest.Object); r.Prune && !kept[id] && !IsOutput(id) {
			gone = append(gone, id)
		}
	}
	return gone
}

// IsOutput reports whether an object is a rendered config, which an export may hold
// and which has no effect when applied.
func IsOutput(id finding.Object) bool {
	_, rendered := mcv1.RenderedPool(id.Name)
	return rendered && id.Kind == mcv1.KindMachineConfig
}

// looksAlike spares most manifests the merge, which goes through JSON many times. It
// may miss two objects that mean the same.
func looksAlike(stored, written metav1.Object) bool {
	spec := func(object metav1.Object) any { return reflect.ValueOf(object).Elem().FieldByName("Spec").Interface() }
	annotations := func(object metav1.Object) map[string]string {
		own := maps.Clone(object.GetAnnotations())
		delete(own, corev1.LastAppliedConfigAnnotation)
		return own
	}
	return maps.Equal(stored.GetLabels(), written.GetLabels()) && maps.Equal(annotations(stored), annotations(written)) &&
		reflect.DeepEqual(spec(stored), spec(written))
}

// onto is kubectl's three-way merge. What the controller or anyone else has added to
// the stored object stays: its suffix, finalizers, age and pin.
func (m Manifest) onto(stored metav1.Object, previous *Manifest) (next metav1.Object, fields []string, err error) {
	current, err := json.Marshal(stored)
	if err != nil {
		return nil, nil, err
	}
	before := editable(decode(current))
	original := lastApplied(stored, before)
	if previous != nil {
		original = previous.editable()
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(encode(original), encode(m.editable()), encode(before))
	if err != nil {
		return nil, nil, err
	}
	merged, err := jsonpatch.MergePatch(current, patch)
	if err != nil {
		return nil, nil, err
	}
	next = evaluate.ObjectKinds()[evaluate.IDOf(stored).Kind].New()
	if err := json.Unmarshal(merged, next); err != nil {
		return nil, nil, err
	}
	next.SetGeneration(0) // or the core would reuse what it knows of the stored spec
	return next, differences("", before, editable(decode(encode(next)))), nil
}

func differences(prefix string, before, after tree) (fields []string) {
	keys := maps.Clone(before)
	maps.Copy(keys, after)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		old, wasObject := before[key].(tree)
		value, isObject := after[key].(tree)
		if wasObject && isObject {
			fields = append(fields, differences(prefix+key+".", old, value)...)
		} else if !reflect.DeepEqual(before[key], after[key]) {
			fields = append(fields, prefix+key)
		}
	}
	return fields
}
