package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/generate"
)

// crd is one of Laminate's CRDs.
type crd struct {
	ref ref
	// kind is the kind that the CRD defines, such as KubeletConfig.
	kind string
	// stored is nil if the cluster does not have the CRD.
	stored *metav1.PartialObjectMetadata
}

func (d crd) isMissing() bool      { return d.stored == nil }
func (d crd) isBeingDeleted() bool { return isBeingDeleted(d.stored) }

func isBeingDeleted(object *metav1.PartialObjectMetadata) bool {
	return object != nil && object.DeletionTimestamp != nil
}

// crdsAmong picks the CRDs from the manifests. It does not fill in stored.
func crdsAmong(manifests []*unstructured.Unstructured) (crds []crd) {
	for _, manifest := range manifests {
		if manifest.GetKind() == kube.KindCRD {
			kind, _, _ := unstructured.NestedString(manifest.Object, "spec", "names", "kind")
			crds = append(crds, crd{ref: refTo(manifest), kind: kind})
		}
	}
	return crds
}

// findCRDs looks up the CRDs among the manifests, and refuses a cluster in which one
// belongs to something else.
func (c *Cluster) findCRDs(ctx context.Context, manifests []*unstructured.Unstructured) ([]crd, error) {
	crds := crdsAmong(manifests)
	for i, d := range crds {
		stored, err := c.findMetadata(ctx, d.ref)
		if err != nil {
			return nil, err
		}
		if stored != nil && !isOwnCRD(stored) {
			return nil, fmt.Errorf("the CRD %s is not Laminate's, and may be the Machine Config Operator's (MCO); "+
				"nothing was changed; if nothing else uses it, label it %s=%s",
				d.ref.name, install.NameLabel, install.Name)
		}
		crds[i].stored = stored
	}
	return crds, nil
}

// isOwnCRD also knows a CRD that was applied straight from install/crds, and so has no label.
func isOwnCRD(stored metav1.Object) bool {
	if stored.GetLabels()[install.NameLabel] == install.Name {
		return true
	}
	for key := range stored.GetAnnotations() {
		if strings.Contains(key, "openshift.io") {
			return false
		}
	}
	return stored.GetAnnotations()["controller-gen.kubebuilder.io/version"] != ""
}

// awaitCRDsGone sees the deletion of CRDs through. It lifts Laminate's finalizers itself,
// as no controller may be left to do so, and names any other finalizer that is in the way.
func (c *Cluster) awaitCRDsGone(ctx context.Context, crds []crd) error {
	return c.await(ctx, func() (string, error) {
		var left []string
		for _, d := range crds {
			stored, err := c.findMetadata(ctx, d.ref)
			if err != nil {
				return "", err
			}
			if !isBeingDeleted(stored) {
				continue // the CRD is gone, or something has put it back
			}
			foreign, err := c.liftOwnFinalizers(ctx, d.kind)
			if err != nil {
				return "", err
			}
			// Others' finalizers go first, since only the start of the list is shown.
			left = slices.Concat(foreign, left, []string{"the deletion of " + d.ref.name})
		}
		return lists.FewNames(left), nil
	})
}

// liftOwnFinalizers describes, for each object that keeps a finalizer, what it waits for.
func (c *Cluster) liftOwnFinalizers(ctx context.Context, kind string) (foreign []string, err error) {
	objects, err := c.listMetadata(ctx, kind)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		edited := object.DeepCopy()
		edited.Finalizers = slices.DeleteFunc(edited.Finalizers, isOwnFinalizer)
		if len(edited.Finalizers) > 0 {
			const format = "the owner of finalizer %s to release %s/%s"
			foreign = append(foreign, fmt.Sprintf(format, edited.Finalizers[0], kind, object.Name))
		}
		if len(edited.Finalizers) == len(object.Finalizers) {
			continue
		}
		err := c.patchIfPresent(ctx, ref{kind: kind, name: object.Name}, edited, changesSince(&object))
		if err != nil && !apierrors.IsConflict(err) { // after a conflict, the next round tries again
			return nil, err
		}
	}
	return foreign, nil
}

// isOwnFinalizer knows the finalizers in the API's domain, and those that name generated objects.
func isOwnFinalizer(finalizer string) bool {
	return isOwnKey(finalizer) || generate.IsGeneratedName(finalizer)
}

// isOwnKey reports whether an annotation or a finalizer is in the API's domain.
func isOwnKey(key string) bool { return strings.HasPrefix(key, mcv1.Group+"/") }
