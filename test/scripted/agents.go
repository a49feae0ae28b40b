package scripted

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Script says how a node's agent treats a config.
type Script func(node, config string) Behaviour

// Always is the script in which every agent treats every config alike.
func Always(b Behaviour) Script { return func(string, string) Behaviour { return b } }

// Start is the moment at which a node was seen to be given a config.
type Start struct {
	Node, Config string
	Time         time.Time
}

// Agents plays every node of a cluster. It sees each stored version of each node,
// in order, so its record is exact.
type Agents struct {
	t      testing.TB
	client client.Client

	mu      sync.Mutex
	script  Script
	nodes   map[string]*corev1.Node
	starts  []Start
	out     sets.Set[string]
	mostOut int
}

// Run plays the agents until the test ends.
func Run(t testing.TB, c client.WithWatch, script Script) *Agents {
	t.Helper()
	a := &Agents{t: t, client: c, script: script, nodes: map[string]*corev1.Node{}, out: sets.New[string]()}
	ctx := t.Context()
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		t.Fatal(err)
	}
	for i := range nodes.Items {
		a.observe(ctx, watch.Added, &nodes.Items[i])
	}
	afterList := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: nodes.ResourceVersion}}
	events, err := c.Watch(ctx, &corev1.NodeList{}, afterList)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for event := range events.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok {
				a.observe(ctx, event.Type, node)
			}
		}
		if ctx.Err() == nil {
			t.Errorf("the scripted agents' watch ended")
		}
	})
	t.Cleanup(running.Wait)
	return a
}

func (a *Agents) observe(ctx context.Context, event watch.EventType, node *corev1.Node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.nodes[node.Name]
	delete(a.nodes, node.Name)
	a.out.Delete(node.Name)
	if event == watch.Deleted {
		return
	}
	// No script reads these, and a benchmark keeps thousands of nodes.
	node.Status = corev1.NodeStatus{}
	node.ManagedFields = nil
	a.nodes[node.Name] = node
	if old != nil && v1.Attempt(old.Annotations) != v1.Attempt(node.Annotations) {
		a.starts = append(a.starts, Start{node.Name, node.Annotations[v1.DesiredConfigAnnotation], time.Now()})
	}
	if node.Spec.Unschedulable || Busy(node.Annotations) {
		a.out.Insert(node.Name)
		a.mostOut = max(a.mostOut, len(a.out))
	}
	a.step(ctx, node)
}

func (a *Agents) step(ctx context.Context, node *corev1.Node) {
	annotations := a.script(node.Name, node.Annotations[v1.DesiredConfigAnnotation]).Step(node.Annotations)
	if annotations == nil {
		return
	}
	next := node.DeepCopy()
	next.Annotations = annotations
	// After a conflict the watch brings the newer node.
	err := a.client.Patch(ctx, next, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
		a.t.Errorf("the agent of %s: %v", node.Name, err)
	}
}

// Set replaces the script, and lets every agent act on the new one.
func (a *Agents) Set(script Script) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.script = script
	for _, node := range a.nodes {
		a.step(a.t.Context(), node)
	}
}

// Starts returns each time that a node was given a config.
func (a *Agents) Starts() []Start {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.starts)
}

// MostUnavailable returns the largest number of nodes that were updating or cordoned at once.
func (a *Agents) MostUnavailable() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.mostOut
}
