package view

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// takeOver fails until each cache has caught up with the API server once. A standby's
// watch may be far behind. A leader that acted on such a cache would take nodes back to a
// config from before its predecessor's.
func (v *View) takeOver(ctx context.Context) error {
	v.takingOver.Lock()
	defer v.takingOver.Unlock()
	stores, err := v.served(ctx)
	if err != nil {
		return err
	}
	for kind, store := range stores {
		if v.caughtUp[kind] {
			continue
		}
		if err := v.catchUp(ctx, kind, store); err != nil {
			return err
		}
		v.caughtUp[kind] = true
		delete(v.censuses, kind)
	}
	return nil
}

// catchUp keeps its census from try to try, so that a watch with a steady lag reaches it too.
func (v *View) catchUp(ctx context.Context, kind string, store toolscache.Store) (err error) {
	live := v.censuses[kind]
	if live == nil {
		live = &census{uids: sets.New[types.UID]()}
		if live.version, err = v.EachLive(ctx, kind, live.add); err != nil {
			return err
		}
		v.censuses[kind] = live
	}
	err = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: 7}, func(context.Context) (bool, error) {
		return live.reachedBy(store), nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%w: %s", pass.ErrStale, kind)
	}
	return err
}

// census is what the API server held of one kind, at one resource version.
type census struct {
	version string
	uids    sets.Set[types.UID]
	// newest is the highest version of an object, or empty if there is none.
	newest string
}

func (c *census) add(object metav1.Object) {
	if c.uids.Insert(object.GetUID()); c.newest == "" || isAfter(object.GetResourceVersion(), c.newest) {
		c.newest = object.GetResourceVersion()
	}
}

// reachedBy reports whether a cache has had the last write and every deletion. Its events come in order.
func (c *census) reachedBy(cache toolscache.Store) bool {
	deleted := func(item any) bool {
		object := item.(metav1.Object)
		return !c.uids.Has(object.GetUID()) && !isAfter(object.GetResourceVersion(), c.version)
	}
	return (c.newest == "" || !isAfter(c.newest, cache.LastStoreSyncResourceVersion())) && !slices.ContainsFunc(cache.List(), deleted)
}

func isAfter(a, b string) bool {
	order, _ := resourceversion.CompareResourceVersion(a, b) // both are the API server's own
	return order > 0
}
