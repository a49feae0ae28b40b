package setup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ref names an object or, without a name, all objects of a kind.
type ref struct {
	kind, namespace, name string
}

var installNamespace = ref{kind: kube.KindNamespace, name: install.Namespace}

func refTo(manifest *unstructured.Unstructured) ref {
	return ref{kind: manifest.GetKind(), namespace: manifest.GetNamespace(), name: manifest.GetName()}
}

// String gives an object as kubectl takes it, such as daemonsets/laminate-agent.
func (r ref) String() string { return kube.Resource(r.kind).Resource + "/" + r.name }

func (r ref) key() client.ObjectKey { return client.ObjectKey{Namespace: r.namespace, Name: r.name} }

// object returns a stand-in for requests that need only the object's name.
func (r ref) object() *metav1.PartialObjectMetadata {
	object := kube.Metadata(r.kind, r.name)
	object.Namespace = r.namespace
	return object
}

// findMetadata returns an object's metadata, or nil if there is no such object.
func (c *Cluster) findMetadata(ctx context.Context, r ref) (*metav1.PartialObjectMetadata, error) {
	object := r.object()
	if err := c.client.Get(ctx, r.key(), object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// listMetadata returns the metadata of a kind's objects, and none if the kind's CRD is missing.
func (c *Cluster) listMetadata(
	ctx context.Context, kind string, options ...client.ListOption,
) ([]metav1.PartialObjectMetadata, error) {
	list := kube.MetadataList(kind)
	err := c.client.List(ctx, list, options...)
	return list.Items, client.IgnoreNotFound(err)
}

func (c *Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	var list corev1.NodeList
	err := c.client.List(ctx, &list)
	return list.Items, client.IgnoreNotFound(err)
}

// listPools returns none if their CRD is missing.
func (c *Cluster) listPools(ctx context.Context) ([]*mcv1.MachineConfigPool, error) {
	pools, err := c.client.Pools(ctx)
	return pools, client.IgnoreNotFound(err)
}

// apply is a server-side apply that takes back Laminate's fields from any other manager.
// It overwrites object with the API server's answer.
func (c *Cluster) apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	options = append(options, client.FieldOwner(install.Name), client.ForceOwnership)
	return c.client.Apply(ctx, object, options...)
}

func (c *Cluster) createIfMissing(ctx context.Context, r ref, object client.Object) error {
	if err := c.client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create %s: %w", r, err)
	}
	return nil
}

// patchIfPresent sends a patch, which may be worked out from the edited object.
func (c *Cluster) patchIfPresent(ctx context.Context, r ref, edited client.Object, patch client.Patch) error {
	if err := c.client.Patch(ctx, edited, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("patch %s: %w", r, err)
	}
	return nil
}

// changesSince patches what was edited, and fails with a conflict if anyone else has
// written the object since it was read.
func changesSince(read client.Object) client.Patch {
	return client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})
}

func (c *Cluster) annotatePool(ctx context.Context, name string, changes kube.Annotations) error {
	pool := finding.Object{Kind: mcv1.KindMachineConfigPool, Name: name}
	if err := c.client.Annotate(ctx, pool, changes); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("patch %s: %w", ref{kind: pool.Kind, name: name}, err)
	}
	return nil
}

// holdPool leaves an earlier hold, and its reason, as it is.
func (c *Cluster) holdPool(ctx context.Context, pool *mcv1.MachineConfigPool, reason string) error {
	if isHeld(pool) {
		return nil
	}
	return c.annotatePool(ctx, pool.Name, kube.Annotations{mcv1.HoldAnnotation: &reason})
}

func isHeld(pool *mcv1.MachineConfigPool) bool {
	_, held := mcv1.HoldOf(pool)
	return held
}

func (c *Cluster) deleteIfPresent(ctx context.Context, targets ...ref) error {
	for _, r := range targets {
		err := c.client.Delete(ctx, r.object())
		switch {
		case err == nil:
			c.say("%s deleted", r)
		case apierrors.IsNotFound(err):
		case apierrors.IsConflict(err) && r.kind == kube.KindNamespace: // its deletion has begun
		default:
			return fmt.Errorf("delete %s: %w", r, err)
		}
	}
	return nil
}
