//go:build node

package node

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

func (b *bed) pool() *v1.MachineConfigPool { return harness.MustGet[v1.MachineConfigPool](b, pool) }

func (b *bed) target() string { return b.pool().Spec.Configuration.Name }

// apply creates the objects, and waits until the node runs them.
func (b *bed) apply(objects ...client.Object) {
	b.Helper()
	b.awaitUpdated(b.change(harness.Create, objects...))
	b.step("applied " + names(objects))
}

// remove deletes the objects, and waits until the node is rid of them.
func (b *bed) remove(objects ...client.Object) {
	b.Helper()
	b.awaitUpdated(b.change(harness.Delete, objects...))
	b.step("removed " + names(objects))
}

// change creates or deletes objects as one update, and returns the target that the pool had before.
func (b *bed) change(act func(harness.T, ...client.Object), objects ...client.Object) (previous string) {
	b.Helper()
	previous = b.target()
	harness.Edit(b, pool, func(p *v1.MachineConfigPool) { p.Spec.Paused = true })
	for _, object := range objects {
		before := b.target()
		act(b, object)
		harness.Await(b, pool, "has a new target", func(p *v1.MachineConfigPool) error {
			if p.Spec.Configuration.Name == before {
				return fmt.Errorf("pool: %+v; object: %s", p.Status.Conditions, b.describe(object))
			}
			return nil
		})
	}
	harness.Edit(b, pool, func(p *v1.MachineConfigPool) { p.Spec.Paused = false })
	return previous
}

func (b *bed) describe(object client.Object) string {
	current := object.DeepCopyObject().(client.Object)
	err := harness.Cluster(b).Client.Get(b.Context(), client.ObjectKeyFromObject(object), current)
	if config, ok := current.(v1.Config); ok && err == nil {
		return fmt.Sprintf("%+v", config.ConfigStatus().Conditions)
	}
	return object.GetName()
}

func names(objects []client.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return strings.Join(names, " and ")
}

// awaitOutcome waits until the node has succeeded or failed on a target other than previous.
func (b *bed) awaitOutcome(previous string) (state, reason string) {
	b.Helper()
	b.eventually("the node has an outcome", func() error {
		target := b.target()
		node := b.vm.Node(b).Annotations
		state, reason = node[v1.StateAnnotation], node[v1.ReasonAnnotation]
		asked := target != previous && node[v1.DesiredConfigAnnotation] == target
		done := state == v1.StateDone && node[v1.CurrentConfigAnnotation] == target
		inFailure := state == v1.StateDegraded || state == v1.StateUnreconcilable
		failed := inFailure && node[v1.LastAttemptAnnotation] == v1.Attempt(node)
		ended := done || failed
		if !asked || !ended {
			return fmt.Errorf("the target is %q, and the node has %v", target, node)
		}
		return nil
	})
	return state, reason
}

// awaitUpdated waits until the node is Done on a target other than previous, Ready and uncordoned, and
// its pool says so.
func (b *bed) awaitUpdated(previous string) {
	b.Helper()
	if state, reason := b.awaitOutcome(previous); state != v1.StateDone {
		b.Fatalf("the node is %s: %s", state, reason)
	}
	b.eventually("the pool is Updated", func() error {
		p := b.pool()
		if p.Status.Configuration.Name != p.Spec.Configuration.Name ||
			!p.Status.Conditions.IsTrue(v1.ConditionUpdated) ||
			p.Status.Conditions.IsTrue(v1.ConditionDegraded) ||
			b.vm.Node(b).Spec.Unschedulable {
			return fmt.Errorf("its status is %+v", p.Status)
		}
		return nil
	})
}

// disruption counts drains and reboots from now on. Each call of the result checks the counts since the last.
func (b *bed) disruption() (expect func(drains, reboots int)) {
	b.Helper()
	ctx, cancel := context.WithCancel(b.Context())
	b.Cleanup(cancel)
	// With no resource version, a watch on an old etcd can end at once in a time-out.
	watch, err := harness.Cluster(b).Client.Watch(ctx, &corev1.NodeList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}},
		client.MatchingFields{metav1.ObjectNameField: vm.Name})
	harness.Must(b, err)
	var cordons atomic.Int64
	var ended atomic.Bool
	go func() {
		defer ended.Store(true)
		cordoned := false
		for event := range watch.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok {
				if node.Spec.Unschedulable && !cordoned {
					cordons.Add(1)
				}
				cordoned = node.Spec.Unschedulable
			}
		}
	}()
	countBoots := func() int { return strings.Count(b.vm.Run(b, "journalctl --quiet --list-boots"), "\n") }
	boots := countBoots()
	return func(drains, reboots int) {
		b.Helper()
		if ended.Load() {
			b.Fatalf("the watch that counts drains has ended")
		}
		before := boots
		boots = countBoots()
		if cordoned := int(cordons.Swap(0)); cordoned != drains || boots-before != reboots {
			b.Fatalf("the node was drained %d times and rebooted %d times, want %d and %d",
				cordoned, boots-before, drains, reboots)
		}
	}
}

// resident is a pod that runs until something stops it.
type resident struct {
	b   *bed
	pod *corev1.Pod
	pid string
}

const findResident = "grep -ls '[4]24242' /proc/[0-9]*/cmdline || true"

func (b *bed) startResident() resident {
	b.Helper()
	pod := vm.Pod("")
	pod.Spec.Containers[0].Args = []string{"sleep", "424242"}
	r := resident{b: b, pod: vm.Start(b, pod), pid: b.run(findResident)}
	if r.pid == "" {
		b.Fatalf("the pod is Running, but has no process")
	}
	return r
}

func (r resident) expectUntouched() {
	r.b.Helper()
	r.b.expectOutput(findResident, r.pid)
	var pod corev1.Pod
	harness.Must(r.b, harness.Cluster(r.b).Client.Get(r.b.Context(), client.ObjectKeyFromObject(r.pod), &pod))
	if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		r.b.Fatalf("the pod did not survive: %s", &pod.Status)
	}
}

func (r resident) expectEvicted() {
	r.b.Helper()
	r.b.expectOutput(findResident, "")
	err := harness.Cluster(r.b).Client.Get(r.b.Context(), client.ObjectKeyFromObject(r.pod), &corev1.Pod{})
	if err == nil || client.IgnoreNotFound(err) != nil {
		r.b.Fatalf("the pod was not evicted: %v", err)
	}
}
