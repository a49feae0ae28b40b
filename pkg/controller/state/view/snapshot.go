package view

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// Snapshot evaluates the cached objects, once they include this process's own writes
// and the writes of the leaders before it.
//
// All waiting ends before any store is read. Otherwise:
//  1. The CRs are read while one of them is invalid.
//  2. During the wait for another kind, an admin repairs the CR and edits a layer.
//  3. The snapshot has the edit without the earlier repair, and a pool is rendered from it.
func (v *View) Snapshot(ctx context.Context) (*evaluate.Snapshot, error) {
	if err := v.waitForOptionalKinds(ctx); err != nil {
		return nil, err
	}
	if err := v.takeOver(ctx); err != nil {
		return nil, err
	}
	if err := waitForOwnWrites(ctx, v.cached); err != nil {
		return nil, err
	}
	return v.evaluateStores(), nil
}

// CachedSnapshot evaluates the cached objects as they are. It is for a caller that writes
// nothing from the answer.
func (v *View) CachedSnapshot(ctx context.Context) (*evaluate.Snapshot, error) {
	if err := v.waitForOptionalKinds(ctx); err != nil {
		return nil, err
	}
	return v.evaluateStores(), nil
}

// latestSnapshot is the last snapshot handed out, and what it was evaluated from.
type latestSnapshot struct {
	// mutex is held from the choice of the stores until the snapshot is saved, so that no
	// snapshot is older than the one before. Otherwise:
	//  1. Caller A reads the stores.
	//  2. A layer changes. Caller B reads the stores, and hands out a snapshot with the change.
	//  3. Caller A hands out its snapshot, in which the change is undone.
	mutex    sync.Mutex
	snapshot *evaluate.Snapshot
	// listings has an entry for each kind that is not missing.
	listings map[string]listing
}

// listing is what a store held at one resource version, or later.
type listing struct {
	store   toolscache.Store
	version string
	objects []any
}

// evaluateStores returns the latest snapshot, which it first replaces if any store has changed.
func (v *View) evaluateStores() *evaluate.Snapshot {
	latest := &v.latest
	latest.mutex.Lock()
	defer latest.mutex.Unlock()

	listings, changed := relist(v.currentStores(), latest.listings)
	if changed {
		latest.snapshot = evaluateTimed(objectsOf(listings), latest.snapshot)
		latest.listings = listings
	}
	return latest.snapshot
}

// relist lists the stores that have changed since the earlier listings, and keeps the rest.
func relist(
	stores map[string]toolscache.Store, earlier map[string]listing,
) (listings map[string]listing, changed bool) {
	listings = make(map[string]listing, len(stores))
	for _, kind := range allKinds() {
		store, installed := stores[kind]
		if !installed {
			continue
		}
		if earlier[kind].isCurrent(store) {
			listings[kind] = earlier[kind]
			continue
		}
		listings[kind] = newListing(store)
		changed = true
	}
	lostKind := len(listings) < len(earlier)
	return listings, changed || lostKind
}

// newListing reads the version before the objects. The other order could lose a change:
//  1. The objects are read.
//  2. An event changes the store and its version.
//  3. The version is read, and the old objects pass for current until the next event.
func newListing(store toolscache.Store) listing {
	version := store.LastStoreSyncResourceVersion()
	return listing{store: store, version: version, objects: store.List()}
}

// isCurrent reports whether a store still holds what was listed. A store that tells no
// version may have changed at any time.
func (l listing) isCurrent(store toolscache.Store) bool {
	return l.store == store && l.version != "" && l.version == store.LastStoreSyncResourceVersion()
}

func objectsOf(listings map[string]listing) evaluate.Objects {
	var objects evaluate.Objects
	for _, kind := range allKinds() {
		listed, installed := listings[kind]
		if !installed {
			objects.Missing = append(objects.Missing, kind)
		}
		for _, object := range listed.objects {
			objects.Add(object.(metav1.Object))
		}
	}
	return objects
}
