package rollout

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Blocker is a pod that its disruption budget keeps on its node. Both are namespace/name.
type Blocker struct {
	Pod    string `json:"pod"`
	Budget string `json:"budget"`
}

// Reason puts a blocker into words.
func (b *Blocker) Reason() *Reason {
	return because(ReasonDrainBlocked, "cannot evict pod %s: budget %s allows no disruption", b.Pod, b.Budget).
		fix("add a replica or relax the budget")
}

// Exhausted reports whether the API server would refuse to evict a healthy pod of a budget.
func Exhausted(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.DisruptionsAllowed <= 0 || budget.Status.ObservedGeneration < budget.Generation
}

// InTheWay filters budgets, in place, down to those whose pods are worth looking at.
// A fixed order keeps the reason in a pool's status from changing between passes.
func InTheWay(budgets []policyv1.PodDisruptionBudget) []policyv1.PodDisruptionBudget {
	budgets = slices.DeleteFunc(budgets, func(budget policyv1.PodDisruptionBudget) bool {
		return budget.Spec.Selector == nil || !Exhausted(&budget)
	})
	slices.SortFunc(budgets, func(a, b policyv1.PodDisruptionBudget) int { return strings.Compare(string(a.UID), string(b.UID)) })
	return budgets
}

// Blockers maps each node that a budget keeps from being drained to the first pod
// in the way. The pods are those that the budget selects.
func Blockers(budget *policyv1.PodDisruptionBudget, pods []corev1.Pod) map[string]*Blocker {
	blockers := map[string]*Blocker{}
	for i := range pods {
		if pod := &pods[i]; blockers[pod.Spec.NodeName] == nil && Exhausted(budget) && drained(pod) && !bypasses(pod, budget) {
			blockers[pod.Spec.NodeName] = &Blocker{Pod: pod.Namespace + "/" + pod.Name, Budget: budget.Namespace + "/" + budget.Name}
		}
	}
	return blockers
}

func drained(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	return !static && (owner == nil || owner.Kind != "DaemonSet" || owner.APIVersion != "apps/v1")
}

// bypasses follows the API server's rules for pods that are evicted whatever their budget allows.
func bypasses(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	phase := pod.Status.Phase
	if pod.DeletionTimestamp != nil || phase == corev1.PodPending || phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		return true
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return false
		}
	}
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}
