package fleet

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list

// lookupLife bounds how long the pods of an unchanged budget are taken to stay put.
const lookupLife = 20 * time.Second

// Budgets finds the nodes that disruption budgets keep from being drained. Pods are
// not cached: it lists those of each exhausted budget, however many nodes there are.
type Budgets struct {
	cached, live client.Reader

	mu      sync.Mutex
	lookups map[types.UID]lookup
}

type lookup struct {
	version  string
	at       time.Time
	blockers map[string]*rollout.Blocker
}

// Blockers maps each node that cannot be drained now to one reason.
func (b *Budgets) Blockers(ctx context.Context) (map[string]*rollout.Blocker, error) {
	var list policyv1.PodDisruptionBudgetList
	if err := b.cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	budgets := rollout.InTheWay(list.Items)

	b.mu.Lock()
	defer b.mu.Unlock()
	blockers, lookups := map[string]*rollout.Blocker{}, map[types.UID]lookup{}
	for i := range budgets {
		budget := &budgets[i]
		found := b.lookups[budget.UID]
		if found.version != budget.ResourceVersion || time.Since(found.at) > lookupLife {
			var err error
			if found, err = b.lookUp(ctx, budget); err != nil {
				return nil, fmt.Errorf("list the pods of disruption budget %s/%s: %w", budget.Namespace, budget.Name, err)
			}
		}
		lookups[budget.UID] = found
		maps.Copy(blockers, found.blockers)
	}
	b.lookups = lookups
	return blockers, nil
}

func (b *Budgets) lookUp(ctx context.Context, budget *policyv1.PodDisruptionBudget) (lookup, error) {
	found := lookup{version: budget.ResourceVersion, at: time.Now(), blockers: map[string]*rollout.Blocker{}}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return found, nil // the API server ignores such a budget too
	}
	return found, pass.EachPage(ctx, b.live, &corev1.PodList{}, func(pods *corev1.PodList) {
		maps.Copy(found.blockers, rollout.Blockers(budget, pods.Items))
	}, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: selector})
}
