package view

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// catchUpBackoff has one pass wait about a third of a second for a store.
var catchUpBackoff = wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: 7}

// takeover is how far a new leader's stores have caught up with the API server.
type takeover struct {
	mutex sync.Mutex
	// caughtUp holds the kinds whose stores have reached their goals.
	caughtUp map[string]bool
	// goals holds, by kind, the list that a store has yet to reach. A goal is kept from
	// pass to pass, since a watch with a steady lag would never reach a fresh one.
	goals map[string]*liveList
}

// takeOver fails until each store has caught up with the API server once. Otherwise:
//  1. A standby's watch falls behind.
//  2. The leader renders a change, rolls it out and stops.
//  3. The standby is elected, renders from its old objects and takes the nodes back.
func (v *View) takeOver(ctx context.Context) error {
	v.takeover.mutex.Lock()
	defer v.takeover.mutex.Unlock()
	for kind, store := range v.currentStores() {
		if v.takeover.caughtUp[kind] {
			continue
		}
		if err := v.catchUp(ctx, kind, store); err != nil {
			return err
		}
		v.takeover.caughtUp[kind] = true
		delete(v.takeover.goals, kind)
	}
	return nil
}

// catchUp waits a moment for a store to reach its goal, and fails with pass.ErrStale after that.
func (v *View) catchUp(ctx context.Context, kind string, store toolscache.Store) error {
	if v.takeover.goals[kind] == nil {
		goal, err := v.listLive(ctx, kind)
		if err != nil {
			return err
		}
		v.takeover.goals[kind] = goal
	}
	goal := v.takeover.goals[kind]
	err := wait.ExponentialBackoffWithContext(ctx, catchUpBackoff, func(context.Context) (bool, error) {
		return goal.reachedBy(store), nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%w: %s", pass.ErrStale, kind)
	}
	return err
}

// liveList is what the API server held of one kind, at one resource version.
type liveList struct {
	version string
	uids    sets.Set[types.UID]
	// lastWrite is the highest resource version of an object, or empty if there is no object.
	lastWrite string
}

func (v *View) listLive(ctx context.Context, kind string) (*liveList, error) {
	list := &liveList{uids: sets.New[types.UID]()}
	version, err := v.EachLive(ctx, kind, list.add)
	if err != nil {
		return nil, err
	}
	list.version = version
	return list, nil
}

func (l *liveList) add(object metav1.Object) {
	l.uids.Insert(object.GetUID())
	if l.lastWrite == "" || isAfter(object.GetResourceVersion(), l.lastWrite) {
		l.lastWrite = object.GetResourceVersion()
	}
}

// reachedBy reports whether a store has had every write and every deletion before the list.
// A store's events come in order, so the last write stands for all writes. The list's own
// version will not do: writes to other kinds raise it, and bring this store no event.
func (l *liveList) reachedBy(store toolscache.Store) bool {
	if l.lastWrite != "" && isAfter(l.lastWrite, store.LastStoreSyncResourceVersion()) {
		return false
	}
	return !slices.ContainsFunc(store.List(), l.showsDeleted)
}

// showsDeleted reports whether a cached object was deleted before the list was made.
func (l *liveList) showsDeleted(cached any) bool {
	object := cached.(metav1.Object)
	newerThanList := isAfter(object.GetResourceVersion(), l.version)
	return !l.uids.Has(object.GetUID()) && !newerThanList
}

func isAfter(a, b string) bool {
	order, _ := resourceversion.CompareResourceVersion(a, b) // the API server's own versions are well-formed
	return order > 0
}
