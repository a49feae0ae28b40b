package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// parallel bounds the requests that are sent at once for single objects.
const parallel = 16

// Scope says how much of a cluster to read.
type Scope int

// The scopes.
const (
	ObjectsOnly Scope = iota
	WithNodes
)

// source is one list request, and the watch that goes with it.
type source struct {
	kind, selector string
	list           func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch          func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func (s source) read(ctx context.Context) (items []any, err error) {
	list, err := s.list(ctx, metav1.ListOptions{LabelSelector: s.selector})
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, trim(item))
		return nil
	})
	return items, err
}

// trim drops what no command reads of a node.
func trim(item any) any {
	if node, ok := item.(*corev1.Node); ok {
		return rollout.TrimNode(node)
	}
	return item
}

// sources takes MachineConfigs in two parts. Rendered configs, which are most of the
// bytes, have no role label, so of those without one it lists only the metadata.
func (c *Client) sources(scope Scope) (sources []source) {
	for _, kind := range slices.Sorted(maps.Keys(evaluate.ObjectKinds())) {
		if kind == mcv1.KindMachineConfig {
			sources = append(sources, c.objectsOf(kind, mcv1.RoleLabel), c.metadataOf(kind, "!"+mcv1.RoleLabel))
		} else if _, unserved := c.unserved.Load(kind); !unserved {
			sources = append(sources, c.objectsOf(kind, ""))
		}
	}
	if scope == WithNodes {
		sources = append(sources, c.objectsOf(KindNode, ""))
	}
	return sources
}

func (c *Client) objectsOf(kind, selector string) source {
	request := func(options metav1.ListOptions) *rest.Request {
		return c.get(Resource(kind)).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	}
	return source{
		kind: kind, selector: selector,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return request(options).Do(ctx).Get()
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			return request(options).Watch(ctx)
		},
	}
}

func (c *Client) metadataOf(kind, selector string) source {
	resource := c.metadata.Resource(Resource(kind))
	return source{
		kind: kind, selector: selector, watch: resource.Watch,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, options)
		},
	}
}

// Read returns the cluster as it is now, with one request for each kind.
func (c *Client) Read(ctx context.Context, scope Scope) (status.Cluster, error) {
	sources := c.sources(scope)
	items, errs := make([][]any, len(sources)), make([]error, len(sources))
	var group sync.WaitGroup
	for i, source := range sources {
		group.Go(func() {
			items[i], errs[i] = source.read(ctx)
			if IsMissingAPI(errs[i]) && evaluate.ObjectKinds()[source.kind].Optional {
				c.unserved.Store(source.kind, true)
				errs[i] = nil
			}
		})
	}
	group.Wait()
	if err := cmp.Or(errs...); err != nil { // the same one every time
		return status.Cluster{}, err
	}
	return c.assemble(ctx, slices.Concat(items...))
}

func (c *Client) assemble(ctx context.Context, items []any) (status.Cluster, error) {
	cluster := status.Cluster{
		Now:     time.Now(),
		Fetch:   func(name string) (*mcv1.MachineConfig, error) { return c.machineConfig(ctx, name) },
		Blocker: func(node string) *rollout.Blocker { return c.blockers(ctx)[node] },
	}
	for kind := range c.unserved.Range {
		cluster.Objects.Missing = append(cluster.Objects.Missing, kind.(string))
	}
	var fetching errgroup.Group
	fetching.SetLimit(parallel)
	for i, item := range items {
		if partial, ok := item.(*metav1.PartialObjectMetadata); ok {
			fetching.Go(func() (err error) { items[i], err = c.complete(ctx, partial); return err })
		}
	}
	if err := fetching.Wait(); err != nil {
		return cluster, err
	}
	seen := map[finding.Object]bool{} // a MachineConfig whose label changes may be in both lists
	for _, item := range items {
		switch item := item.(type) {
		case *corev1.Node:
			cluster.Nodes = append(cluster.Nodes, *item)
		case metav1.Object:
			if id := evaluate.IDOf(item); !seen[id] {
				seen[id] = true
				cluster.Objects.Add(item)
			}
		}
	}
	return cluster, nil
}

// complete fetches the rare layer that has no role label. It returns nil if that is gone.
func (c *Client) complete(ctx context.Context, partial *metav1.PartialObjectMetadata) (any, error) {
	if _, rendered := mcv1.RenderedPool(partial.Name); rendered {
		return &mcv1.MachineConfig{ObjectMeta: partial.ObjectMeta}, nil
	}
	key := string(partial.UID) + "/" + partial.ResourceVersion
	if layer, ok := c.layers.Load(key); ok {
		return layer, nil
	}
	switch layer, err := c.machineConfig(ctx, partial.Name); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		c.layers.Store(key, layer)
		return layer, nil
	}
}
