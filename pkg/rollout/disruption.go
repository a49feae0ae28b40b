package rollout

import (
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// BlockersLifetime is how long the pods of an unchanged disruption budget are taken to
// stay on their nodes.
const BlockersLifetime = 20 * time.Second

// podsPerPage bounds the memory that a budget of very many pods takes.
const podsPerPage = 500

// Blocker is a pod that its disruption budget keeps on its node. Both are namespace/name.
type Blocker struct {
	Pod    string `json:"pod"`
	Budget string `json:"budget"`
}

// Reason puts a blocker into words.
func (b *Blocker) Reason() *Reason {
	const message = "cannot evict pod %s: budget %s allows no disruption"
	return because(ReasonDrainBlocked, message, b.Pod, b.Budget).withRemedy("add a replica or relax the budget")
}

// PodQuery asks for one page of the pods that a disruption budget selects in its namespace.
type PodQuery struct {
	Budget   *policyv1.PodDisruptionBudget
	Selector labels.Selector
	Limit    int64
	Continue string
}

// PodLister answers a query from the API server.
type PodLister func(PodQuery) (*corev1.PodList, error)

// BlockerFinder finds the nodes that disruption budgets keep from being drained. It lists
// the pods of each exhausted budget, however many nodes there are, and remembers the result.
// The zero value is ready for use by one goroutine at a time.
type BlockerFinder struct {
	// Parallel is how many budgets' pods are listed at once. Zero means one.
	Parallel int

	lookups map[types.UID]podLookup
}

// podLookup is what one listing of a budget's pods showed.
type podLookup struct {
	budgetVersion string
	at            time.Time
	blockers      map[string]*Blocker
}

func (l podLookup) isCurrent(budget *policyv1.PodDisruptionBudget, now time.Time) bool {
	return l.budgetVersion == budget.ResourceVersion && now.Sub(l.at) <= BlockersLifetime
}

// Find maps each node that cannot be drained now to one blocker. It reorders budgets.
// If a listing fails, Find returns the first error beside the other budgets' blockers.
func (f *BlockerFinder) Find(
	budgets []policyv1.PodDisruptionBudget, now time.Time, listPods PodLister,
) (map[string]*Blocker, error) {
	budgets = InTheWay(budgets)
	lookups := make([]podLookup, len(budgets))
	var listing errgroup.Group
	listing.SetLimit(max(f.Parallel, 1))
	for i := range budgets {
		budget := &budgets[i]
		if earlier := f.lookups[budget.UID]; earlier.isCurrent(budget, now) {
			lookups[i] = earlier
			continue
		}
		listing.Go(func() error {
			blockers, err := listBlockers(budget, listPods)
			if err != nil {
				return err
			}
			lookups[i] = podLookup{budgetVersion: budget.ResourceVersion, at: now, blockers: blockers}
			return nil
		})
	}
	err := listing.Wait()

	blockers := map[string]*Blocker{}
	f.lookups = make(map[types.UID]podLookup, len(budgets))
	for i, lookup := range lookups {
		f.lookups[budgets[i].UID] = lookup
		maps.Copy(blockers, lookup.blockers)
	}
	return blockers, err
}

// listBlockers is Blockers over every page of a budget's pods.
func listBlockers(budget *policyv1.PodDisruptionBudget, listPods PodLister) (map[string]*Blocker, error) {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return nil, nil // the API server ignores such a budget too
	}
	blockers := map[string]*Blocker{}
	query := PodQuery{Budget: budget, Selector: selector, Limit: podsPerPage}
	for {
		page, err := listPods(query)
		if err != nil {
			return nil, err
		}
		for node, blocker := range Blockers(budget, page.Items) {
			if blockers[node] == nil {
				blockers[node] = blocker
			}
		}
		if page.Continue == "" {
			return blockers, nil
		}
		query.Continue = page.Continue
	}
}

// Exhausted reports whether the API server would refuse to evict a healthy pod of a budget.
func Exhausted(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.DisruptionsAllowed <= 0 || budget.Status.ObservedGeneration < budget.Generation
}

// InTheWay filters budgets, in place, down to the exhausted ones that select any pods.
// A fixed order keeps the reason in a pool's status from changing between passes.
func InTheWay(budgets []policyv1.PodDisruptionBudget) []policyv1.PodDisruptionBudget {
	budgets = slices.DeleteFunc(budgets, func(budget policyv1.PodDisruptionBudget) bool {
		return budget.Spec.Selector == nil || !Exhausted(&budget)
	})
	slices.SortFunc(budgets, func(a, b policyv1.PodDisruptionBudget) int {
		return strings.Compare(string(a.UID), string(b.UID))
	})
	return budgets
}

// Blockers maps each node that a budget keeps from being drained to the first pod
// in the way. The caller passes only pods that the budget selects.
func Blockers(budget *policyv1.PodDisruptionBudget, pods []corev1.Pod) map[string]*Blocker {
	blockers := map[string]*Blocker{}
	if !Exhausted(budget) {
		return blockers
	}
	for i := range pods {
		pod := &pods[i]
		if blockers[pod.Spec.NodeName] != nil || !isEvictedByDrain(pod) || bypassesBudget(pod, budget) {
			continue
		}
		blockers[pod.Spec.NodeName] = &Blocker{
			Pod:    pod.Namespace + "/" + pod.Name,
			Budget: budget.Namespace + "/" + budget.Name,
		}
	}
	return blockers
}

// isEvictedByDrain is false for static pods and the pods of DaemonSets, which a drain leaves.
func isEvictedByDrain(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	ofDaemonSet := owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == "apps/v1"
	return !static && !ofDaemonSet
}

// bypassesBudget follows the API server's rules for pods that are evicted whatever their
// budget allows.
func bypassesBudget(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	phase := pod.Status.Phase
	notRunning := phase == corev1.PodPending || phase == corev1.PodSucceeded || phase == corev1.PodFailed
	if notRunning || pod.DeletionTimestamp != nil {
		return true
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return false
		}
	}
	evictsUnhealthy := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	status := budget.Status
	enoughHealthy := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	return evictsUnhealthy || enoughHealthy
}
