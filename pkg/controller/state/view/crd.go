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

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// ErrRemoved marks a kind whose CRD is gone or going.
var ErrRemoved = errors.New("is being removed")

// ConfirmInstalled fails while a kind's CRD is being removed. That deletes all its
// objects, which must not be taken for an admin's wish to undo them on every node. It
// asks the API server, because a watch could tell of the objects before it tells of the CRD.
func (v *View) ConfirmInstalled(ctx context.Context, kind string) error {
	crd := crdOf(kind)
	name := crd.Name
	err := v.live.Get(ctx, client.ObjectKey{Name: name}, crd)
	if apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
		return fmt.Errorf("the CRD %s %w, so no layer is dropped; install it again to go on", name, ErrRemoved)
	}
	return err
}

func crdOf(kind string) *metav1.PartialObjectMetadata {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(evaluate.ObjectKinds()[kind].APIVersion, kind))
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: resource.GroupResource().String()},
	}
}
