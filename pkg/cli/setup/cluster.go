// Package setup installs Laminate on a cluster and removes it again. Every step acts
// on what exists, so a run that was interrupted is finished by running it again.
package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

var (
	nodes           = corev1.SchemeGroupVersion.WithResource("nodes")
	namespaces      = corev1.SchemeGroupVersion.WithResource("namespaces")
	pods            = corev1.SchemeGroupVersion.WithResource("pods")
	pools           = mcv1.GroupVersion.WithResource("machineconfigpools")
	machineConfigs  = mcv1.GroupVersion.WithResource("machineconfigs")
	daemonSets      = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "daemonsets"}
	crds            = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	clusterRoles    = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "clusterroles"}
	clusterBindings = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "clusterrolebindings"}
)

const rbacGroup = "rbac.authorization.k8s.io"

// Cluster is an admin's connection.
type Cluster struct {
	raw      rest.Interface
	objects  dynamic.Interface
	metadata metadata.Interface
	// say tells the admin of a step.
	say func(format string, args ...any)
}

// Connect sends no request.
func Connect(config *rest.Config, say func(format string, args ...any)) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{} // the one warning would be about the names of finalizers
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	light, err := metadata.NewForConfig(config)
	return &Cluster{raw: raw, objects: dynamic.New(raw), metadata: light, say: say}, err
}

// ref names an object or, without a name, all of a resource.
type ref struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func refTo(object *unstructured.Unstructured) ref {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()) // right for every kind in install/
	return ref{resource, object.GetNamespace(), object.GetName()}
}

func (r ref) String() string { return strings.TrimSuffix(r.resource.Resource+"/"+r.name, "/") }

func (c *Cluster) at(r ref) dynamic.ResourceInterface {
	return c.objects.Resource(r.resource).Namespace(r.namespace)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// head returns an object's metadata, or nil if there is no such object.
func (c *Cluster) head(ctx context.Context, r ref) (*metav1.PartialObjectMetadata, error) {
	object, err := c.metadata.Resource(r.resource).Namespace(r.namespace).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return object, nil
}

// heads returns the metadata of cluster-scoped objects, and none if their CRD is missing.
func (c *Cluster) heads(ctx context.Context, resource schema.GroupVersionResource, selector string) ([]metav1.PartialObjectMetadata, error) {
	found, err := c.metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return found.Items, nil
}

// list is heads for whole objects.
func list[T any](ctx context.Context, c *Cluster, r ref, selector string) ([]T, error) {
	found, err := c.at(r).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	items := make([]T, len(found.Items))
	for i, item := range found.Items {
		data, err := item.MarshalJSON()
		if err = errors.Join(err, json.Unmarshal(data, &items[i])); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// fields is part of an object.
type fields = map[string]any

func (c *Cluster) patch(ctx context.Context, r ref, kind types.PatchType, change fields) error {
	data, err := json.Marshal(change)
	if err == nil {
		_, err = c.at(r).Patch(ctx, r.name, kind, data, metav1.PatchOptions{})
	}
	if ignoreNotFound(err) != nil {
		return fmt.Errorf("patch %s: %w", r, err)
	}
	return nil
}

func (c *Cluster) annotatePool(ctx context.Context, name string, annotations fields) error {
	return c.patch(ctx, ref{resource: pools, name: name}, types.MergePatchType, fields{"metadata": fields{"annotations": annotations}})
}

func (c *Cluster) create(ctx context.Context, object runtime.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	generic := &unstructured.Unstructured{Object: content}
	if _, err = c.at(refTo(generic)).Create(ctx, generic, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create %s: %w", refTo(generic), err)
	}
	return nil
}

func (c *Cluster) remove(ctx context.Context, targets ...ref) error {
	for _, r := range targets {
		if err := c.at(r).Delete(ctx, r.name, metav1.DeleteOptions{}); err == nil {
			c.say("%s deleted", r)
		} else if !apierrors.IsNotFound(err) && (r.resource != namespaces || !apierrors.IsConflict(err)) { // a namespace on its way out
			return fmt.Errorf("delete %s: %w", r, err)
		}
	}
	return nil
}

// await repeats a step until it names nothing left to wait for, and says so whenever that
// changes. It outlasts a failing API server, whose own node a rollout may be rebooting.
func (c *Cluster) await(ctx context.Context, step func() (waitingFor string, err error)) error {
	said := ""
	for start := time.Now(); ; {
		waitingFor, err := step()
		switch {
		case err == nil && waitingFor == "":
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("gave up waiting for %s; run the same command again to go on", cmp.Or(waitingFor, said, "the API server"))
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
			return err
		case err != nil:
			waitingFor = fmt.Sprintf("the API server (%v)", err)
		}
		if waitingFor != said && time.Since(start) > time.Second {
			said = waitingFor
			c.say("waiting for %s", said)
		}
		select {
		case <-ctx.Done():
			said = waitingFor
		case <-time.After(min(50*time.Millisecond+time.Since(start)/10, 5*time.Second)):
		}
	}
}
