// Package view is the controllers' shared, read-only picture of the cluster. It evaluates
// the cached objects once per change, however many controllers ask.
//
// It reads the manager's cache and the API server, and writes nothing.
package view

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs;machineconfigpools,verbs=list;watch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=get

// maxVerified is how many rendered configs a view remembers having verified.
const maxVerified = 4096

// View reads the objects of this API.
type View struct {
	cached client.Client
	live   client.Reader

	// permanent holds the stores of the required kinds and of nodes, by kind.
	permanent map[string]toolscache.Store
	optional  []*optionalKind

	latest   latestSnapshot
	takeover takeover

	// verified holds the UIDs of the rendered configs that are known to match their names.
	verified *lru.Cache
}

// New returns a view of a manager's cache. The manager must have been built with NewClient,
// and its cache with Trim and stores.NewInformer.
func New(ctx context.Context, mgr manager.Manager, stores *Stores) (*View, error) {
	v := &View{
		cached:    mgr.GetClient(),
		live:      mgr.GetAPIReader(),
		permanent: map[string]toolscache.Store{},
		takeover:  takeover{caughtUp: map[string]bool{}, goals: map[string]*liveList{}},
		verified:  lru.New(maxVerified),
	}
	for _, object := range append(Inputs(), &corev1.Node{}) {
		_, store, err := stores.open(ctx, mgr.GetCache(), object)
		if err != nil {
			return nil, err
		}
		v.permanent[evaluate.IDOf(object).Kind] = store
	}
	if err := addEmptyIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return nil, err
	}
	optional, err := followOptionalKinds(mgr, stores)
	if err != nil {
		return nil, err
	}
	v.optional = optional
	return v, nil
}

// allKinds names the kinds in a snapshot, sorted.
var allKinds = sync.OnceValue(func() []string {
	return slices.Sorted(maps.Keys(evaluate.ObjectKinds()))
})

func isOptional(kind string) bool { return evaluate.ObjectKinds()[kind].Optional }

// Required names the kinds without which there is no snapshot.
func Required() []string {
	return slices.DeleteFunc(slices.Clone(allKinds()), isOptional)
}

// Inputs returns an empty object of each required kind.
func Inputs() []client.Object {
	var inputs []client.Object
	for _, kind := range Required() {
		inputs = append(inputs, newObject(kind))
	}
	return inputs
}

func newObject(kind string) client.Object {
	return evaluate.ObjectKinds()[kind].New().(client.Object)
}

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

// currentStores returns, by kind, the store of nodes and of each kind whose CRD is installed.
func (v *View) currentStores() map[string]toolscache.Store {
	stores := maps.Clone(v.permanent)
	for _, kind := range v.optional {
		if served := kind.served.Load(); served != nil {
			stores[kind.name] = served.store
		}
	}
	return stores
}
