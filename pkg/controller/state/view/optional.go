package view

import (
	"context"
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

// +kubebuilder:rbac:groups=config.openshift.io,resources=imagedigestmirrorsets;imagetagmirrorsets,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// firstList bounds the wait for a kind whose CRD is there. Past it the kind counts
// as missing until a later try succeeds, so that the other kinds are served.
const firstList = 20 * time.Second

// optionalKind follows a kind whose CRD may come and go. The manager's cache cannot:
// its informers must all start, and last for good.
type optionalKind struct {
	name string
	mgr  manager.Manager
	// life is the context that the informers run in.
	life context.Context

	// served is nil while the kind is missing. known is closed once that means something.
	served    atomic.Pointer[servedKind]
	known     chan struct{}
	markKnown func()

	mutex     sync.Mutex
	listeners []func()
}

type servedKind struct {
	store toolscache.Store
	crd   types.UID
	stop  context.CancelFunc
}

func followOptional(life context.Context, mgr manager.Manager, name string) (*optionalKind, error) {
	k := &optionalKind{name: name, mgr: mgr, life: life, known: make(chan struct{})}
	k.markKnown = sync.OnceFunc(func() { close(k.known) })
	return k, pass.Controller(mgr, "follow-"+name, 1, pass.OnEveryReplica).
		WatchesMetadata(crdOf(name), pass.Enqueue(name)).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) // there may be no CRD to cause an event
			return nil
		})).
		Complete(pass.Reconciler(k.sync))
}

func (k *optionalKind) sync(ctx context.Context, _ string) (time.Duration, error) {
	crd := crdOf(k.name)
	err := k.mgr.GetCache().Get(ctx, client.ObjectKeyFromObject(crd), crd)
	if client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	defer k.markKnown()
	installed := err == nil && crd.DeletionTimestamp == nil
	if served := k.served.Load(); served != nil {
		if installed && served.crd == crd.UID {
			return 0, nil
		}
		k.served.Store(nil)
		served.stop()
		k.notify()
		klog.FromContext(ctx).Info("A CRD is gone, so what its objects gave stays as it is", "crd", crd.Name)
	}
	if !installed {
		return 0, nil
	}
	return 0, k.start(ctx, crd)
}

func (k *optionalKind) start(ctx context.Context, crd *metav1.PartialObjectMetadata) error {
	objects, err := cache.New(k.mgr.GetConfig(), cache.Options{
		HTTPClient: k.mgr.GetHTTPClient(), Scheme: k.mgr.GetScheme(), Mapper: k.mgr.GetRESTMapper(), DefaultTransform: Trim, NewInformer: NewInformer,
	})
	if err != nil {
		return err
	}
	informer, err := objects.GetInformer(ctx, newInput(k.name))
	if err != nil {
		// Not wrapped: a CRD takes a moment to be served, which is a race like any other.
		return fmt.Errorf("%w: %s", pass.ErrStale, err.Error())
	}
	changed := func(any) { k.notify() }
	if _, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(any, any) { k.notify() },
	}); err != nil {
		return err
	}
	life, stop := context.WithCancel(k.life)
	go func() { _ = objects.Start(life) }() // it fails only if started twice
	bounded, cancel := context.WithTimeout(ctx, firstList)
	defer cancel()
	if !objects.WaitForCacheSync(bounded) {
		stop()
		return fmt.Errorf("cannot list %s; check the controller's role", crd.Name)
	}
	k.served.Store(&servedKind{store: storeOf(informer), crd: crd.UID, stop: stop})
	k.notify()
	return nil
}

// store returns nil if the kind is missing.
func (k *optionalKind) store(ctx context.Context) (toolscache.Store, error) {
	select {
	case <-k.known:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if served := k.served.Load(); served != nil {
		return served.store, nil
	}
	return nil, nil
}

func (k *optionalKind) notify() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, listener := range k.listeners {
		listener()
	}
}

// source tells of every change of the kind's objects, and of its coming and going.
func (k *optionalKind) source(react handler.EventHandler) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		listener := func() { react.Generic(ctx, event.GenericEvent{Object: newInput(k.name)}, queue) }
		k.mutex.Lock()
		defer k.mutex.Unlock()
		k.listeners = append(k.listeners, listener)
		listener()
		return nil
	})
}
