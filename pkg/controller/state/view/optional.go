package view

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// firstListTimeout bounds the wait for the objects of a kind whose CRD is installed. After
// that the kind counts as missing until a later try succeeds, so that the other kinds are served.
const firstListTimeout = 20 * time.Second

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// optionalCache holds the informers of the kinds whose CRDs may come and go. In the manager's
// cache, such an informer could stop the process:
//  1. The informer is added but cannot list, for want of a right or because the CRD has gone.
//  2. This replica is elected. Its controllers wait for every informer then in the manager's cache.
//  3. The informer never fills, removed or not. The controllers give up, and the manager exits.
type optionalCache struct{ cache.Cache }

// NeedLeaderElection implements manager.LeaderElectionRunnable. A standby keeps its caches full.
func (optionalCache) NeedLeaderElection() bool { return false }

// optionalKind keeps an informer for one kind for as long as the kind's CRD is installed.
type optionalKind struct {
	name      string
	crds      client.Reader
	informers cache.Informers
	stores    *Stores

	// served is nil while the kind is missing, and until checked is closed.
	served atomic.Pointer[servedKind]
	// checked is closed once the CRD has been looked up, and its objects listed if possible.
	checked     chan struct{}
	markChecked func()

	mutex     sync.Mutex // guards listeners
	listeners []func()
}

// servedKind is the filled store of one installation of a CRD.
type servedKind struct {
	store toolscache.Store
	crd   types.UID
}

// followOptionalKinds adds to a manager the optional kinds' cache, and a controller for each kind.
func followOptionalKinds(mgr manager.Manager, stores *Stores) ([]*optionalKind, error) {
	informers, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient:       mgr.GetHTTPClient(),
		Scheme:           mgr.GetScheme(),
		Mapper:           mgr.GetRESTMapper(),
		DefaultTransform: Trim,
		NewInformer:      stores.NewInformer,
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.Add(optionalCache{informers}); err != nil {
		return nil, err
	}
	var kinds []*optionalKind
	for _, name := range allKinds() {
		if !isOptional(name) {
			continue
		}
		checked := make(chan struct{})
		kind := &optionalKind{
			name:        name,
			crds:        mgr.GetCache(),
			informers:   informers,
			stores:      stores,
			checked:     checked,
			markChecked: sync.OnceFunc(func() { close(checked) }),
		}
		if err := kind.addController(mgr); err != nil {
			return nil, err
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// waitForOptionalKinds returns once each optional kind is known to be served or missing.
func (v *View) waitForOptionalKinds(ctx context.Context) error {
	for _, kind := range v.optional {
		select {
		case <-kind.checked:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (k *optionalKind) addController(mgr manager.Manager) error {
	// There may be no CRD whose event would start the first pass.
	firstPass := source.Func(func(_ context.Context, queue requestQueue) error {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: k.name}})
		return nil
	})
	return pass.Controller(mgr, "follow-"+k.name, 1, pass.OnEveryReplica).
		WatchesMetadata(crdOf(k.name), pass.Enqueue(k.name)).
		WatchesRawSource(firstPass).
		Complete(pass.Reconciler(k.sync))
}

// sync starts, stops or replaces the kind's informer to match the CRD.
func (k *optionalKind) sync(ctx context.Context, _ string) (time.Duration, error) {
	crd := crdOf(k.name)
	err := k.crds.Get(ctx, client.ObjectKeyFromObject(crd), crd)
	if client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	defer k.markChecked()

	installed := err == nil && crd.DeletionTimestamp == nil
	if served := k.served.Load(); served != nil {
		if installed && served.crd == crd.UID {
			return 0, nil
		}
		if err := k.stop(ctx); err != nil {
			return 0, err
		}
		klog.FromContext(ctx).Info("A CRD is gone, so what its objects gave stays as it is", "crd", crd.Name)
	}
	if !installed {
		return 0, nil
	}
	return 0, k.start(ctx, crd)
}

// start serves the kind from a new informer, once the informer has listed the objects.
func (k *optionalKind) start(ctx context.Context, crd *metav1.PartialObjectMetadata) error {
	informer, store, err := k.stores.open(ctx, k.informers, newObject(k.name))
	if err != nil {
		// The API server takes a moment to serve a new CRD, which is a race like any other.
		// With err wrapped too, pass.LostRace would not take it for one.
		return fmt.Errorf("%w: %s", pass.ErrStale, err.Error())
	}
	if err := k.fill(ctx, informer, crd.Name); err != nil {
		return errors.Join(err, k.stores.remove(ctx, k.informers, newObject(k.name)))
	}
	k.served.Store(&servedKind{store: store, crd: crd.UID})
	k.notify()
	return nil
}

// fill passes an informer's events on to the listeners, and waits for the informer's first list.
func (k *optionalKind) fill(ctx context.Context, informer cache.Informer, crdName string) error {
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { k.notify() },
		UpdateFunc: func(any, any) { k.notify() },
		DeleteFunc: func(any) { k.notify() },
	})
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, firstListTimeout)
	defer cancel()
	select {
	case <-informer.HasSyncedChecker().Done():
		return nil
	case <-bounded.Done():
		return fmt.Errorf("cannot list %s; check the controller's role", crdName)
	}
}

// stop makes the kind missing.
func (k *optionalKind) stop(ctx context.Context) error {
	k.served.Store(nil)
	k.notify()
	return k.stores.remove(ctx, k.informers, newObject(k.name))
}

func (k *optionalKind) notify() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, listener := range k.listeners {
		listener()
	}
}

// source tells a controller of every change of the kind's objects, and of the CRD's coming
// and going. A source.Kind would stay with the informer that it began with.
func (k *optionalKind) source(react handler.EventHandler) source.Source {
	return source.Func(func(ctx context.Context, queue requestQueue) error {
		listener := func() { react.Generic(ctx, event.GenericEvent{Object: newObject(k.name)}, queue) }
		k.mutex.Lock()
		defer k.mutex.Unlock()
		k.listeners = append(k.listeners, listener)
		listener() // for the changes before the controller started
		return nil
	})
}
