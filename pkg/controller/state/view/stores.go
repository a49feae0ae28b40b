package view

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Snapshots are read from the informers' stores, since neither of controller-runtime's ways
// to read its cache will do.
//
// List copies every object, if only shallowly with UnsafeDisableDeepCopy, and does not tell
// whether anything has changed. A snapshot reuses the work on an object whose address is
// unchanged, and must cost little while nothing changes.
//
// An event handler gets the store's own objects, but each handler runs at its own pace:
//  1. An event enters the store.
//  2. A controller's handler starts a pass, and the client's handler ends the wait for own writes.
//  3. The pass reads the copy kept by the view's handler, which has yet to get the event.
//  4. The pass acts on the old object, and no event is left to start another pass.
//
// A store changes before any handler is called. stores_test.go checks that, and all else that
// this file assumes of the libraries.

// Stores builds a cache's informers and keeps their stores. The zero value is ready for use.
type Stores struct {
	// byType maps the reflect.Type of an object to the store of its newest informer.
	byType sync.Map
}

// NewInformer is for cache.Options.NewInformer.
func (s *Stores) NewInformer(
	source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	informer := toolscache.NewSharedIndexInformer(trimmedByPage(source), object, resync, indexers)
	s.byType.Store(reflect.TypeOf(object), informer.GetStore())
	return informer
}

// open returns a cache's informer for an object's kind, and the informer's store, which may
// still be filling.
func (s *Stores) open(
	ctx context.Context, informers cache.Informers, object client.Object,
) (cache.Informer, toolscache.Store, error) {
	informer, err := informers.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, nil, err
	}
	store, built := s.byType.Load(reflect.TypeOf(object))
	if !built {
		return nil, nil, fmt.Errorf("the informer for %T was not built by Stores.NewInformer", object)
	}
	return informer, store.(toolscache.Store), nil
}

// remove stops a cache's informer for an object's kind, and lets go of the informer's store.
func (s *Stores) remove(ctx context.Context, informers cache.Informers, object client.Object) error {
	s.byType.Delete(reflect.TypeOf(object))
	return informers.RemoveInformer(ctx, object)
}

// emptyIndex names a field index in which no object has an entry.
const emptyIndex = "empty"

// addEmptyIndexes prepares a cache for waitForOwnWrites.
func addEmptyIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	noEntry := func(client.Object) []string { return nil }
	for _, input := range Inputs() {
		if err := indexer.IndexField(ctx, input, emptyIndex, noEntry); err != nil {
			return err
		}
	}
	return nil
}

// waitForOwnWrites returns once the stores of the required kinds show a client's writes. The
// client offers that wait only as part of a read, and a list of an empty index costs nothing else.
func waitForOwnWrites(ctx context.Context, cached client.Client) error {
	for _, kind := range Required() {
		list, err := cached.Scheme().New(mcv1.GroupVersion.WithKind(kind + "List"))
		if err != nil {
			return fmt.Errorf("list %s: %w", kind, err)
		}
		if err := cached.List(ctx, list.(client.ObjectList), client.MatchingFields{emptyIndex: ""}); err != nil {
			return fmt.Errorf("list %s: %w", kind, err)
		}
	}
	return nil
}
