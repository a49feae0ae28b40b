//go:build node

package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

const kubeletDropIn = "/etc/kubernetes/kubelet.conf.d/90-laminate.conf"

// until is a command that returns as soon as the shell test is true.
func until(test string) string {
	return fmt.Sprintf("busybox sh -c 'until [ %s ]; do usleep 20000; done'", test)
}

func TestRollbackWithoutAPIServer(t *testing.T) {
	b := begin(t)
	bad := harness.KubeletConfig("bad", pool, "featureGates: {NoSuchGate: true}")

	previous := b.change(harness.Create, bad)
	b.run(until("-e " + kubeletDropIn))
	restoreAPI := b.vm.CutAPI(b)
	b.run("test -e " + kubeletDropIn) // The rollback had not begun.
	b.step("the API server is out of reach")

	b.run(until("! -e " + kubeletDropIn))
	b.expectKubeletLogged("unrecognized feature gate: NoSuchGate")
	b.eventually("the kubelet is healthy again", func() error {
		_, err := b.vm.Try("busybox wget -q -O - http://127.0.0.1:10248/healthz")
		return err
	})
	b.expectHostRestored()
	b.step("the kubelet is back")

	restoreAPI()
	b.expectRolledBack(previous, "bad", "feature gate NoSuchGate")
	b.expectPoolHalted()
	b.clearFailure(bad)
}

// This kubelet answers its health check and records the new CPU policy before it gives up.
// So the rollback has to notice a late failure, and to reset the state file that would stop the old config.
func TestRollbackOfLateFailure(t *testing.T) {
	b := begin(t)
	b.apply(harness.KubeletConfig("good", pool, "maxPods: 42"))
	bad := harness.KubeletConfig("bad", pool, `{cpuManagerPolicy: static, systemReserved: {cpu: 100m},
  enforceNodeAllocatable: [pods, system-reserved], systemReservedCgroup: /missing.slice}`)

	b.expectRolledBack(b.change(harness.Create, bad), "bad", "its journal shows that")
	b.expectKubeletLogged("Failed to start ContainerManager")
	b.expectKubelet(42, defaultLogFiles)
	b.clearFailure(bad)
	b.remove(harness.KubeletConfig("good", pool, ""))
}

func (b *bed) expectKubeletLogged(text string) {
	b.Helper()
	b.run(fmt.Sprintf("journalctl --unit kubelet --since @%d | grep -qF '%s'", b.start.Unix(), text))
}

func (b *bed) expectRolledBack(previous, culprit, cause string) {
	b.Helper()
	state, reason := b.awaitOutcome(previous)
	if state != v1.StateDegraded || !strings.Contains(reason, "kubelet") {
		b.Fatalf("the node is %s with reason %q, want Degraded by the kubelet", state, reason)
	}
	if !strings.Contains(reason, cause) {
		b.Errorf("the reason %q does not say %q", reason, cause)
	}
	b.vm.AwaitReady(b)
	if current := b.vm.Node(b).Annotations[v1.CurrentConfigAnnotation]; current != previous {
		b.Fatalf("the node says that it runs %s, want %s", current, previous)
	}
	harness.Await(b, pool, "is Degraded", func(p *v1.MachineConfigPool) error {
		c := p.Status.Conditions
		if !c.IsTrue(v1.ConditionDegraded) || !strings.Contains(c.Get(v1.ConditionNodeDegraded).Message, "kubelet") {
			return fmt.Errorf("its conditions are %+v", c)
		}
		return nil
	})
	if harness.MustGet[v1.KubeletConfig](b, culprit).Status.Conditions.IsTrue(v1.ConditionApplied) {
		b.Fatalf("%s claims to be Applied", culprit)
	}
	b.step("Ready, and Degraded: " + reason)
}

// expectPoolHalted adds a node that is due for the target, and the budget for it. The new node must be left alone.
func (b *bed) expectPoolHalted() {
	b.Helper()
	next := harness.Node("next", harness.NodeLabel(pool))
	next.Status.NodeInfo = b.vm.Node(b).Status.NodeInfo
	next.Annotations = map[string]string{
		v1.DesiredConfigAnnotation: b.emptyConfig,
		v1.CurrentConfigAnnotation: b.emptyConfig,
		v1.StateAnnotation:         v1.StateDone,
	}
	harness.Create(b, next)
	defer harness.Delete(b, next)
	harness.Await(b, pool, "counts both nodes", func(p *v1.MachineConfigPool) error {
		if p.Status.MachineCount != 2 {
			return fmt.Errorf("it has %d", p.Status.MachineCount)
		}
		return nil
	})
	harness.Consistently(b, 3*time.Second, "the next node is left alone", func() error {
		desired := harness.MustGet[corev1.Node](b, next.Name).Annotations[v1.DesiredConfigAnnotation]
		if desired != b.emptyConfig {
			return fmt.Errorf("it was given %s", desired)
		}
		return nil
	})
}

// clearFailure deletes the object at fault. The node already runs what is left, so the kubelet stays up.
func (b *bed) clearFailure(bad *v1.KubeletConfig) {
	b.Helper()
	kubelet := b.invocation("kubelet")
	b.remove(bad)
	if reason := b.vm.Node(b).Annotations[v1.ReasonAnnotation]; reason != "" {
		b.Fatalf("the node still gives a reason: %s", reason)
	}
	if b.invocation("kubelet") != kubelet {
		b.Fatalf("the kubelet was restarted for a config that it already ran")
	}
}
