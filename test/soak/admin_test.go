package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// admin changes the cluster without waiting for the controller. Each choice comes from the seed and
// the admin's own records, so a seed always gives the same operations.
type admin struct {
	t      harness.T
	client client.Client
	chance *rand.Rand
	books  *ledger

	inputs  map[string]input
	pools   map[string]pool
	created int
	// backups are of deleted inputs, the latest last.
	backups []backup
	// orphaned names the CRs whose objects the admin has left or put back without an owner.
	orphaned sets.Set[string]
	// poolDeleted says that nodes may be waiting for `laminate retry`.
	poolDeleted bool
}

// An operation says what it did.
type operation func(*admin) string

const (
	strayThenCreate = "restore a stray object, then create"
	migration       = "move a CR and its pool to a new label"
)

var operationKinds = []weighted[operation]{
	{14, "create", (*admin).create},
	{14, "edit", (*admin).edit},
	{7, "aim elsewhere", (*admin).aim},
	{9, "delete", (*admin).delete},
	{2, "replace", (*admin).replace},
	{3, "break", (*admin).spoil},
	{6, "mend and resume", (*admin).mend},
	{3, "mend, and watch two nodes start", (*admin).watchRollout},
	{4, "pin a suffix", (*admin).pin},
	{2, "swap two suffixes", (*admin).swap},
	{3, "tamper with a generated object", (*admin).tamper},
	{4, "restore a deleted input", (*admin).restoreDeleted},
	{3, "wipe and restore an input", (*admin).wipeAndRestore},
	{4, strayThenCreate, (*admin).createAfterStray},
	{1, "delete and restore a pool", (*admin).restorePool},
	{5, "relabel a pool", (*admin).relabelPool},
	{2, migration, (*admin).migrate},
	{2, "change a budget", (*admin).changeBudget},
	{2, "pause", (*admin).pause},
	{3, "roll back", (*admin).rollBack},
	{1, "retry", (*admin).retry},
	{3, "relabel a node", (*admin).moveNode},
	{2, "cordon or uncordon", (*admin).toggleCordon},
	{1, "register a node again", (*admin).registerAgain},
}

// maxInputs keeps the inputs few enough to meet each other often.
const maxInputs = 14

func newAdmin(t harness.T, chance *rand.Rand, books *ledger) *admin {
	a := &admin{
		t:        t,
		client:   harness.Cluster(t).Client,
		chance:   chance,
		books:    books,
		inputs:   map[string]input{},
		pools:    map[string]pool{},
		orphaned: sets.New[string](),
	}
	for _, name := range poolNames {
		a.pools[name] = pool{name: name, budget: 1}
		harness.Create(t, a.pools[name].object())
	}
	return a
}

func (a *admin) inputsWhere(matches func(input) bool) (found []input) {
	for _, name := range slices.Sorted(maps.Keys(a.inputs)) {
		if matches(a.inputs[name]) {
			found = append(found, a.inputs[name])
		}
	}
	return found
}

// choose picks an input of one of the kinds, and creates one if there is none.
func (a *admin) choose(kinds ...string) input {
	found := a.inputsWhere(func(in input) bool { return slices.Contains(kinds, in.kind) })
	if len(found) == 0 {
		return a.add(pick(a.chance, kinds...))
	}
	return pick(a.chance, found...)
}

func (a *admin) chooseAny() input    { return a.choose("kubelet", "runtime", "layer", "mirrors") }
func (a *admin) chooseConfig() input { return a.choose("kubelet", "runtime") }

func (a *admin) drawAim(kind string) string {
	if kind == "layer" {
		return pick(a.chance, worker, worker, infra, master)
	}
	return pick(a.chance, worker, worker, infra, master, tiers[0], tiers[1])
}

func (a *admin) add(kind string) input {
	a.created++
	in := input{
		name:  fmt.Sprintf("%s-%04d", kind, a.created),
		kind:  kind,
		aim:   a.drawAim(kind),
		value: a.chance.IntN(6),
	}
	in.invalid = kind != "mirrors" && a.chance.IntN(30) == 0
	a.inputs[in.name] = in
	harness.Create(a.t, in.object())
	return in
}

// update applies the difference between two manifests, as `kubectl apply` does.
func (a *admin) update(in input) string {
	before := a.inputs[in.name].object()
	a.inputs[in.name] = in
	harness.Must(a.t, a.client.Patch(a.t.Context(), in.object(), client.MergeFrom(before)))
	return fmt.Sprintf("%+v", in)
}

// patch applies a merge patch, written as YAML, to an object that may be gone.
func (a *admin) patch(object client.Object, format string, args ...any) {
	patch := client.RawPatch(client.Merge.Type(), harness.Raw(fmt.Sprintf(format, args...)).Raw)
	harness.Must(a.t, client.IgnoreNotFound(a.client.Patch(a.t.Context(), object, patch)))
}

func (a *admin) stored(in input) client.Object {
	object := in.object()
	harness.Must(a.t, a.client.Get(a.t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

// makeRoom keeps the number of inputs bounded.
func (a *admin) makeRoom() string {
	if len(a.inputs) < maxInputs {
		return ""
	}
	return "after deleting " + a.delete() + ", "
}

func (a *admin) create() string {
	room := a.makeRoom()
	kind := pick(a.chance, "kubelet", "kubelet", "kubelet", "runtime", "runtime", "layer", "layer", "mirrors")
	return room + fmt.Sprintf("%+v", a.add(kind))
}

func (a *admin) edit() string {
	in := a.chooseAny()
	in.value = (in.value + 1 + a.chance.IntN(5)) % 6
	return a.update(in)
}

func (a *admin) aim() string {
	in := a.choose("kubelet", "runtime", "layer")
	in.aim = a.drawAim(in.kind)
	return a.update(in)
}

func (a *admin) spoil() string {
	in := a.choose("kubelet", "runtime", "layer")
	if in.kind == "layer" && a.chance.IntN(3) > 0 {
		in.poisoned = true
	} else {
		in.invalid = true
	}
	return a.update(in)
}

// mend undoes whatever stops a rollout, cordons aside.
func (a *admin) mend() string {
	var mended []string
	for _, in := range a.inputsWhere(func(in input) bool { return in.invalid || in.poisoned }) {
		in.invalid, in.poisoned = false, false
		a.update(in)
		mended = append(mended, in.name)
	}
	for _, name := range poolNames {
		a.patch(harness.Pool(name), `{metadata: {annotations: {%s: null, %s: null}}, spec: {paused: null}}`,
			v1.HoldAnnotation, v1.PinAnnotation)
	}
	return fmt.Sprint(mended, a.resolveClashes())
}

// watchRollout lets rollouts get on, which they do not while the target keeps changing.
func (a *admin) watchRollout() string {
	text := a.mend()
	enough := a.books.totals.get(checkedStarts) + 2
	started := func(context.Context) (bool, error) { return a.books.totals.get(checkedStarts) >= enough, nil }
	// A time-out is no failure: a fault or a cordon may be in the way.
	_ = wait.PollUntilContextTimeout(a.t.Context(), 10*time.Millisecond, time.Second, true, started)
	return text
}

// replace leaves a CR without its suffix and finalizers, as `kubectl replace` does.
func (a *admin) replace() string {
	in := a.chooseConfig()
	a.patch(in.object(), `metadata: {annotations: {%s: null}, finalizers: null}`, v1.SuffixAnnotation)
	return in.name
}
