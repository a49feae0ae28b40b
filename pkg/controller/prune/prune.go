// Package prune protects the rendered configs in use, and deletes those that are
// neither in use nor in a pool's history.
//
// It reads the whole API and the nodes. It adds and removes the in-use finalizer of
// rendered MachineConfigs, and deletes them.
package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=patch;delete
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigpools,verbs=get
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list

const job = "rendered"

type controller struct {
	client client.Client
	fleet  *fleet.Tracker
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	c := &controller{client: mgr.GetClient(), fleet: tracker}
	named := pass.Controller(mgr, "prune", 1).WatchesRawSource(tracker.OnConfigs(job))
	return tracker.View.WatchInputs(named, pass.Enqueue(job)).Complete(pass.Reconciler(c.sync))
}

// family is the rendered configs that bear one pool's name.
type family struct {
	// pool is nil if the pool is gone or going.
	pool    *evaluate.Pool
	configs []*mcv1.MachineConfig
	// namedByNodes asks the API server, once in a pass, which configs the nodes name.
	namedByNodes func() (sets.Set[string], error)
}

func (c *controller) sync(ctx context.Context, _ string) (time.Duration, error) {
	var snapshot *evaluate.Snapshot
	var used sets.Set[string]
	err := c.fleet.Read(ctx, func(current *evaluate.Snapshot, f *rollout.Fleet) {
		snapshot = current
		used = f.InUse()
	})
	if err != nil {
		return 0, err
	}
	named := sync.OnceValues(func() (sets.Set[string], error) { return c.namedByNodes(ctx) })
	var families []family
	for pool, configs := range snapshot.Stored {
		families = append(families, family{pool: snapshot.Pool(pool), configs: configs, namedByNodes: named})
	}
	return 0, pass.Each(families, func(f family) error { return c.syncFamily(ctx, f, used) })
}

// syncFamily takes two passes to delete a config, because a revert can return to it at any time:
//
//  1. One pass finds the config unused, and removes its finalizer.
//  2. A later pass finds it still unused, and deletes it unless it has changed.
//
// A revert before step 2 is in that pass's snapshot. After a later one, the render
// controller sees the finalizer gone and puts it back, and so the delete fails.
func (c *controller) syncFamily(ctx context.Context, f family, used sets.Set[string]) error {
	render := ""
	if f.pool != nil {
		target, err := c.fleet.View.Target(ctx, f.pool)
		if err != nil || target.Moving {
			return err
		}
		render = f.pool.Name // kept even under a pin, or the render controller would store it again
	}
	var errs []error
	var unused []*mcv1.MachineConfig
	for _, config := range f.configs {
		inUse := used.Has(config.Name) || config.Name == render
		errs = append(errs, c.setFinalizer(ctx, f, config, inUse))
		if !inUse {
			unused = append(unused, config)
		}
	}
	// The configs of a deleted pool are left to the garbage collector, which knows
	// whether the admin asked to orphan them.
	if f.pool != nil {
		expired := slices.DeleteFunc(rollout.Expired(f.pool.Object, unused), func(config *mcv1.MachineConfig) bool {
			return controllerutil.ContainsFinalizer(config, mcv1.InUseFinalizer)
		})
		errs = append(errs, c.remove(ctx, f, expired))
	}
	return errors.Join(errs...)
}

// setFinalizer gives the in-use finalizer to a config that is in use, and takes it from any other.
func (c *controller) setFinalizer(ctx context.Context, f family, config *mcv1.MachineConfig, inUse bool) error {
	if inUse == controllerutil.ContainsFinalizer(config, mcv1.InUseFinalizer) {
		return nil
	}
	if inUse && config.DeletionTimestamp != nil {
		return nil // the API server refuses a new finalizer on an object that is being deleted
	}
	next := config.DeepCopy()
	if inUse {
		controllerutil.AddFinalizer(next, mcv1.InUseFinalizer)
	} else {
		controllerutil.RemoveFinalizer(next, mcv1.InUseFinalizer)
		if config.DeletionTimestamp != nil { // so this write deletes it
			if err := f.confirmUnused(config); err != nil {
				return err
			}
		}
	}
	if err := c.client.Patch(ctx, next, pass.From(config)); err != nil {
		return fmt.Errorf("patch the finalizers of %s: %w", config.Name, err)
	}
	return nil
}

func (c *controller) remove(ctx context.Context, f family, expired []*mcv1.MachineConfig) error {
	if len(expired) == 0 {
		return nil
	}
	if err := f.confirmUnused(expired...); err != nil {
		return err
	}
	// Nothing could render a deleted config again, so look for a pin that the cache lacks.
	if err := c.fleet.View.ConfirmSpec(ctx, f.pool.Object); err != nil {
		return err
	}
	for _, config := range expired {
		unchanged := client.Preconditions{UID: &config.UID, ResourceVersion: &config.ResourceVersion}
		if err := c.client.Delete(ctx, config.DeepCopy(), unchanged); err != nil {
			return fmt.Errorf("delete %s: %w", config.Name, err)
		}
		klog.FromContext(ctx).V(1).Info("Pruned a rendered config", "name", config.Name)
	}
	return nil
}

// confirmUnused fails if a node names one of the configs, since a new leader's cache may not
// show what the last leader handed out. That costs a list of the nodes about once per rollout.
func (f family) confirmUnused(configs ...*mcv1.MachineConfig) error {
	for _, config := range rollout.History(configs) {
		named, err := f.namedByNodes()
		if err != nil {
			return err
		}
		if named.Has(config.Name) {
			return pass.ErrStale
		}
	}
	return nil
}

func (c *controller) namedByNodes(ctx context.Context) (sets.Set[string], error) {
	named := sets.New[string]()
	_, err := c.fleet.View.EachLive(ctx, view.KindNode, func(node metav1.Object) {
		annotations := node.GetAnnotations()
		named.Insert(annotations[mcv1.CurrentConfigAnnotation], annotations[mcv1.DesiredConfigAnnotation])
	})
	return named, err
}
