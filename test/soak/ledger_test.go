package soak

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// The invariants, by the names that docs/reliability.md and the mutants use.
const (
	ownObject = "own-object"
	noDrop    = "no-drop"
	inBudget  = "in-budget"
	keptInUse = "kept-in-use"
	converges = "converges"
	atRest    = "at-rest"
)

const (
	checkedSuffixes = "checked: new suffixes"
	checkedTargets  = "checked: new targets"
	checkedStarts   = "checked: node starts"
	checkedPrunes   = "checked: pruned configs"
)

// ledger is the cluster as of one revision. It checks each change against the invariants, and shares
// no logic with the controller.
type ledger struct {
	t      harness.T
	log    *journal
	totals *tally

	mutex    sync.Mutex
	revision int64
	pools    map[string]*v1.MachineConfigPool
	nodes    map[string]*corev1.Node
	// objects are the MachineConfigs, config CRs and mirror sets, whose names the admin keeps apart.
	objects map[string]client.Object

	// taken holds, for each CR that awaits its first suffix, those in use for as long as it has existed.
	taken map[string]sets.Set[string]
	// told holds the configs that each Node object was given.
	told   map[string]sets.Set[string]
	layers layerBook
	budget budgetBook
}

func newLedger(t harness.T, log *journal, totals *tally) *ledger {
	l := &ledger{
		t:       t,
		log:     log,
		totals:  totals,
		layers:  newLayerBook(),
		budget:  newBudgetBook(),
		pools:   map[string]*v1.MachineConfigPool{},
		nodes:   map[string]*corev1.Node{},
		objects: map[string]client.Object{},
		taken:   map[string]sets.Set[string]{},
		told:    map[string]sets.Set[string]{},
	}
	follow(t, l.apply)
	return l
}

func (l *ledger) broken(invariant, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	text := fmt.Sprintf("invariant %s is broken at revision %d: %s", invariant, l.revision, detail)
	l.log.stored(text)
	l.t.Errorf("%s", text)
}

func (l *ledger) apply(revision int64, before, after client.Object) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.revision = revision
	object := cmp.Or(after, before)
	if object == nil {
		return
	}
	l.totals.add("checked: stored changes")
	if after == nil {
		l.log.stored(fmt.Sprint(revision, " ", object.GetName(), " is gone"))
	} else {
		l.log.stored(fmt.Sprint(revision, " ", describe(after)))
	}
	name := object.GetName()
	switch object.(type) {
	case *corev1.Node:
		old, node := keep(l.nodes, name, after)
		l.checkHandedOut(name, old, node)
		l.checkBudget(name, old, node)
	case *v1.MachineConfigPool:
		old, pool := keep(l.pools, name, after)
		l.notePlaces(pool)
		l.noteLapses()
		l.checkTarget(name, old, pool)
	default:
		keep(l.objects, name, after)
		l.checkOwner(before, after)
		l.checkSuffix(before, after)
		l.noteLayer(after)
		l.noteLapses()
		if _, rendered := v1.RenderedPool(name); rendered && after == nil {
			l.checkPruned(name)
		}
	}
}

func keep[T client.Object](objects map[string]T, name string, object client.Object) (old, current T) {
	old = objects[name]
	if object == nil {
		delete(objects, name)
	} else {
		objects[name] = object.(T)
	}
	return old, objects[name]
}

// read runs a function on a ledger that has caught up with the API server.
func (l *ledger) read(look func()) {
	var pools v1.MachineConfigPoolList
	harness.Must(l.t, harness.Cluster(l.t).Client.List(l.t.Context(), &pools))
	revision, err := strconv.ParseInt(pools.ResourceVersion, 10, 64)
	harness.Must(l.t, err)
	harness.Eventually(l.t, "the watch of etcd has caught up", func() error {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if l.revision < revision {
			return fmt.Errorf("it is at revision %d of %d", l.revision, revision)
		}
		look()
		return nil
	})
}

