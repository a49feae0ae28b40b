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
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// parallelRequests bounds the requests for single layers, or for pods, that are sent at once.
const parallelRequests = 16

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
	metadataOnly   bool
}

// sources takes MachineConfigs in two parts. Rendered configs are most of the bytes and
// have no role label, so of MachineConfigs without that label only the metadata is listed.
func (c *Client) sources(scope Scope) (sources []source) {
	for _, kind := range slices.Sorted(maps.Keys(evaluate.ObjectKinds())) {
		_, unserved := c.unserved.Load(kind)
		switch {
		case kind == mcv1.KindMachineConfig:
			sources = append(sources,
				source{kind: kind, selector: mcv1.RoleLabel},
				source{kind: kind, selector: "!" + mcv1.RoleLabel, metadataOnly: true})
		case !unserved:
			sources = append(sources, source{kind: kind})
		}
	}
	if scope == WithNodes {
		sources = append(sources, source{kind: KindNode})
	}
	return sources
}

func (c *Client) emptyList(s source) (client.ObjectList, error) {
	if s.metadataOnly {
		return MetadataList(s.kind), nil
	}
	list, err := c.Scheme().New(listKind(s.kind))
	if err != nil {
		return nil, err
	}
	return list.(client.ObjectList), nil
}

func (c *Client) listSource(ctx context.Context, s source) (client.ObjectList, error) {
	list, err := c.emptyList(s)
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{LabelSelector: s.selector}
	if err := c.List(ctx, list, &client.ListOptions{Raw: &options}); err != nil {
		return nil, err
	}
	return list, nil
}

// readSource returns no items, and no error, for an optional kind that the cluster lacks.
func (c *Client) readSource(ctx context.Context, s source) (items []any, err error) {
	list, err := c.listSource(ctx, s)
	if IsMissingAPI(err) && evaluate.ObjectKinds()[s.kind].Optional {
		c.unserved.Store(s.kind, true)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, trimIfNode(item))
		return nil
	})
	return items, err
}

// trimIfNode drops what no command reads of a node. Other objects stay whole, unlike in
// the controller's cache: a plan needs their managed fields and last applied configuration.
func trimIfNode(item any) any {
	if node, ok := item.(*corev1.Node); ok {
		return rollout.TrimNode(node)
	}
	return item
}

// Read returns the cluster as it is now, with one request for each source.
func (c *Client) Read(ctx context.Context, scope Scope) (status.Cluster, error) {
	sources := c.sources(scope)
	items := make([][]any, len(sources))
	errs := make([]error, len(sources))
	var reading sync.WaitGroup
	for i, source := range sources {
		reading.Go(func() { items[i], errs[i] = c.readSource(ctx, source) })
	}
	reading.Wait()
	// The first error by position, not by time, so that a command always says the same.
	if err := cmp.Or(errs...); err != nil {
		return status.Cluster{}, err
	}
	return c.assemble(ctx, slices.Concat(items...))
}

// assemble sorts the items of all sources into a cluster.
func (c *Client) assemble(ctx context.Context, items []any) (status.Cluster, error) {
	cluster := status.Cluster{
		Now:     time.Now(),
		Fetch:   func(name string) (*mcv1.MachineConfig, error) { return c.machineConfig(ctx, name) },
		Blocker: func(node string) *rollout.Blocker { return c.blocker(ctx, node) },
	}
	for kind := range c.unserved.Range {
		cluster.Objects.Missing = append(cluster.Objects.Missing, kind.(string))
	}
	if err := c.expandMetadata(ctx, items); err != nil {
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

// expandMetadata replaces each item that is only metadata with its MachineConfig, or
// with nil if the MachineConfig is gone.
func (c *Client) expandMetadata(ctx context.Context, items []any) error {
	var fetching errgroup.Group
	fetching.SetLimit(parallelRequests)
	for i, item := range items {
		metadata, isMetadata := item.(*metav1.PartialObjectMetadata)
		if !isMetadata {
			continue
		}
		if _, isRendered := mcv1.RenderedPool(metadata.Name); isRendered {
			// Its contents are fetched only if an answer needs them.
			items[i] = &mcv1.MachineConfig{ObjectMeta: metadata.ObjectMeta}
			continue
		}
		fetching.Go(func() error {
			layer, err := c.unlabelledLayer(ctx, metadata)
			if err != nil {
				items[i] = nil
				return client.IgnoreNotFound(err)
			}
			items[i] = layer
			return nil
		})
	}
	return fetching.Wait()
}

// unlabelledLayer fetches the rare layer that has no role label, once for each version.
func (c *Client) unlabelledLayer(ctx context.Context, metadata metav1.Object) (*mcv1.MachineConfig, error) {
	key := string(metadata.GetUID()) + "/" + metadata.GetResourceVersion()
	if layer, ok := c.layers.Load(key); ok {
		return layer.(*mcv1.MachineConfig), nil
	}
	layer, err := c.machineConfig(ctx, metadata.GetName())
	if err != nil {
		return nil, err
	}
	c.layers.Store(key, layer)
	return layer, nil
}
