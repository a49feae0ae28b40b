package fleet

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list

// Budgets finds the nodes that disruption budgets keep from being drained. It reads
// budgets from the cache, and pods, which are not cached, from the API server.
type Budgets struct {
	cached, live client.Reader

	mu     sync.Mutex
	finder rollout.BlockerFinder
}

// Blockers maps each node that cannot be drained now to one reason.
func (b *Budgets) Blockers(ctx context.Context) (map[string]*rollout.Blocker, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := b.cached.List(ctx, &budgets, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listPods := func(query rollout.PodQuery) (*corev1.PodList, error) {
		budget, pods := query.Budget, &corev1.PodList{}
		err := b.live.List(ctx, pods, &client.ListOptions{
			Namespace:     budget.Namespace,
			LabelSelector: query.Selector,
			Limit:         query.Limit,
			Continue:      query.Continue,
		})
		if err != nil {
			cancel() // a rollout cannot use half an answer, so spare the API server the rest
			return nil, fmt.Errorf("list the pods of disruption budget %s/%s: %w", budget.Namespace, budget.Name, err)
		}
		return pods, nil
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	blockers, err := b.finder.Find(budgets.Items, time.Now(), listPods)
	if err != nil {
		return nil, err
	}
	return blockers, nil
}
