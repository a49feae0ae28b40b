package rollout

import (
	"context"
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
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func (s *scene) createUntilEnd(object client.Object) {
	s.Helper()
	harness.Create(s, object)
	s.Cleanup(func() {
		err := harness.Cluster(s).Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))
		harness.Must(s, client.IgnoreNotFound(err))
	})
}

// runPod makes a ready pod. With no grace period it goes at once, though there is no kubelet.
func (s *scene) runPod(name, node string, tolerations ...corev1.Toleration) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:      name,
			Namespace: metav1.NamespaceDefault,
			Labels:    map[string]string{name: ""},
		},
		Spec: corev1.PodSpec{
			NodeName:                      node,
			TerminationGracePeriodSeconds: ptr.To[int64](0),
			Containers:                    []corev1.Container{{Name: "main", Image: "none"}},
		},
	}
	pod.Spec.Tolerations = tolerations
	s.createUntilEnd(pod)
	pod.Status = corev1.PodStatus{
		Phase:      corev1.PodRunning,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	harness.Must(s, harness.Cluster(s).Client.Status().Update(s.Context(), pod))
	return pod
}

// protect makes a budget, and waits until the real disruption controller has counted its pod.
func (s *scene) protect(name string, pod *corev1.Pod, minAvailable int) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: pod.Namespace},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     harness.Selecting(pod.Name),
			MinAvailable: ptr.To(intstr.FromInt(minAvailable)),
		},
	}
	s.createUntilEnd(budget)
	harness.Eventually(s, "the budget has a status", func() error {
		harness.Must(s, harness.Cluster(s).Client.Get(s.Context(), client.ObjectKeyFromObject(budget), budget))
		return expect(budget.Status.CurrentHealthy == 1, "%+v", budget.Status)
	})
	return budget
}

func (s *scene) wantPod(pod *corev1.Pod, there bool) {
	s.Helper()
	err := harness.Cluster(s).Client.Get(s.Context(), client.ObjectKeyFromObject(pod), &corev1.Pod{})
	if apierrors.IsNotFound(err) == there {
		s.Errorf("pod %s should exist: %v; got %v", pod.Name, there, err)
	}
}

func (s *scene) wantCordon(name string, cordoned bool) {
	s.Helper()
	harness.Await(s, name, "is cordoned or not, as it should be", func(node *corev1.Node) error {
		return expect(node.Spec.Unschedulable == cordoned, "cordoned: %v", node.Spec.Unschedulable)
	})
}

func TestABlockedDrainIsNamedAndOtherNodesGoFirst(t *testing.T) {
	s := newScene(t, 3, scripted.Behaviour{Drains: true})
	db, web := s.runPod("db", "n0"), s.runPod("web", "n1")
	budget := s.protect("keep-db", db, 1)

	target := s.addFile("a")
	s.awaitPool(worker, v1.ConditionUpdating, true, "DrainBlocked",
		"2 of 3", "n0: cannot evict pod default/db: budget default/keep-db")
	s.awaitStarts("n1", "n2")
	s.wantCordon("n0", false)
	s.wantPod(db, true)
	s.wantPod(web, false)
	s.awaitEvent("DrainBlocked", worker)
	s.awaitMetrics(
		`laminate_pool_blocked_drains{pool="worker"} 1`,
		`laminate_pool_nodes{pool="worker",state="Updated"} 2`,
	)

	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.DrainTimeout = "1s" })
	s.awaitPool(worker, v1.ConditionDegraded, true, "DrainTimeout", "default/keep-db")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.DrainTimeout = "" })
	harness.Delete(t, budget)
	s.awaitRollout(target)
	s.wantPod(db, false)
	s.wantCordon("n0", false)
	s.wantMostOut(1)
}

func TestADrainThatCannotFinishFailsTheNodeAndGivesItBack(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{Drains: true})
	// Each budget allows the eviction, but the API server refuses a pod that has two.
	pod := s.runPod("twice", "n0")
	s.protect("one", pod, 0)
	second := s.protect("two", pod, 0)

	target := s.addFile("a")
	s.awaitPool(worker, v1.ConditionUpdating, true, "DrainBlocked",
		"default/twice", "more than one PodDisruptionBudget")
	s.wantCordon("n0", true)
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.DrainTimeout = "1s" })
	s.awaitPool(worker, v1.ConditionNodeDegraded, true, "DrainTimeout", "n0", "default/twice")
	s.wantCordon("n0", false)

	harness.Delete(t, second)
	s.editPool(func(pool *v1.MachineConfigPool) {
		pool.Annotations = map[string]string{v1.RetryAnnotation: "1"}
		pool.Spec.Rollout.DrainTimeout = ""
	})
	s.awaitRollout(target)
	s.wantPod(pod, false)
}

func TestAPodThatComesBackDespiteTheCordonDoesNotHoldTheDrain(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{Drains: true})
	everything := corev1.Toleration{Operator: corev1.TolerationOpExists}
	first := s.runPod("first", "n0", everything)
	evicting, replaced := make(chan struct{}, 1), make(chan struct{})
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Subresource == "eviction" && r.Name == first.Name {
			select {
			case evicting <- struct{}{}:
			default:
			}
			<-replaced
		}
		return harness.Fault{}
	})
	target := s.addFile("a")
	<-evicting
	began := time.Now()
	harness.Eventually(t, "a creation time, in seconds, shows as later", func() error {
		return expect(time.Now().Unix() > began.Unix(), "not yet")
	})
	replacement := s.runPod("replacement", "n0", everything)
	close(replaced)

	s.awaitRollout(target)
	s.wantPod(first, false)
	s.wantPod(replacement, true)
}

func TestAnAdminsCordonStaysAndCounts(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{Drains: true})
	harness.Edit(t, "n1", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	s.awaitPool(worker, v1.ConditionUpdated, false, "NodesUnavailable", "n1 (cordoned)")

	target := s.addFile("a")
	s.awaitNode("n1", v1.LastAppliedDrainAnnotation, v1.UncordonPrefix+target)
	s.awaitPool(worker, v1.ConditionUpdating, true, "MaxUnavailable", "1 of 2", "n1 (cordoned)")
	s.awaitStarts("n1")
	s.wantCordon("n1", true)

	harness.Edit(t, "n1", func(node *corev1.Node) { node.Spec.Unschedulable = false })
	s.awaitRollout(target)
	s.wantMostOut(1)
}

func TestAOneNodeClusterUpdatesWithNoDrain(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{Drains: true})
	pod := s.runPod("only", "n0")
	s.protect("keep", pod, 1)
	s.awaitRollout(s.addFile("a"))
	s.wantPod(pod, true)
}
