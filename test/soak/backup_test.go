package soak

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

// The admin's deletions and restores.

// backup is an input and its generated objects, as they were stored.
type backup struct {
	input
	object    client.Object
	generated []client.Object
}

func (a *admin) backUp(in input) backup { return backup{in, a.stored(in), a.generatedFrom(in)} }

func (a *admin) delete() string {
	in := a.chooseAny()
	cascade := pick(a.chance, append(slices.Repeat([]metav1.DeletionPropagation{metav1.DeletePropagationBackground}, 6),
		metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)...)
	if cascade == metav1.DeletePropagationOrphan {
		a.orphaned.Insert(in.name)
	}
	a.backups = append(a.backups, a.backUp(in))
	delete(a.inputs, in.name)
	harness.Must(a.t, a.client.Delete(a.t.Context(), in.object(), client.PropagationPolicy(cascade)))
	return fmt.Sprintf("%s (%s)", in.name, cascade)
}

func (a *admin) restoreDeleted() string {
	text := a.makeRoom()
	if len(a.backups) == 0 {
		a.delete()
	}
	at := max(0, len(a.backups)-1-a.chance.IntN(4))
	saved := a.backups[at]
	a.backups = slices.Delete(a.backups, at, at+1)
	return text + a.restore(saved)
}

func (a *admin) wipeAndRestore() string { return a.restore(a.backUp(a.chooseAny())) }

// restore removes by force whatever has the input's name, and creates the backup under new UIDs.
func (a *admin) restore(saved backup) string {
	harness.Must(a.t, client.IgnoreNotFound(a.client.Delete(a.t.Context(), saved.input.object())))
	a.patch(saved.input.object(), `metadata: {finalizers: null}`)

	objects := []client.Object{saved.object}
	how := pick(a.chance, "alone", "with its objects", "with its objects, ownerless")
	if how != "alone" {
		objects = append(objects, saved.generated...)
	}
	if how == "with its objects, ownerless" {
		a.orphaned.Insert(saved.name)
		for _, object := range saved.generated {
			object.SetOwnerReferences(nil)
		}
	}
	if a.chance.IntN(2) == 0 {
		slices.Reverse(objects)
	}
	saved.object.SetLabels(labels.Merge(saved.object.GetLabels(), labels.Set{restoredLabel: "true"}))
	for _, object := range objects {
		object.SetUID("")
		object.SetResourceVersion("")
		err := a.client.Create(a.t.Context(), object)
		if object == saved.object {
			harness.Must(a.t, err)
		} else {
			harness.Must(a.t, client.IgnoreAlreadyExists(err))
		}
	}
	a.inputs[saved.name] = saved.input
	return fmt.Sprintf("%+v %s", saved.input, how)
}

func (a *admin) restorePool() string {
	name := pick(a.chance, master, infra, infra)
	gap := pause(a.chance)
	harness.Delete(a.t, a.pools[name].object())
	time.Sleep(gap)
	harness.Create(a.t, a.pools[name].object())
	a.poolDeleted = true
	return fmt.Sprint(name, " after ", gap)
}
