package rollout

import (
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestSlowAndSilentAgentsKeepTheirPlaceThroughFaults(t *testing.T) {
	s := newScene(t, 5, scripted.Behaviour{}, maxUnavailable(2))
	s.agents.Set(func(node, _ string) scripted.Behaviour {
		return scripted.Behaviour{Silent: node == "n0", Stalls: true}
	})

	// The cache sees no node change, and no reply to a write of one arrives.
	release := s.proxy.StallWatches("nodes")
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		return harness.Fault{DropReply: r.IsWrite() && r.Resource == "nodes"}
	})
	target := s.addFile("a")
	s.awaitNode("n0", v1.DesiredConfigAnnotation, target)
	s.awaitNode("n1", v1.StateAnnotation, v1.StateWorking)
	target = s.addFile("b")
	s.controller.Kill()
	release()
	// The next controller finds another node first in line.
	harness.Edit(t, "n4", func(node *corev1.Node) { node.Labels[corev1.LabelTopologyZone] = "a" })

	var writes atomic.Int32
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if !r.IsWrite() {
			return harness.Fault{}
		}
		faults := []harness.Fault{
			{},
			{DropReply: true},
			{},
			{Status: http.StatusInternalServerError},
			{},
			{Status: http.StatusConflict},
			{},
		}
		return faults[writes.Add(1)%7]
	})
	harness.Must(t, s.controller.Restart())
	s.awaitNode("n0", v1.DesiredConfigAnnotation, target)
	s.awaitPool(worker, v1.ConditionUpdating, true, "Updating", "n0 (updating), n1 (updating)")

	s.agents.Set(scripted.Always(scripted.Behaviour{Drains: true}))
	s.awaitRollout(target)
	s.wantMostOut(2)
}

func TestAStaleCopyOfThePoolStartsNoNode(t *testing.T) {
	s := newScene(t, 3, scripted.Behaviour{Stalls: true})
	s.addFile("a")
	s.awaitNode("n0", v1.StateAnnotation, v1.StateWorking)
	s.proxy.AwaitQuiet(t)

	s.proxy.Reset()
	release := s.proxy.StallWatches("machineconfigpools")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	s.agents.Set(scripted.Always(scripted.Behaviour{}))
	harness.Eventually(t, "the controller tries to admit the next node", func() error {
		return expect(len(s.proxy.Requests().For("machineconfigpools").Conflicts()) > 0, "no conflict yet")
	})
	release()
	s.awaitPool(worker, v1.ConditionUpdating, false, "Paused", "1 of 3")
	s.awaitStarts("n0")
}

func TestANodeThatMovesInMidUpdateCountsInItsNewPool(t *testing.T) {
	s := newScene(t, 3, scripted.Behaviour{})
	infra := harness.Pool("infra", worker)
	infra.Spec.Rollout.SettleTime = "0s"
	harness.Create(t, infra)
	s.awaitPool("infra", v1.ConditionUpdated, true, "Updated")
	s.agents.Set(scripted.Always(scripted.Behaviour{Stalls: true}))
	s.addFile("a")
	s.awaitNode("n0", v1.StateAnnotation, v1.StateWorking)

	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	for _, name := range []string{"n0", "n1"} {
		harness.Edit(t, name, func(node *corev1.Node) { node.Labels[harness.NodeLabel("infra")] = "" })
	}
	s.awaitPool("infra", v1.ConditionUpdating, true, "Updating", "n1: maxUnavailable")
	s.awaitStarts("n0", "n0")
	s.agents.Set(scripted.Always(scripted.Behaviour{Drains: true}))
	s.awaitPool("infra", v1.ConditionUpdated, true, "Updated", "2 of 2")
	s.wantMostOut(1)
}
