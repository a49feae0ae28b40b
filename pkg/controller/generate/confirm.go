package generate

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// confirmNextRank checks that no suffix is in use that the cache has not shown.
func (c *controller) confirmNextRank(ctx context.Context, plan *generate.Plan) error {
	return pass.Each([]string{plan.Kind.Kind, mcv1.KindMachineConfig}, func(kind string) error {
		next := 0
		_, err := c.view.EachLive(ctx, kind, func(object metav1.Object) {
			if kind == mcv1.KindMachineConfig {
				next = max(next, plan.Kind.RankAboveName(object.GetName()))
			} else {
				next = max(next, plan.Kind.RankAbove(object))
			}
		})
		if next > plan.NextRank {
			return pass.ErrStale
		}
		return err
	})
}

// removeLeftover deletes an object once it is certain that its CR is gone.
func (c *controller) removeLeftover(ctx context.Context, kind *generate.Kind, object *generate.Object) error {
	switch err := c.live.Get(ctx, client.ObjectKey{Name: object.Owner}, kind.New()); {
	case err == nil:
		return pass.ErrStale
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("get %s: %w", object.Owner, err)
	}
	return c.remove(ctx, object)
}

// confirmDropped checks that a mirror set is gone, and not because its CRD is going.
// The view is about to learn of either mistake.
func (c *controller) confirmDropped(ctx context.Context, set finding.Object) error {
	current := generate.MirrorKinds[set.Kind]()
	switch err := c.live.Get(ctx, client.ObjectKey{Name: set.Name}, current); {
	case err == nil && current.GetDeletionTimestamp() == nil:
		return pass.ErrStale
	case client.IgnoreNotFound(err) != nil:
		return fmt.Errorf("get %s: %w", set, err)
	}
	err := c.view.ConfirmInstalled(ctx, set.Kind)
	if errors.Is(err, view.ErrRemoved) {
		return pass.ErrStale
	}
	return err
}

// isRefusal reports an error that is about one object, such as a policy's denial.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
