package soak

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/test/harness"
)

// The admin's operations on suffixes and generated objects.

// readLedger looks at the cluster as the ledger has it, which may be a moment behind.
func (a *admin) readLedger(look func(objects map[string]client.Object)) {
	a.books.mutex.Lock()
	defer a.books.mutex.Unlock()
	look(a.books.objects)
}

// nextRank is the one that a new CR of the same kind would get.
func (a *admin) nextRank(in input) (next int) {
	in.name = "another"
	config := in.object().(v1.Config)
	a.readLedger(func(map[string]client.Object) {
		for suffix := range a.books.suffixesInUse(config) {
			rank, _ := strconv.Atoi(suffix) // the empty suffix is rank 0
			next = max(next, rank%900000+1)
		}
	})
	return next
}

func (a *admin) setSuffix(in input, suffix string) string {
	a.patch(in.object(), `metadata: {annotations: {%s: %q, %s: ""}}`, v1.SuffixAnnotation, suffix, pinnedByAdmin)
	return fmt.Sprintf("%s to %q", in.name, suffix)
}

func (a *admin) pin() string {
	in := a.chooseConfig()
	return a.setSuffix(in, generate.Suffix(pick(a.chance, a.chance.IntN(12), a.nextRank(in))))
}

func (a *admin) swap() string {
	first := a.chooseConfig()
	second := a.choose(first.kind)
	one := a.stored(first).GetAnnotations()[v1.SuffixAnnotation]
	other := a.stored(second).GetAnnotations()[v1.SuffixAnnotation]
	return a.setSuffix(first, other) + " and " + a.setSuffix(second, one)
}

// resolveClashes gives another suffix to each CR that shares one, as its Failure asks.
func (a *admin) resolveClashes() (moved []string) {
	taken := map[string]bool{}
	for _, in := range a.inputsWhere(input.isConfig) {
		var annotations map[string]string
		a.readLedger(func(objects map[string]client.Object) {
			if object := objects[in.name]; object != nil {
				annotations = object.GetAnnotations()
			}
		})
		if suffix, recorded := annotations[v1.SuffixAnnotation]; recorded {
			if taken[in.kind+suffix] {
				moved = append(moved, a.setSuffix(in, generate.Suffix(a.nextRank(in)+len(moved))))
			}
			taken[in.kind+suffix] = true
		}
	}
	return moved
}

func (a *admin) generatedFrom(in input) (found []client.Object) {
	a.readLedger(func(objects map[string]client.Object) {
		for _, object := range objects {
			if sourceOf(object) == in.name {
				found = append(found, object.DeepCopyObject().(client.Object))
			}
		}
	})
	return found
}

func (a *admin) tamper() string {
	in := a.chooseConfig()
	relabel := fmt.Sprintf(`metadata: {labels: {%s: none}}`, v1.RoleLabel)
	how := pick(a.chance, "delete", "delete", `spec: {config: null}`, relabel)
	for _, object := range a.generatedFrom(in) {
		if how == "delete" {
			harness.Must(a.t, client.IgnoreNotFound(a.client.Delete(a.t.Context(), object)))
		} else {
			a.patch(object, "%s", how)
		}
	}
	return in.name + ": " + how
}

// createAfterStray puts an object of no CR where the next CR's would go, as a partial restore does.
func (a *admin) createAfterStray() string {
	text := a.makeRoom()
	like := input{name: "next", kind: pick(a.chance, "kubelet", "runtime")}
	name := "99-worker" + slugs[like.object().(v1.Config).ConfigKind()] + "-" + generate.Suffix(a.nextRank(like))
	stray := harness.Layer(strings.TrimSuffix(name, "-"), worker, "")
	stray.Labels = labels.Merge(stray.Labels, labels.Set{strayLabel: "true"})
	harness.Must(a.t, client.IgnoreAlreadyExists(a.client.Create(a.t.Context(), stray)))
	return fmt.Sprintf("%s%s, then %+v", text, stray.Name, a.add(like.kind))
}

// sweep deletes the objects that the admin has left without an owner. Any other such object is a leak.
func (a *admin) sweep() {
	for _, object := range harness.MachineConfigs(a.t) {
		if !isLeftBehind(&object) {
			continue
		}
		_, wanted := a.inputs[sourceOf(&object)]
		stray := object.Labels[strayLabel] != ""
		orphaned := a.orphaned.Has(sourceOf(&object))
		if stray || (orphaned && (!wanted || !a.awaitsAdoption(&object))) {
			harness.Must(a.t, client.IgnoreNotFound(a.client.Delete(a.t.Context(), &object)))
		}
	}
}

// awaitsAdoption reports an ownerless object whose suffix its CR records.
func (a *admin) awaitsAdoption(object client.Object) bool {
	suffix, recorded := a.stored(a.inputs[sourceOf(object)]).GetAnnotations()[v1.SuffixAnnotation]
	return recorded && suffix == harness.GeneratedName.FindStringSubmatch(object.GetName())[2]
}
