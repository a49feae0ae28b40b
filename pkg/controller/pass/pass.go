// Package pass is what all controllers share: how a pass ends, and when the next begins.
package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// ErrStale ends a pass that found its cache to be behind the API server.
var ErrStale = errors.New("the cache is behind the API server")

// Func is one pass over the object, or the whole job, of a name. It returns how
// soon to run again with no event, or zero for never.
type Func func(ctx context.Context, name string) (again time.Duration, err error)

// Reconciler runs passes. One that lost a race is repeated at once and logs no error; only if it
// keeps losing does it slow down. No failure of one item puts off the timer of another.
func Reconciler(run Func) reconcile.Reconciler {
	races, failures := workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Microsecond, time.Second), backoff[string]()
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		again, err := run(ctx, request.Name)
		retry := func(after time.Duration) (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: min(after, cmp.Or(again, after))}, nil
		}
		switch {
		case ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded): // shutting down
			return reconcile.Result{}, nil
		case LostRace(err):
			klog.FromContext(ctx).V(2).Info("Repeating a pass that lost a race", "cause", err.Error())
			return retry(races.When(request.Name))
		case err != nil && again > 0: // a result that comes with an error is ignored
			klog.FromContext(ctx).Error(err, "Reconciler error")
			return retry(failures.When(request.Name))
		case err != nil:
			return reconcile.Result{}, err
		}
		races.Forget(request.Name)
		failures.Forget(request.Name)
		return reconcile.Result{RequeueAfter: again}, nil
	})
}

func backoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](5*time.Millisecond, 10*time.Second)
}

// LostRace reports whether err, with all errors joined in it, says only that an
// object changed under a pass.
func LostRace(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !LostRace(err) })
	}
	if wrapped := errors.Unwrap(err); wrapped != nil {
		return LostRace(wrapped)
	}
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Controller begins a controller with so many workers.
func Controller(mgr manager.Manager, name string, workers int, adjust ...func(*controller.Options)) *builder.Builder {
	logger := klog.Background().WithValues("controller", name)
	options := controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             backoff[reconcile.Request](),
		ReconciliationTimeout:   5 * time.Minute,
		LogConstructor: func(request *reconcile.Request) klog.Logger {
			if request == nil {
				return logger.V(1) // a line for each watch that starts or stops
			}
			return logger
		},
	}
	for _, change := range adjust {
		change(&options)
	}
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(options)
}

// OnEveryReplica runs a controller on a standby too.
func OnEveryReplica(options *controller.Options) { options.NeedLeaderElection = ptr.To(false) }

// Enqueue asks for the passes of the given names on every event.
func Enqueue(names ...string) handler.EventHandler {
	requests := make([]reconcile.Request, len(names))
	for i, name := range names {
		requests[i].Name = name
	}
	return handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return requests })
}

// Each runs do for all items, several at a time. One failure stops no other item.
func Each[T any](items []T, do func(T) error) error {
	const atOnce = 8
	var mutex sync.Mutex
	var errs []error
	workqueue.ParallelizeUntil(context.Background(), atOnce, len(items), func(i int) {
		err := do(items[i])
		mutex.Lock()
		defer mutex.Unlock()
		errs = append(errs, err)
	})
	return errors.Join(errs...)
}
