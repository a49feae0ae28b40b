package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// KindNode is the one kind that Annotate takes beside evaluate.Kinds.
const KindNode = "Node"

// Client reads a cluster for one command.
type Client struct {
	// Warn is told of a failure that leaves an answer incomplete, but still of use.
	Warn func(error)

	// groups has a client for each API version. They decode straight into typed objects,
	// in a third of the time that the dynamic client takes.
	groups   map[schema.GroupVersion]*rest.RESTClient
	metadata metadata.Interface

	// unserved has the optional kinds that the cluster turned out not to have.
	unserved sync.Map
	// layers has the MachineConfigs that were fetched one by one, by UID and version.
	layers  sync.Map
	budgets budgets
}

// NewClient sends no request.
func NewClient(config *rest.Config) (*Client, error) {
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	scheme := runtime.NewScheme()
	errs := []error{corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme), mcv1.AddToScheme(scheme), configv1.AddToScheme(scheme)}
	c := &Client{Warn: func(error) {}, groups: map[schema.GroupVersion]*rest.RESTClient{}}
	for _, group := range []struct {
		path, contentType string
		version           schema.GroupVersion
	}{
		// Most of a node is the list of its images, which protobuf makes cheap.
		{"/api", runtime.ContentTypeProtobuf, corev1.SchemeGroupVersion}, {"/apis", runtime.ContentTypeProtobuf, policyv1.SchemeGroupVersion},
		{"/apis", runtime.ContentTypeJSON, mcv1.GroupVersion}, {"/apis", runtime.ContentTypeJSON, configv1.GroupVersion},
	} {
		own := rest.CopyConfig(config)
		own.APIPath, own.GroupVersion, own.ContentType = group.path, &group.version, group.contentType
		own.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		c.groups[group.version], err = rest.RESTClientForConfigAndClient(own, transport)
		errs = append(errs, err)
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, transport)
	return c, errors.Join(append(errs, err)...)
}

// get starts a request to read a resource.
func (c *Client) get(resource schema.GroupVersionResource) *rest.Request {
	return c.groups[resource.GroupVersion()].Get().Resource(resource.Resource)
}

// Resource returns where the objects of a kind are served.
func Resource(kind string) schema.GroupVersionResource {
	apiVersion := "v1"
	if known, ok := evaluate.ObjectKinds()[kind]; ok {
		apiVersion = known.APIVersion
	}
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return resource
}

// Names lists the objects of a kind.
func (c *Client) Names(ctx context.Context, kind string) ([]string, error) {
	list, err := c.metadata.Resource(Resource(kind)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	names := make([]string, len(list.Items))
	for i, item := range list.Items {
		names[i] = item.Name
	}
	return names, nil
}

// Pools lists the pools.
func (c *Client) Pools(ctx context.Context) ([]*mcv1.MachineConfigPool, error) {
	items, err := c.objectsOf(mcv1.KindMachineConfigPool, "").read(ctx)
	pools := make([]*mcv1.MachineConfigPool, len(items))
	for i, item := range items {
		pools[i] = item.(*mcv1.MachineConfigPool)
	}
	return pools, err
}

// Annotate sets one annotation or, given nil, removes it. It touches nothing else, and
// has a field manager of its own, so that a Git sync leaves the annotation alone.
func (c *Client) Annotate(ctx context.Context, object finding.Object, key string, value *string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]*string{key: value}}})
	if err == nil {
		_, err = c.metadata.Resource(Resource(object.Kind)).Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "laminate"})
	}
	return err
}

// Annotations returns those of one object.
func (c *Client) Annotations(ctx context.Context, object finding.Object) (map[string]string, error) {
	found, err := c.metadata.Resource(Resource(object.Kind)).Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return found.Annotations, nil
}

func (c *Client) machineConfig(ctx context.Context, name string) (*mcv1.MachineConfig, error) {
	config := &mcv1.MachineConfig{}
	return config, c.get(Resource(mcv1.KindMachineConfig)).Name(name).Do(ctx).Into(config)
}
