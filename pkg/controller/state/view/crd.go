package view

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrRemoved marks a kind whose CRD is gone or going.
var ErrRemoved = errors.New("is being removed")

// ConfirmInstalled fails while a kind's CRD is being removed. It asks the API server, since
// the cache can mislead:
//  1. Somebody deletes the CRD, and the API server deletes all objects of the kind.
//  2. The kind's watch tells of the deletions before the CRDs' watch tells of the cause.
//  3. The deletions pass for an admin's wish, and the objects' settings leave every node.
func (v *View) ConfirmInstalled(ctx context.Context, kind string) error {
	crd := crdOf(kind)
	name := crd.Name
	err := v.live.Get(ctx, client.ObjectKey{Name: name}, crd)
	if apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
		return fmt.Errorf("the CRD %s %w, so no layer is dropped; install it again to go on", name, ErrRemoved)
	}
	return err
}

// crdOf returns a kind's CRD, with only its type and name set.
func crdOf(kind string) *metav1.PartialObjectMetadata {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersionOf(kind), kind))
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: resource.GroupResource().String()},
	}
}
