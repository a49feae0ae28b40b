// Package kube is how the command line reaches a cluster: it reads the kubeconfig and
// talks to the API server, through one controller-runtime client. That client knows its
// kinds in advance, so a command sends no discovery requests.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// fieldManager owns the annotations that commands set, so that a Git sync leaves them alone.
const fieldManager = "laminate"

// Client is one command's connection to a cluster.
type Client struct {
	client.WithWatch
	// Warn is told of a failure that leaves an answer incomplete, but still of use.
	Warn func(error)

	// paths reaches what is not an object, over the same connection.
	paths rest.Interface
	// unserved has, as keys, the optional kinds that the cluster turned out not to have.
	unserved sync.Map
	// layers has the MachineConfigs that were fetched one by one, by UID and version.
	layers  sync.Map
	budgets budgetCache
}

// NewClient sends no request.
func NewClient(config *rest.Config) (*Client, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	objects, err := client.NewWithWatch(config, client.Options{
		HTTPClient: httpClient,
		Scheme:     scheme,
		Mapper:     newMapper(),
		// The default logger prints a stack trace if it is first used 30 s after the start,
		// as when manifests come from a slow pipe.
		Log: klog.Background(),
	})
	if err != nil {
		return nil, err
	}
	pathsConfig := rest.CopyConfig(config)
	pathsConfig.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	paths, err := rest.UnversionedRESTClientForConfigAndClient(pathsConfig, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{WithWatch: objects, Warn: func(error) {}, paths: paths}, nil
}

// ServerVersion returns the version of Kubernetes, or "" if the server is something else.
func (c *Client) ServerVersion(ctx context.Context) (string, error) {
	data, err := c.paths.Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	_ = json.Unmarshal(data, &info) // any other answer has no version
	return info.GitVersion, nil
}

// Names lists the objects of a kind.
func (c *Client) Names(ctx context.Context, kind string) ([]string, error) {
	list := MetadataList(kind)
	if err := c.List(ctx, list); err != nil {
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
	var list mcv1.MachineConfigPoolList
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	pools := make([]*mcv1.MachineConfigPool, len(list.Items))
	for i := range list.Items {
		pools[i] = &list.Items[i]
	}
	return pools, nil
}

// GetMetadata returns the metadata of a cluster-scoped object.
func (c *Client) GetMetadata(ctx context.Context, id finding.Object) (*metav1.PartialObjectMetadata, error) {
	object := Metadata(id.Kind, id.Name)
	if err := c.Get(ctx, client.ObjectKey{Name: id.Name}, object); err != nil {
		return nil, err
	}
	return object, nil
}

// Annotations are changes to an object's annotations. A nil value removes its key.
type Annotations map[string]*string

// Annotate changes annotations of a cluster-scoped object, and touches nothing else.
func (c *Client) Annotate(ctx context.Context, id finding.Object, changes Annotations) error {
	data, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": changes}})
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, data)
	return c.Patch(ctx, Metadata(id.Kind, id.Name), patch, client.FieldOwner(fieldManager))
}

func (c *Client) machineConfig(ctx context.Context, name string) (*mcv1.MachineConfig, error) {
	config := &mcv1.MachineConfig{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, config); err != nil {
		return nil, err
	}
	return config, nil
}