// checkOwner wants a generated object to belong to one CR for as long as it exists.
func (l *ledger) checkOwner(before, after client.Object) {
	if after == nil || !harness.GeneratedName.MatchString(after.GetName()) {
		return
	}
	owners := after.GetOwnerReferences()
	wrongOwner := len(owners) == 1 && owners[0].Name != sourceOf(after)
	if len(owners) > 1 || wrongOwner {
		l.broken(ownObject, "%s is generated from %q and owned by %v", after.GetName(), sourceOf(after), owners)
	}
	if before != nil && sourceOf(before) != sourceOf(after) {
		l.broken(ownObject, "%s passed from %q to %q", after.GetName(), sourceOf(before), sourceOf(after))
	}
}

// checkSuffix wants a new CR's suffix to have been free at some moment of the CR's life. No more can
// be asked, since an admin may pin another CR to it just as it is recorded.
func (l *ledger) checkSuffix(before, after client.Object) {
	if config, ok := after.(v1.Config); ok {
		name := config.GetName()
		suffix, recorded := config.GetAnnotations()[v1.SuffixAnnotation]
		_, pinned := config.GetAnnotations()[pinnedByAdmin]
		switch {
		case before == nil && !recorded && config.GetLabels()[restoredLabel] == "":
			l.taken[name] = l.suffixesInUse(config)
		case recorded && l.taken[name] != nil:
			l.totals.add(checkedSuffixes)
			if l.taken[name].Has(suffix) && !pinned {
				l.broken(ownObject, "%s got suffix %q, which has been in use since before it was created", name, suffix)
			}
			delete(l.taken, name)
		}
	}
	for name, taken := range l.taken {
		if config, ok := l.objects[name].(v1.Config); ok {
			l.taken[name] = taken.Intersection(l.suffixesInUse(config))
		} else {
			delete(l.taken, name)
		}
	}
}

// suffixesInUse returns those of a CR's kind that other CRs record, or that objects not its own bear.
func (l *ledger) suffixesInUse(config v1.Config) sets.Set[string] {
	used := sets.New[string]()
	for name, object := range l.objects {
		other, isConfig := object.(v1.Config)
		suffix, recorded := object.GetAnnotations()[v1.SuffixAnnotation]
		if isConfig && recorded && other.ConfigKind() == config.ConfigKind() && name != config.GetName() {
			used.Insert(suffix)
		}
		match := harness.GeneratedName.FindStringSubmatch(name)
		if match != nil && strings.Contains(name, slugs[config.ConfigKind()]) && sourceOf(object) != config.GetName() {
			used.Insert(match[2])
		}
	}
	return used
}

var slugs = map[string]string{
	v1.KindKubeletConfig:          "-generated-kubelet",
	v1.KindContainerRuntimeConfig: "-generated-containerruntime",
}

// sourceOf names the CR that an object was generated from, if any.
func sourceOf(object client.Object) string {
	_, name, _ := strings.Cut(object.GetAnnotations()[v1.SourceAnnotation], "/")
	return name
}

// checkPruned wants nothing to refer to a rendered config that has gone. A pin counts once it is the
// target, and what a node reports counts if that Node object was given it.
func (l *ledger) checkPruned(config string) {
	l.totals.add(checkedPrunes)
	for name, pool := range l.pools {
		if config == pool.Spec.Configuration.Name ||
			config == pool.Status.TargetConfig ||
			config == pool.Status.Configuration.Name {
			l.broken(keptInUse, "%s is gone, and pool %s refers to it", config, name)
		}
	}
	for name, node := range l.nodes {
		desired := node.Annotations[v1.DesiredConfigAnnotation]
		current := node.Annotations[v1.CurrentConfigAnnotation]
		if l.told[name].Has(config) && (config == desired || config == current) {
			l.broken(keptInUse, "%s is gone, and node %s refers to it", config, name)
		}
	}
}

// checkHandedOut wants no node to be given a config that is gone. checkPruned covers the other order.
func (l *ledger) checkHandedOut(name string, old, node *corev1.Node) {
	if old == nil || node == nil {
		l.told[name] = sets.New[string]()
		return
	}
	if config := node.Annotations[v1.DesiredConfigAnnotation]; config != old.Annotations[v1.DesiredConfigAnnotation] {
		l.told[name].Insert(config)
		if l.objects[config] == nil {
			l.broken(keptInUse, "node %s was given %s, which is gone", name, config)
		}
	}
}
