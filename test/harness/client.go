package harness

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Object is a pointer to an API type.
type Object[O any] interface {
	*O
	client.Object
}

// Create stores the objects in order, as the admin.
func Create(t T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		Must(t, Cluster(t).Client.Create(t.Context(), object))
	}
}

// Delete asks for the objects' deletion, and does not wait for their finalizers.
func Delete(t T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		Must(t, Cluster(t).Client.Delete(t.Context(), object))
	}
}

// Get reads a cluster-scoped object: Get[v1.MachineConfigPool](t, "worker").
func Get[O any, P Object[O]](t T, name string) (P, error) {
	t.Helper()
	object := P(new(O))
	return object, Cluster(t).Client.Get(t.Context(), client.ObjectKey{Name: name}, object)
}

// MustGet is Get for an object that has to exist.
func MustGet[O any, P Object[O]](t T, name string) P {
	t.Helper()
	object, err := Get[O, P](t, name)
	Must(t, err)
	return object
}

// Edit changes a cluster-scoped object with a merge patch, as `kubectl edit` does, and returns the result.
func Edit[O any, P Object[O]](t T, name string, change func(P)) P {
	t.Helper()
	object := MustGet[O, P](t, name)
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change(object)
	Must(t, Cluster(t).Client.Patch(t.Context(), object, patch))
	return object
}

// Await waits until a cluster-scoped object exists and passes the check, and returns it.
func Await[O any, P Object[O]](t T, name, what string, check func(P) error) (object P) {
	t.Helper()
	Eventually(t, name+" "+what, func() (err error) {
		if object, err = Get[O, P](t, name); err != nil {
			return err
		}
		return check(object)
	})
	return object
}

// CleanUpAfter calls Purge when the test ends. Call it before starting any program, so that
// the purge runs after the programs have stopped.
func CleanUpAfter(t T) {
	t.Helper()
	t.Cleanup(func() { Purge(t) })
}

// Purge removes every Node and every object of Laminate's kinds, finalizers or not.
func Purge(t T) {
	t.Helper()
	c := Cluster(t).Client
	ctx := context.WithoutCancel(t.Context()) // the test's context has ended by the time of a cleanup
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("Node"),
		configv1.GroupVersion.WithKind(configv1.KindImageDigestMirrorSet),
		configv1.GroupVersion.WithKind(configv1.KindImageTagMirrorSet),
		v1.GroupVersion.WithKind(v1.KindMachineConfig),
		v1.GroupVersion.WithKind(v1.KindKubeletConfig),
		v1.GroupVersion.WithKind(v1.KindContainerRuntimeConfig),
		v1.GroupVersion.WithKind(v1.KindMachineConfigPool),
	} {
		Eventually(t, "every "+kind.Kind+" is gone", func() error { return purge(ctx, c, kind) })
	}
}

// purge returns nil only once it finds nothing left.
func purge(ctx context.Context, c client.Client, kind schema.GroupVersionKind) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, list); err != nil || len(list.Items) == 0 {
		return err
	}
	release := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	for _, object := range list.Items {
		object.SetGroupVersionKind(kind)
		if len(object.Finalizers) > 0 {
			if err := c.Patch(ctx, object.DeepCopy(), release); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if err := c.Delete(ctx, &object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return fmt.Errorf("%d were left", len(list.Items))
}
