// Package cluster is the agent's whole use of the API server: the metadata of its
// own Node, and rendered configs by name. It links no clientset, to stay small.
// Of the host it reads only the kubeconfig, and the files that the kubeconfig names.
package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

const (
	agentName      = "laminate-agent"
	requestTimeout = 30 * time.Second
)

// Client acts as one node. It is safe for concurrent use.
type Client struct {
	// Kubeconfig need not exist yet.
	Kubeconfig string
	// NodeName defaults to the name in the client certificate.
	NodeName string

	mutex sync.Mutex
	// loaded is the text of the kubeconfig that connection was made from.
	loaded     []byte
	connection *connection
}

type connection struct {
	node    string
	http    *http.Client
	nodes   metadata.ResourceInterface
	configs rest.Interface
}

// Ready reports what is wrong with the kubeconfig, without asking the API server.
func (c *Client) Ready() error {
	_, err := c.connect()
	return err
}

// connect follows a kubeconfig that is rewritten. client-go itself follows the
// certificate files that the kubeconfig names.
func (c *Client) connect() (*connection, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	data, err := os.ReadFile(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if c.connection != nil && bytes.Equal(data, c.loaded) {
		return c.connection, nil
	}
	fresh, err := dial(c.Kubeconfig, c.NodeName)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Kubeconfig, err)
	}
	if c.connection != nil {
		c.connection.http.CloseIdleConnections()
	}
	c.loaded = data
	c.connection = fresh
	return fresh, nil
}

func dial(kubeconfig, node string) (*connection, error) {
	// Not the deferred loader, which turns to in-cluster credentials on an empty file.
	raw, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*raw, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = agentName
	config.QPS = -1 // one request at a time needs no limiter
	if node == "" {
		if node, err = nameInCertificate(rest.CopyConfig(config)); err != nil {
			return nil, err
		}
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	meta, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	nodes := meta.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	config.APIPath = "/apis"
	config.GroupVersion = &mcv1.GroupVersion
	config.NegotiatedSerializer = metascheme.Codecs.WithoutConversion()
	configs, err := rest.RESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &connection{node: node, http: httpClient, nodes: nodes, configs: configs}, nil
}

func nameInCertificate(config *rest.Config) (string, error) {
	if err := rest.LoadTLSFiles(config); err != nil {
		return "", err
	}
	if pair, err := tls.X509KeyPair(config.CertData, config.KeyData); err == nil {
		if name, isNode := strings.CutPrefix(pair.Leaf.Subject.CommonName, "system:node:"); isNode {
			return name, nil
		}
	}
	return "", errors.New("it has no node's client certificate to take the node's name from; give --node-name")
}

// request calls do with the current connection, under requestTimeout.
func request[T any](
	ctx context.Context, c *Client, do func(context.Context, *connection) (T, error),
) (result T, err error) {
	conn, err := c.connect()
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return do(ctx, conn)
}

// Annotations reads the Node's annotations from the API server, not from a cache.
func (c *Client) Annotations(ctx context.Context) (map[string]string, error) {
	return request(ctx, c, func(ctx context.Context, conn *connection) (map[string]string, error) {
		node, err := conn.nodes.Get(ctx, conn.node, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return node.Annotations, nil
	})
}

// Annotate sets annotations in one patch, and deletes each one whose value is empty.
// It returns all the Node's annotations as they are after the patch.
func (c *Client) Annotate(ctx context.Context, changes map[string]string) (map[string]string, error) {
	values := map[string]any{}
	for key, value := range changes {
		if value == "" {
			values[key] = nil
		} else {
			values[key] = value
		}
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": values}})
	if err != nil {
		return nil, err
	}
	return request(ctx, c, func(ctx context.Context, conn *connection) (map[string]string, error) {
		options := metav1.PatchOptions{FieldManager: agentName}
		node, err := conn.nodes.Patch(ctx, conn.node, types.MergePatchType, patch, options)
		if err != nil {
			return nil, err
		}
		return node.Annotations, nil
	})
}

// Config returns a MachineConfig as JSON.
func (c *Client) Config(ctx context.Context, name string) ([]byte, error) {
	return request(ctx, c, func(ctx context.Context, conn *connection) ([]byte, error) {
		result := conn.configs.Get().Resource("machineconfigs").Name(name).Do(ctx)
		data, _ := result.Raw()
		return data, result.Error()
	})
}

// Watch calls changed when the Node appears and whenever its annotations change,
// until the context ends.
func (c *Client) Watch(ctx context.Context, changed func()) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc:  c.listOwnNode,
			WatchFuncWithContext: c.watchOwnNode,
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { changed() },
			UpdateFunc: func(before, after any) {
				if !maps.Equal(annotationsOf(before), annotationsOf(after)) {
					changed()
				}
			},
		},
	})
	informer.RunWithContext(ctx)
}

func annotationsOf(node any) map[string]string { return node.(metav1.Object).GetAnnotations() }

func (c *Client) listOwnNode(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return request(ctx, c, func(ctx context.Context, conn *connection) (runtime.Object, error) {
		return conn.nodes.List(ctx, conn.onlyOwnNode(options))
	})
}

// watchOwnNode does not go through request, since a watch outlasts requestTimeout.
func (c *Client) watchOwnNode(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	return conn.nodes.Watch(ctx, conn.onlyOwnNode(options))
}

func (c *connection) onlyOwnNode(options metav1.ListOptions) metav1.ListOptions {
	options.FieldSelector = fields.OneTermEqualSelector("metadata.name", c.node).String()
	return options
}
