package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// store makes sure that a pool's rendered config exists, is genuine and is protected.
func (c *controller) store(ctx context.Context, pool *evaluate.Pool) error {
	existing := pool.StoredConfig(pool.Name)
	if existing == nil {
		created := pool.Rendered()
		protect(created, pool.Object)
		if err := c.client.Create(ctx, created); err != nil {
			return fmt.Errorf("create %s: %w", pool.Name, err)
		}
		c.view.MarkVerified(created)
		return nil
	}
	err := c.view.Verify(ctx, existing)
	if errors.Is(err, rendered.ErrForged) {
		return c.discard(ctx, existing)
	}
	if err != nil {
		return err
	}
	return c.keep(ctx, pool.Object, existing)
}

// keep protects a config that is about to be a target. If the pruner is deleting the config
// just now, either the patch here or the pruner's delete fails.
func (c *controller) keep(ctx context.Context, pool *mcv1.MachineConfigPool, existing *mcv1.MachineConfig) error {
	if existing == nil {
		return pass.ErrStale
	}
	next := existing.DeepCopy()
	protect(next, pool)
	if next.DeletionTimestamp != nil && pool.LastTarget() != next.Name {
		// The config was deleted, and only its finalizer keeps it. Without a write here:
		//  1. The pruner finds the config unused, and starts to remove the finalizer.
		//  2. This controller makes the config the pool's target.
		//  3. The pruner's patch arrives, and the API server deletes the target.
		// The annotation changes the resourceVersion, so the patch in step 3 fails.
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.ReclaimedAnnotation, pool.ResourceVersion)
	}
	return c.patch(ctx, existing, next)
}

func protect(config *mcv1.MachineConfig, pool *mcv1.MachineConfigPool) {
	config.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: mcv1.GroupVersion.String(),
		Kind:       mcv1.KindMachineConfigPool,
		Name:       pool.Name,
		UID:        pool.UID,
		Controller: ptr.To(true),
	}}
	if config.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(config, mcv1.InUseFinalizer)
	}
}

// discard removes an object that holds a rendered config's name with other
// contents, so that the next pass can store the real one.
func (c *controller) discard(ctx context.Context, forged *mcv1.MachineConfig) error {
	next := forged.DeepCopy()
	next.Finalizers = nil
	if err := c.patch(ctx, forged, next); err != nil {
		return err
	}
	if err := c.client.Delete(ctx, next, client.Preconditions{UID: &forged.UID}); err != nil {
		return fmt.Errorf("delete %s: %w", forged.Name, err)
	}
	return pass.ErrStale
}

func (c *controller) patch(ctx context.Context, old, next *mcv1.MachineConfig) error {
	if reflect.DeepEqual(old.ObjectMeta, next.ObjectMeta) {
		return nil
	}
	if err := c.client.Patch(ctx, next, pass.From(old)); err != nil {
		return fmt.Errorf("patch %s: %w", old.Name, err)
	}
	return nil
}
