// Package pass is what all controllers share. A pass is one run of a reconciler, and this
// package says how one ends and when the next begins.
//
// It reads and writes only what its caller names, through the caller's client.
package pass

import (
	"context"
	"errors"
	"slices"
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

// Reconciler runs passes. A pass that lost a race is repeated at once and logs no error, and
// slows down only if it keeps losing. A failure never puts off the time that the pass asked to
// run again, since that timer may belong to another item than the one that failed.
func Reconciler(run Func) reconcile.Reconciler {
	races := workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Microsecond, time.Second)
	failures := failureBackoff[string]()
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		again, err := run(ctx, request.Name)
		shuttingDown := errors.Is(ctx.Err(), context.Canceled)
		switch {
		case shuttingDown:
			return reconcile.Result{}, nil
		case LostRace(err):
			klog.FromContext(ctx).V(2).Info("Repeating a pass that lost a race", "cause", err.Error())
			return retry(races.When(request.Name), again), nil
		case err != nil && again > 0:
			// controller-runtime would ignore a result that came with the error.
			klog.FromContext(ctx).Error(err, "Reconciler error")
			return retry(failures.When(request.Name), again), nil
		case err != nil:
			return reconcile.Result{}, err
		}
		races.Forget(request.Name)
		failures.Forget(request.Name)
		return reconcile.Result{RequeueAfter: again}, nil
	})
}

// retry asks for a pass after the backoff, or after the timer if there is one that ends sooner.
func retry(backoff, timer time.Duration) reconcile.Result {
	if timer == 0 {
		return reconcile.Result{RequeueAfter: backoff}
	}
	return reconcile.Result{RequeueAfter: min(backoff, timer)}
}

func failureBackoff[T comparable]() workqueue.TypedRateLimiter[T] {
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
	return errors.Is(err, ErrStale) ||
		apierrors.IsConflict(err) ||
		apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err)
}

// Controller returns the builder of a controller that runs up to so many passes at a time.
func Controller(mgr manager.Manager, name string, workers int, adjust ...func(*controller.Options)) *builder.Builder {
	logger := klog.Background().WithValues("controller", name)
	options := controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             failureBackoff[reconcile.Request](),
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
	return handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return requests
	})
}
