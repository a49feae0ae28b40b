// Package render stores each pool's rendered config and makes it the pool's target.
//
// It reads the whole API. It creates rendered MachineConfigs, and writes each
// pool's spec.configuration and the target annotation.
// It holds a pool that loses layers with their CRD.
package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigpools,verbs=patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=create;patch;delete

type controller struct {
	client client.Client
	view   *view.View
	events pass.Events

	unchanged pass.SkipUnchanged[*evaluate.Pool]
	metrics   collector
}

// Setup adds the controller to a manager. One pass covers all pools, so events that
// arrive during a pass cost one more pass, however many they are.
func Setup(mgr manager.Manager, v *view.View) error {
	c := &controller{client: mgr.GetClient(), view: v, events: pass.NewEvents(mgr, "Render")}
	if err := metrics.Registry.Register(&c.metrics); err != nil {
		return err
	}
	named := pass.Controller(mgr, "render", 1)
	return v.WatchInputs(named, pass.Enqueue("pools")).Complete(pass.Reconciler(c.sync))
}

func (c *controller) sync(ctx context.Context, _ string) (time.Duration, error) {
	snapshot, err := c.view.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	c.metrics.snapshot.Store(snapshot)
	confirm := c.newConfirmations(ctx, snapshot)
	return 0, c.unchanged.Each(snapshot.Pools, func(pool *evaluate.Pool) (bool, error) {
		// A rendered config that this pass creates could be deleted before any snapshot shows
		// it. The pool would then look unchanged, so it is not skipped until one does.
		stored := pool.Name == "" || pool.StoredConfig(pool.Name) != nil
		return stored, c.events.Failed(ctx, pool.Object, "RenderFailed", c.syncPool(ctx, pool, confirm))
	})
}

func (c *controller) syncPool(ctx context.Context, pool *evaluate.Pool, confirm *confirmations) error {
	target, err := c.view.Target(ctx, pool)
	if err != nil {
		return err
	}
	switch {
	case target.Next == "": // keep the last good target, and undo what an admin applied
		return c.publish(ctx, pool.Object, target.Configuration)
	case target.Next != pool.Name: // pinned
		if err := c.keep(ctx, pool.Object, pool.StoredConfig(target.Next)); err != nil {
			return err
		}
		pinned := mcv1.Configuration{ObjectReference: corev1.ObjectReference{Name: target.Next}}
		return c.publish(ctx, pool.Object, pinned)
	}
	next := pool.Configuration()
	if err := confirm.droppedLayers(target.Configuration, next); err != nil {
		keeping := c.publish(ctx, pool.Object, target.Configuration)
		holding := c.holdOnRemoval(ctx, pool.Object, err)
		return errors.Join(err, keeping, holding)
	}
	if err := c.store(ctx, pool); err != nil {
		return err
	}
	return c.publish(ctx, pool.Object, next)
}

func (c *controller) publish(ctx context.Context, pool *mcv1.MachineConfigPool, target mcv1.Configuration) error {
	if reflect.DeepEqual(pool.Spec.Configuration, target) && pool.LastTarget() == target.Name {
		return nil
	}
	next := pool.DeepCopy()
	next.SetTarget(target)
	if err := c.client.Patch(ctx, next, pass.From(pool)); err != nil {
		return fmt.Errorf("set the target of pool %s: %w", pool.Name, err)
	}
	klog.FromContext(ctx).Info("Set the target", "pool", pool.Name, "target", target.Name, "layers", len(target.Source))
	return nil
}
