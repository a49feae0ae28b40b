// Package view is the controllers' shared, read-only picture of the cluster. It
// evaluates the cached objects once per change, however many controllers ask.
package view

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs;machineconfigpools;kubeletconfigs;containerruntimeconfigs,verbs=list;watch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=get

// View reads the objects of this API.
type View struct {
	cached   client.Client
	live     client.Reader
	stores   map[string]toolscache.Store // of the required kinds and of nodes
	optional []*optionalKind

	mutex    sync.Mutex
	snapshot *evaluate.Snapshot
	// listed holds the objects of snapshot, by kind.
	listed map[string]listing

	// takingOver guards caughtUp, the kinds whose caches are known to have reached the leader's
	// start, and the censuses that the others have yet to reach.
	takingOver sync.Mutex
	caughtUp   map[string]bool
	censuses   map[string]*census

	// genuine holds the UIDs of rendered configs that match their names.
	genuine *lru.Cache
}

// listing is what a store held at one version, or later.
type listing struct {
	store   toolscache.Store
	version string
	objects []any
}

// New returns a view of a manager's cache, which lasts as long as ctx.
func New(ctx context.Context, mgr manager.Manager) (*View, error) {
	v := &View{
		cached: mgr.GetClient(), live: mgr.GetAPIReader(), stores: map[string]toolscache.Store{},
		caughtUp: map[string]bool{}, censuses: map[string]*census{}, genuine: lru.New(4096),
	}
	for _, input := range append(Inputs(), &corev1.Node{}) {
		informer, err := mgr.GetCache().GetInformer(ctx, input)
		if err != nil {
			return nil, err
		}
		v.stores[evaluate.IDOf(input).Kind] = storeOf(informer)
	}
	for _, name := range kinds() {
		if evaluate.ObjectKinds()[name].Optional {
			kind, err := followOptional(ctx, mgr, name)
			if err != nil {
				return nil, err
			}
			v.optional = append(v.optional, kind)
		}
	}
	return v, nil
}

// storeOf reaches behind the cache's List, which copies each object. The store's own keep
// their address until they change, and that is how a snapshot knows what it can take over.
func storeOf(informer cache.Informer) toolscache.Store {
	return informer.(toolscache.SharedIndexInformer).GetStore()
}

var kinds = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(evaluate.ObjectKinds())) })

// Required names the kinds without which there is no snapshot.
func Required() []string {
	return slices.DeleteFunc(slices.Clone(kinds()), func(name string) bool { return evaluate.ObjectKinds()[name].Optional })
}

// Inputs returns an empty object of each required kind.
func Inputs() []client.Object {
	var inputs []client.Object
	for _, name := range Required() {
		inputs = append(inputs, newInput(name))
	}
	return inputs
}

func newInput(kind string) client.Object { return evaluate.ObjectKinds()[kind].New().(client.Object) }

// WatchInputs makes a controller react to every change of the snapshot.
func (v *View) WatchInputs(controller *builder.Builder, react handler.EventHandler) *builder.Builder {
	for _, input := range Inputs() {
		controller = controller.Watches(input, react)
	}
	for _, kind := range v.optional {
		controller = controller.WatchesRawSource(kind.source(react))
	}
	return controller
}

// Snapshot evaluates the cached objects, once they include this process's own writes
// and those of the leaders before it.
func (v *View) Snapshot(ctx context.Context) (*evaluate.Snapshot, error) {
	if err := v.takeOver(ctx); err != nil {
		return nil, err
	}
	for _, kind := range Required() {
		list, err := v.cached.Scheme().New(mcv1.GroupVersion.WithKind(kind + "List"))
		if err == nil {
			// These kinds have no namespace, so this list does nothing but wait for our writes.
			err = v.cached.List(ctx, list.(client.ObjectList), client.InNamespace("none"))
		}
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", kind, err)
		}
	}
	return v.CachedSnapshot(ctx)
}

// CachedSnapshot evaluates the cached objects as they are, for a caller that writes nothing from the answer.
func (v *View) CachedSnapshot(ctx context.Context) (*evaluate.Snapshot, error) {
	stores, err := v.served(ctx)
	if err != nil {
		return nil, err
	}
	// No store is read before all the waiting is over, or the first would be that much
	// older than the last. The lock keeps any snapshot from being older than the one before.
	v.mutex.Lock()
	defer v.mutex.Unlock()
	listed, changed := v.list(stores)
	if !changed {
		return v.snapshot, nil
	}
	var objects evaluate.Objects
	for _, kind := range kinds() {
		if stores[kind] == nil {
			objects.Missing = append(objects.Missing, kind)
		}
		for _, object := range listed[kind].objects {
			objects.Add(object.(metav1.Object))
		}
	}
	v.snapshot, v.listed = evaluateTimed(objects, v.snapshot), listed
	return v.snapshot, nil
}

// served returns the store of each kind whose CRD is there, and that of nodes.
func (v *View) served(ctx context.Context) (map[string]toolscache.Store, error) {
	stores := maps.Clone(v.stores)
	for _, kind := range v.optional {
		store, err := kind.store(ctx)
		if err != nil {
			return nil, err
		}
		if store != nil {
			stores[kind.name] = store
		}
	}
	return stores, nil
}

func (v *View) list(stores map[string]toolscache.Store) (listed map[string]listing, changed bool) {
	listed = make(map[string]listing, len(stores))
	for _, kind := range kinds() {
		store := stores[kind]
		if store == nil {
			continue
		}
		// The version comes first, so the objects are never older than it says.
		last, version := v.listed[kind], store.LastStoreSyncResourceVersion()
		if listed[kind] = last; last.store != store || last.version != version || version == "" {
			listed[kind], changed = listing{store, version, store.List()}, true
		}
	}
	return listed, changed || len(listed) != len(v.listed)
}
