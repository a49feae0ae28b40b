package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestTenObjectsCostEachNodeOneUpdate(t *testing.T) {
	s := newScene(t, 3, scripted.Behaviour{}, func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.SettleTime = "" })
	for i := range 10 {
		harness.Create(t, harness.KubeletConfig(fmt.Sprint("config-", i), worker, fmt.Sprint("maxPods: ", 120+i)))
	}
	s.awaitApplied("config-9", true, "Applied")
	s.awaitStarts("n0", "n1", "n2")
	s.wantMostOut(1)
	s.awaitEvent("RolloutStarted", worker)
	s.awaitEvent("UpdateStarted", "n2")

	// A restart leaves a pool at rest alone.
	s.proxy.AwaitQuiet(t)
	s.proxy.Reset()
	harness.Must(t, s.controller.Restart())
	harness.Eventually(t, "the controller watches disruption budgets again", func() error {
		return expect(len(s.proxy.Requests().For("poddisruptionbudgets")) > 0, "not yet")
	})
	harness.Consistently(t, 2*moment, "nothing is written", func() error {
		return expect(len(s.proxy.Requests().Writes()) == 0, "%v", s.proxy.Requests().Writes())
	})
	if logged := s.controller.LoggedErrors(); len(logged) > 0 {
		t.Errorf("the controller logged %q", logged)
	}
}

func TestAHeartbeatCausesNoPass(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{})
	s.proxy.AwaitQuiet(t)
	update := func(change func(*corev1.NodeCondition)) {
		node := harness.MustGet[corev1.Node](t, "n0")
		change(&node.Status.Conditions[0])
		harness.Must(t, harness.Cluster(t).Client.Status().Update(t.Context(), node))
	}
	passes := s.metrics.Passes(t)
	update(func(ready *corev1.NodeCondition) { ready.LastHeartbeatTime = metav1.NewTime(time.Now().Add(time.Hour)) })
	harness.Consistently(t, moment, "no controller wakes", func() error {
		return expect(s.metrics.Passes(t) == passes, "one has")
	})
	update(func(ready *corev1.NodeCondition) { ready.Status = corev1.ConditionFalse })
	harness.Eventually(t, "a real change wakes one", func() error {
		return expect(s.metrics.Passes(t) > passes, "none has")
	})
}

func (s *scene) awaitEvent(reason, object string) {
	s.Helper()
	harness.Eventually(s, object+" has an event "+reason, func() error {
		var list eventsv1.EventList
		harness.Must(s, harness.Cluster(s).Client.List(s.Context(), &list))
		matches := func(e eventsv1.Event) bool { return e.Reason == reason && e.Regarding.Name == object }
		return expect(slices.ContainsFunc(list.Items, matches), "none")
	})
}

func TestAFailureHaltsThePoolAndARevertReachesItFirst(t *testing.T) {
	for name, foreign := range map[string]bool{"our agent": false, "an agent with only MCO's annotations": true} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 3, scripted.Behaviour{})
			s.agents.Set(func(node, _ string) scripted.Behaviour {
				return scripted.Behaviour{Drains: true, Fails: node == "n1", Foreign: foreign}
			})
			s.addFile("bad")
			s.awaitPool(worker, v1.ConditionDegraded, true, "NodeFailed",
				"n1", "the kubelet did not start", "laminate retry worker")
			s.editPool(maxUnavailable(2))
			s.awaitPool(worker, v1.ConditionUpdating, true, "NodeFailed", "n2: node n1 failed")
			s.awaitStarts("n0", "n1")
			s.awaitEvent("NodeFailed", worker)

			s.editPool(maxUnavailable(1))
			s.change(func() { harness.Delete(t, file("bad")) })
			s.awaitRollout(s.first)
			s.awaitStarts("n0", "n1", "n1", "n0")
			s.awaitPool(worker, v1.ConditionUpdated, true, "Updated")
			s.awaitPool(worker, v1.ConditionDegraded, false, "AsExpected")
			s.wantMostOut(1)
		})
	}
}

func TestRetry(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{Fails: true})
	target := s.change(func() { harness.Create(t, harness.KubeletConfig("pods", worker, "maxPods: 200")) })
	s.awaitApplied("pods", false, "NodeFailed")
	s.annotatePool(v1.RetryAnnotation, "1")
	s.awaitStarts("n0", "n0")
	s.awaitPool(worker, v1.ConditionNodeDegraded, true, "NodeFailed")

	s.agents.Set(scripted.Always(scripted.Behaviour{}))
	s.annotatePool(v1.RetryAnnotation, "2")
	s.awaitRollout(target)
	s.awaitApplied("pods", true, "Applied")
}

func TestHolds(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{}, func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	target := s.addFile("a")
	s.awaitPool(worker, v1.ConditionUpdating, false, "Paused")

	s.annotatePool(v1.HoldAnnotation, "sales week")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = false })
	s.awaitPool(worker, v1.ConditionUpdating, false, "Held", "sales week")

	invalid := harness.KubeletConfig("typo", worker, "maxPod: 5")
	harness.Create(t, invalid)
	s.awaitPool(worker, v1.ConditionDegraded, true, "InvalidConfig", "KubeletConfig/typo")
	s.editPool(func(pool *v1.MachineConfigPool) { delete(pool.Annotations, v1.HoldAnnotation) })
	s.awaitPool(worker, v1.ConditionUpdating, true, "InvalidConfig")

	broken := harness.FileLayer("broken", worker, "relative", "")
	harness.Create(t, broken)
	s.awaitPool(worker, v1.ConditionRenderDegraded, true, "RenderFailed", "broken")
	harness.Delete(t, invalid)
	s.awaitPool(worker, v1.ConditionUpdating, true, "RenderFailed")

	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.DrainTimeout = "0s" })
	harness.Delete(t, broken)
	s.awaitPool(worker, v1.ConditionDegraded, true, "InvalidRollout", "spec.rollout.drainTimeout")
	s.awaitStarts()

	s.annotateNode("n0", v1.HoldAnnotation, "debugging")
	s.awaitPool(worker, v1.ConditionUpdating, true, "NodeHeld")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.DrainTimeout = "" })
	s.awaitNode("n1", v1.CurrentConfigAnnotation, target)
	s.awaitStarts("n1")
}

func TestAppliedStaysTrueUntilItsOwnShareChanges(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{})
	harness.Create(t, harness.KubeletConfig("pods", worker, "maxPods: 200"))
	applied := s.awaitApplied("pods", true, "Applied")

	s.agents.Set(scripted.Always(scripted.Behaviour{Stalls: true}))
	harness.Create(t, harness.KubeletConfig("other", worker, "podPidsLimit: 2000"))
	s.awaitApplied("other", false, "Updating")
	s.agents.Set(scripted.Always(scripted.Behaviour{}))
	s.awaitApplied("other", true, "Applied")
	if now := harness.MustGet[v1.KubeletConfig](t, "pods"); now.ResourceVersion != applied.ResourceVersion {
		t.Errorf("another CR's rollout rewrote the status: %+v", now.Status)
	}

	s.annotatePool(v1.PinAnnotation, harness.MustGet[v1.MachineConfigPool](t, worker).Status.TargetConfig)
	harness.Edit(t, "pods", func(config *v1.KubeletConfig) { config.Spec.KubeletConfig = harness.Raw("maxPods: 201") })
	s.awaitApplied("pods", false, "Pinned")
	s.editPool(func(pool *v1.MachineConfigPool) { delete(pool.Annotations, v1.PinAnnotation) })
	s.awaitApplied("pods", true, "Applied")
}

func TestNewNodes(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{})
	s.agents.Set(func(node, _ string) scripted.Behaviour { return scripted.Behaviour{Stalls: node == "n0"} })
	s.addFile("a")
	s.awaitNode("n0", v1.StateAnnotation, v1.StateWorking)

	plain := harness.Node("plain", harness.NodeLabel(worker))
	tainted := harness.Node("tainted", harness.NodeLabel(worker))
	tainted.Spec.Taints = []corev1.Taint{
		{Key: v1.UnconfiguredTaint, Effect: corev1.TaintEffectNoSchedule},
		{Key: "own", Effect: corev1.TaintEffectNoSchedule},
	}
	harness.Create(t, plain, tainted)
	node := harness.Await(t, "tainted", "loses the taint", func(node *corev1.Node) error {
		isUnconfigured := func(taint corev1.Taint) bool { return taint.Key == v1.UnconfiguredTaint }
		return expect(!slices.ContainsFunc(node.Spec.Taints, isUnconfigured), "%v", node.Spec.Taints)
	})
	if node.Annotations[v1.CurrentConfigAnnotation] != s.first || node.Spec.Taints[0].Key != "own" {
		t.Errorf("want the last completed config and the node's own taint, got %v and %v",
			node.Annotations, node.Spec.Taints)
	}
	s.awaitPool(worker, v1.ConditionUpdating, true, "Updating", "plain: it is under two minutes old")
}

func TestADeletedPoolReconfiguresNoNode(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{})
	infra := harness.Pool("infra", worker)
	infra.Spec.Rollout.SettleTime = "0s"
	harness.Create(t, harness.FileLayer("own", "infra", "/etc/own", "infra"), infra)
	harness.Edit(t, "n1", func(node *corev1.Node) { node.Labels[harness.NodeLabel("infra")] = "" })
	s.awaitPool("infra", v1.ConditionUpdated, true, "Updated", "1 of 1")

	harness.Delete(t, infra)
	s.awaitPool(worker, v1.ConditionDegraded, true, "PoolDeleted", "n1", "infra")
	s.awaitStarts("n1")
	s.annotatePool(v1.RetryAnnotation, "take it")
	s.awaitNode("n1", v1.CurrentConfigAnnotation, s.first)
}
