// Package fleet gives the controllers one shared, current rollout.Fleet, and tells
// them of the changes of nodes that matter. It reads nodes, pools, disruption
// budgets and the pods of exhausted budgets, and writes nothing.
package fleet

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch

// Tracker keeps a rollout.Fleet in step with the manager's cache.
type Tracker struct {
	Budgets

	View *view.View

	synced <-chan struct{}

	// listing orders readers, so that an older list of pools never replaces a newer.
	listing sync.Mutex

	mu        sync.Mutex
	fleet     *rollout.Fleet
	listeners []func(*rollout.NodeChange)
}

// New returns a tracker that fills once the manager starts.
func New(ctx context.Context, mgr manager.Manager, v *view.View) (*Tracker, error) {
	t := &Tracker{
		Budgets: Budgets{cached: mgr.GetClient(), live: mgr.GetAPIReader()},
		View:    v,
		fleet:   rollout.NewFleet(nil, nil),
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.Node{}, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    t.set,
		UpdateFunc: func(_, node any) { t.set(node) },
		DeleteFunc: t.remove,
	})
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	t.synced = registration.HasSyncedChecker().Done()
	return t, nil
}

func (t *Tracker) set(object any) {
	if node, ok := object.(*corev1.Node); ok {
		t.change(func() *rollout.NodeChange { return t.fleet.SetNode(node) })
	}
}

func (t *Tracker) remove(object any) {
	if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
		t.change(func() *rollout.NodeChange { return t.fleet.DeleteNode(name.Name) })
	}
}

func (t *Tracker) change(apply func() *rollout.NodeChange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change := apply(); change != nil {
		for _, listener := range t.listeners {
			listener(change)
		}
	}
}

// Read calls a function with the fleet, and with the snapshot that the fleet's pools are from.
// The function runs under a lock, so it must be quick and must not keep the fleet.
// The snapshot includes this process's own writes; the nodes may lag.
func (t *Tracker) Read(ctx context.Context, read func(*evaluate.Snapshot, *rollout.Fleet)) error {
	select {
	case <-t.synced:
	case <-ctx.Done():
		return ctx.Err()
	}
	t.listing.Lock()
	defer t.listing.Unlock()
	snapshot, err := t.View.Snapshot(ctx)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fleet.SetPools(snapshot.Objects.Pools)
	read(snapshot, t.fleet)
	return nil
}

// Source calls passFor with each change of a node, and asks for the pass of the name that
// it returns, unless that is empty. The source begins by presenting every node as new.
func (t *Tracker) Source(passFor func(*rollout.NodeChange) string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		listener := func(change *rollout.NodeChange) {
			if name := passFor(change); name != "" {
				queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
			}
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.listeners = append(t.listeners, listener)
		for node := range t.fleet.Nodes {
			listener(&rollout.NodeChange{New: node})
		}
		return nil
	})
}

// OnConfigs asks for a pass whenever the set of configs that nodes name changes.
func (t *Tracker) OnConfigs(pass string) source.Source {
	return t.Source(func(change *rollout.NodeChange) string {
		if change.Configs {
			return pass
		}
		return ""
	})
}
