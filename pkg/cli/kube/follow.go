package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/report/status"
)

const (
	// gatherDelay is how long the events of one change get to arrive on their several watches.
	gatherDelay = 100 * time.Millisecond
	// recheckInterval catches what time alone changes, such as a window that opens.
	recheckInterval = 2 * time.Second
)

// ErrStop ends Follow with no error.
var ErrStop = errors.New("stop following")

// follower keeps a copy of a cluster up to date.
type follower struct {
	client    *Client
	informers []cache.SharedInformer
	changed   chan struct{}
	failures  chan error
}

// Follow calls visit with the cluster, and again whenever the cluster changes, until visit
// fails or the context ends. Follow outlasts a restart of the API server, as when a rollout
// reboots the control plane. What visit gets may lag, and one kind may lag another.
func (c *Client) Follow(ctx context.Context, visit func(status.Cluster) error) error {
	// The informers log nothing: their failures go to Warn.
	ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
	defer stop()
	f := &follower{client: c, changed: make(chan struct{}, 1), failures: make(chan error, 1)}
	for _, source := range c.sources(WithNodes) {
		informer, err := f.newInformer(source)
		if err != nil {
			return err
		}
		f.informers = append(f.informers, informer)
		go informer.RunWithContext(ctx)
	}
	for {
		err := f.awaitChange(ctx)
		if err == nil {
			err = f.visitIfSynced(ctx, visit)
		}
		switch {
		case errors.Is(err, ErrStop):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case isTransient(err):
			c.Warn(fmt.Errorf("%w; trying again", Explain(err)))
		case err != nil:
			return err
		}
	}
}

// awaitChange returns when it is time for another look, or with a failure of an informer.
func (f *follower) awaitChange(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-f.failures:
		return err
	case <-f.changed:
		time.Sleep(gatherDelay)
		return nil
	case <-time.After(recheckInterval):
		return nil
	}
}

func (f *follower) visitIfSynced(ctx context.Context, visit func(status.Cluster) error) error {
	var items []any
	for _, informer := range f.informers {
		if !informer.HasSynced() {
			return nil
		}
		items = append(items, informer.GetStore().List()...)
	}
	cluster, err := f.client.assemble(ctx, items)
	if err != nil {
		return err
	}
	return visit(cluster)
}

func (f *follower) newInformer(s source) (cache.SharedInformer, error) {
	requests := &listWatcher{follower: f, source: s}
	listWatch := &cache.ListWatch{ListWithContextFunc: requests.list, WatchFuncWithContext: requests.watch}
	informer := cache.NewSharedInformer(withoutStreaming{listWatch}, nil, 0)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { f.noteChange() },
		UpdateFunc: func(_, _ any) { f.noteChange() },
		DeleteFunc: func(any) { f.noteChange() },
	})
	return informer, errors.Join(
		err,
		informer.SetTransform(func(item any) (any, error) { return trimIfNode(item), nil }),
		informer.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {}),
	)
}

func (f *follower) noteChange() { sendIfRoom(f.changed, struct{}{}) }

func sendIfRoom[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}

// listWatcher sends one informer's requests, and tells the follower of their failures.
type listWatcher struct {
	follower   *follower
	source     source
	hasWatched bool
}

func (w *listWatcher) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list, err := w.follower.client.listSource(ctx, w.source)
	if err != nil {
		w.reportFailure(err)
		return nil, err
	}
	return list, nil
}

func (w *listWatcher) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	defer w.follower.noteChange()
	list, err := w.follower.client.emptyList(w.source)
	if err != nil {
		return nil, err
	}
	options.LabelSelector = w.source.selector
	watcher, err := w.follower.client.Watch(ctx, list, &client.ListOptions{Raw: &options})
	if err != nil {
		w.reportFailure(err)
		return nil, err
	}
	w.hasWatched = true
	return watcher, nil
}

// reportFailure passes on a refusal only until a watch has worked. Afterwards a refusal
// comes from an API server that is starting, and that will soon allow the request again.
func (w *listWatcher) reportFailure(err error) {
	if isTransient(err) || !w.hasWatched {
		sendIfRoom(w.follower.failures, err)
	}
}

// withoutStreaming turns off streaming lists, whose fallback would look like a failure.
type withoutStreaming struct{ *cache.ListWatch }

func (withoutStreaming) IsWatchListSemanticsUnSupported() bool { return true }
