// Package dryrun works out, in memory, what kubectl apply and kubectl delete would
// make of a set of objects. It is pure: it touches no cluster, disk or clock.
package dryrun

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Manifest is an object in a file.
type Manifest struct {
	Object metav1.Object
	// Spec is as written. Unlike the object's spec, it tells "paused: false" from no such line.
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
// gives each object a UID and a generation, so that its evaluation is reused after a change.
func Store(manifests []Manifest) (objects evaluate.Objects) {
	for _, manifest := range manifests {
		manifest.Object.SetUID(types.UID(evaluate.IDOf(manifest.Object).String()))
		manifest.Object.SetGeneration(1)
		objects.Add(manifest.Object)
	}
	return objects
}

// To returns the objects after the request, and the changes. It modifies no object.
func (r Request) To(objects evaluate.Objects) (evaluate.Objects, []ObjectChange, error) {
	d := newDraft(objects)
	previous := byID(r.Previous)
	for _, manifest := range r.Manifests {
		id := evaluate.IDOf(manifest.Object)
		if IsOutput(id) || slices.Contains(r.Deletions, id) {
			continue
		}
		if err := d.apply(manifest, previous[id]); err != nil {
			return objects, nil, err
		}
	}
	for _, id := range r.Deletions {
		if _, exists := d.index[id]; !exists {
			return objects, nil, fmt.Errorf("there is no %s to delete", id)
		}
	}
	for _, id := range slices.Concat(r.Deletions, r.pruned()) {
		d.delete(id)
	}
	result := evaluate.Objects{Missing: objects.Missing}
	for _, object := range d.objects {
		result.Add(object)
	}
	return result, d.changes, nil
}

// pruned lists the objects that Prune deletes.
func (r Request) pruned() (gone []finding.Object) {
	if !r.Prune {
		return nil
	}
	kept := byID(r.Manifests)
	for _, manifest := range r.Previous {
		if id := evaluate.IDOf(manifest.Object); kept[id] == nil && !IsOutput(id) {
			gone = append(gone, id)
		}
	}
	return gone
}

func byID(manifests []Manifest) map[finding.Object]*Manifest {
	result := make(map[finding.Object]*Manifest, len(manifests))
	for i := range manifests {
		result[evaluate.IDOf(manifests[i].Object)] = &manifests[i]
	}
	return result
}

// draft is a set of objects part of the way through a request.
type draft struct {
	// objects has nil in place of a deleted object.
	objects []metav1.Object
	// index has the place in objects of each that existed before the request.
	index        map[finding.Object]int
	missingKinds []string
	changes      []ObjectChange
}

func newDraft(objects evaluate.Objects) *draft {
	d := &draft{objects: objects.All(), missingKinds: objects.Missing, changes: []ObjectChange{}}
	d.index = make(map[finding.Object]int, len(d.objects))
	for i, object := range d.objects {
		d.index[evaluate.IDOf(object)] = i
	}
	return d
}

// apply takes the object's previous manifest, if there is one, as what was last applied.
func (d *draft) apply(manifest Manifest, previous *Manifest) error {
	id := evaluate.IDOf(manifest.Object)
	i, exists := d.index[id]
	switch {
	case exists && looksAlike(d.objects[i], manifest.Object):
		return nil
	case slices.Contains(d.missingKinds, id.Kind):
		return fmt.Errorf("the cluster has no CRD for %s; run laminate install", id)
	case !exists:
		d.objects = append(d.objects, manifest.Object)
		d.changes = append(d.changes, ObjectChange{Object: id, Op: actions.Added})
		return nil
	}
	merged, fields, err := manifest.mergeInto(d.objects[i], previous)
	if err != nil {
		return fmt.Errorf("apply %s: %w", id, err)
	}
	if len(fields) > 0 {
		d.objects[i] = merged
		d.changes = append(d.changes, ObjectChange{Object: id, Op: actions.Changed, Fields: fields})
	}
	return nil
}

func (d *draft) delete(id finding.Object) {
	if i, exists := d.index[id]; exists && d.objects[i] != nil {
		d.objects[i] = nil
		d.changes = append(d.changes, ObjectChange{Object: id, Op: actions.Removed})
	}
}

// IsOutput reports whether an object is a rendered config, which an export may hold
// and which has no effect when applied.
func IsOutput(id finding.Object) bool {
	_, rendered := mcv1.RenderedPool(id.Name)
	return rendered && id.Kind == mcv1.KindMachineConfig
}
