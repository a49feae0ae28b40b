package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/report/status"
)

const (
	// gather is how long the events of one change get to arrive on their several watches.
	gather = 100 * time.Millisecond
	// tick catches what time alone changes, such as a window that opens.
	tick = 2 * time.Second
)

// ErrStop ends Follow with no error.
var ErrStop = errors.New("stop following")

// Follow shows the cluster to look, and again whenever it changes, until look fails
// or the context ends. It outlasts a restart of the API server, as when a rollout
// reboots the control plane. What it shows may lag, and one kind may lag another.
func (c *Client) Follow(ctx context.Context, look func(status.Cluster) error) error {
	ctx, stop := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{})) // failures go to Warn instead
	defer stop(nil)
	changed, failures := make(chan struct{}, 1), make(chan error, 1)
	var informers []cache.SharedInformer
	for _, source := range c.sources(WithNodes) {
		informer, err := source.informer(changed, failures)
		if err != nil {
			return err
		}
		informers = append(informers, informer)
		go informer.RunWithContext(ctx)
	}
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err = <-failures:
		case <-changed:
			time.Sleep(gather)
		case <-time.After(tick):
		}
		if err == nil {
			err = c.show(ctx, informers, look)
		}
		switch {
		case errors.Is(err, ErrStop):
			return nil
		case ctx.Err() != nil:
		case isPassing(err):
			c.Warn(fmt.Errorf("%w; trying again", Explain(err)))
		case err != nil:
			return err
		}
	}
}

func (c *Client) show(ctx context.Context, informers []cache.SharedInformer, look func(status.Cluster) error) error {
	var items []any
	for _, informer := range informers {
		if !informer.HasSynced() {
			return nil
		}
		items = append(items, informer.GetStore().List()...)
	}
	cluster, err := c.assemble(ctx, items)
	if err != nil {
		return err
	}
	return look(cluster)
}

// isPassing finds the failures of a cluster that is down, starting or busy.
func isPassing(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, new(*url.Error)) || errors.As(err, &status) && (status.Status().Code >= 500 || apierrors.IsTooManyRequests(err))
}

func offer[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}

func (s source) informer(changed chan<- struct{}, failures chan<- error) (cache.SharedInformer, error) {
	reached := false
	report := func(err error) {
		// An API server that is starting refuses what it will soon allow.
		if isPassing(err) || !reached && err != nil {
			offer(failures, err)
		}
	}
	informer := cache.NewSharedInformer(listFirst{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := s.list(ctx, metav1.ListOptions{LabelSelector: s.selector})
			report(err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = s.selector
			watcher, err := s.watch(ctx, options)
			report(err)
			reached = reached || err == nil
			offer(changed, struct{}{})
			return watcher, err
		},
	}}, nil, 0)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { offer(changed, struct{}{}) },
		UpdateFunc: func(_, _ any) { offer(changed, struct{}{}) },
		DeleteFunc: func(any) { offer(changed, struct{}{}) },
	})
	return informer, errors.Join(err, informer.SetTransform(func(item any) (any, error) { return trim(item), nil }),
		informer.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {}))
}

// listFirst turns off streaming lists, whose fallback would look like a failure.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }
