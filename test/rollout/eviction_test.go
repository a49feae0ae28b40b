package rollout

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestADrainSparesAPodOfTheSameNameOnAnotherNode(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{Drains: true})
	s.createUntilEnd(harness.Node("elsewhere"))
	first := s.runPod("db-0", "n0")
	var once sync.Once
	evicting, moved := make(chan struct{}), make(chan struct{})
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Subresource == "eviction" {
			once.Do(func() { close(evicting); <-moved })
		}
		return harness.Fault{}
	})
	target := s.addFile("a")
	<-evicting
	harness.Delete(t, first)
	second := s.runPod("db-0", "elsewhere")
	close(moved)
	s.awaitRollout(target)
	s.wantPod(second, true)
}

// The check before a cordon restates the API server's rules, so this test compares the two.
func TestTheCheckOfBudgetsAgreesWithEviction(t *testing.T) {
	s := &scene{T: t}
	c := harness.Cluster(t).Client
	pods := []corev1.Pod{
		*s.runPod("ready", "a"),
		*s.runPod("unready", "b"),
		*s.runPod("pending", "c"),
		*s.runPod("failed", "d"),
	}
	for i, phase := range []corev1.PodPhase{corev1.PodRunning, corev1.PodPending, corev1.PodFailed} {
		pods[i+1].Status = corev1.PodStatus{Phase: phase}
		harness.Must(t, c.Status().Update(t.Context(), &pods[i+1]))
	}
	policies := []policyv1.UnhealthyPodEvictionPolicyType{policyv1.IfHealthyBudget, policyv1.AlwaysAllow}
	refusals := 0
	for _, selector := range []*metav1.LabelSelector{nil, {}} {
		for _, policy := range policies {
			for least := range 3 {
				budget := &policyv1.PodDisruptionBudget{
					ObjectMeta: metav1.ObjectMeta{Name: "all", Namespace: metav1.NamespaceDefault},
					Spec: policyv1.PodDisruptionBudgetSpec{
						Selector:                   selector,
						MinAvailable:               ptr.To(intstr.FromInt(least)),
						UnhealthyPodEvictionPolicy: &policy,
					},
				}
				harness.Create(t, budget)
				harness.Eventually(t, "the budget has its final status", func() error {
					harness.Must(t, c.Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
					status := budget.Status
					counted := status.ExpectedPods == 4 && status.CurrentHealthy == 1
					return expect(status.ObservedGeneration > 0 && (selector == nil || counted), "%+v", status)
				})
				var blockers map[string]*rollout.Blocker
				if len(rollout.InTheWay([]policyv1.PodDisruptionBudget{*budget})) > 0 {
					blockers = rollout.Blockers(budget, pods)
				}
				for _, pod := range pods {
					dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
					eviction := &policyv1.Eviction{DeleteOptions: &dryRun}
					err := c.SubResource("eviction").Create(t.Context(), &pod, eviction)
					blocked := blockers[pod.Spec.NodeName] != nil
					if blocked != apierrors.IsTooManyRequests(err) || (!blocked && err != nil) {
						t.Errorf("%s: foreseen as blocked: %v; the eviction gives %v",
							fmt.Sprint(pod.Name, " under ", selector, policy, least), blocked, err)
					} else if blocked {
						refusals++
					}
				}
				harness.Delete(t, budget)
			}
		}
	}
	if refusals == 0 {
		t.Error("no eviction was refused")
	}
}

func TestPodsThatCameBeforeAnAdminsCordonAreEvicted(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{Drains: true})
	// The budget comes between the admission and the drain, which so starts with no cordon.
	release := s.proxy.StallWatches("nodes")
	target := s.addFile("a")
	s.awaitNode("n0", v1.DesiredDrainAnnotation, v1.DrainPrefix+target)
	budget := s.protect("keep-db", s.runPod("db", "n0"), 1)
	release()
	blocker := &rollout.Blocker{Pod: "default/db", Budget: "default/keep-db"}
	blocked := s.awaitNode("n0", v1.DrainBlockedAnnotation, blocker.Reason().String())
	harness.Edit(t, blocked.Name, func(node *corev1.Node) {
		node.Annotations[v1.DrainStartedAnnotation] = string(v1.NewTimestamp(time.Now().Add(-time.Minute)))
	})
	late := s.runPod("late", "n0")
	harness.Edit(t, blocked.Name, func(node *corev1.Node) { node.Spec.Unschedulable = true })
	harness.Delete(t, budget)
	s.awaitNode("n0", v1.CurrentConfigAnnotation, target)
	s.wantPod(late, false)
}

func TestTheEndOfADrainLeavesOtherAnnotations(t *testing.T) {
	s := newScene(t, 0, scripted.Behaviour{})
	node := harness.Node("stripped")
	node.Annotations = map[string]string{"example.com/network": "kept", v1.DrainBlockedAnnotation: "left over"}
	harness.Create(t, node)
	if got := s.awaitNode(node.Name, v1.DrainBlockedAnnotation, "").Annotations; got["example.com/network"] != "kept" {
		t.Errorf("it has %v", got)
	}
}
