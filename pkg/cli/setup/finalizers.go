package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
)

// awaitKindsGone sees the deletion of CRDs through. It lifts Laminate's finalizers
// itself, as no controller may be left to do that, and names any other that is in the way.
func (c *Cluster) awaitKindsGone(ctx context.Context, kinds []kind) error {
	return c.await(ctx, func() (string, error) {
		var left []string
		for _, k := range kinds {
			if crd, err := c.head(ctx, k.crd); err != nil {
				return "", err
			} else if crd == nil || crd.DeletionTimestamp == nil { // or something has put it back
				continue
			}
			blocked, err := c.release(ctx, k)
			if err != nil {
				return "", err
			}
			left = slices.Concat(blocked, left, []string{"the deletion of " + k.crd.name})
		}
		return lists.FewNames(left), nil
	})
}

func (c *Cluster) release(ctx context.Context, k kind) (blocked []string, err error) {
	objects, err := c.heads(ctx, k.resource, "")
	for _, object := range objects {
		others := slices.DeleteFunc(slices.Clone(object.Finalizers), isOwnFinalizer)
		if len(others) > 0 {
			blocked = append(blocked, fmt.Sprintf("the owner of finalizer %s to release %s/%s", others[0], k.name, object.Name))
		}
		if len(others) == len(object.Finalizers) {
			continue
		}
		change := fields{"metadata": fields{"resourceVersion": object.ResourceVersion, "finalizers": others}}
		if err := c.patch(ctx, ref{resource: k.resource, name: object.Name}, types.MergePatchType, change); err != nil && !apierrors.IsConflict(err) {
			return nil, err
		}
	}
	return blocked, err
}

// isOwnFinalizer knows those in the API's domain, and the names of generated objects.
func isOwnFinalizer(finalizer string) bool {
	return strings.HasPrefix(finalizer, mcv1.Group+"/") || strings.HasPrefix(finalizer, "99-") && strings.Contains(finalizer, "-generated-")
}
