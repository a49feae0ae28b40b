package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/rollout"
)

// budgetCache is the last look at the disruption budgets.
type budgetCache struct {
	readAt   time.Time
	blockers map[string]*rollout.Blocker
}

// blocker returns what keeps a node from being drained, if anything does. A failure is only
// a warning, so that someone who may not list pods still gets the rest of the answer.
func (c *Client) blocker(ctx context.Context, node string) *rollout.Blocker {
	if time.Since(c.budgets.readAt) > rollout.BlockersLifetime {
		blockers, err := c.readBlockers(ctx)
		if err != nil && ctx.Err() == nil {
			c.Warn(fmt.Errorf("disruption budgets are not taken into account: %w", Explain(err)))
		}
		c.budgets = budgetCache{readAt: time.Now(), blockers: blockers}
	}
	return c.budgets.blockers[node]
}

func (c *Client) readBlockers(ctx context.Context) (map[string]*rollout.Blocker, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := c.List(ctx, &budgets); err != nil {
		return nil, err
	}
	listPods := func(query rollout.PodQuery) (*corev1.PodList, error) {
		pods := &corev1.PodList{}
		return pods, c.List(ctx, pods, &client.ListOptions{
			Namespace:     query.Budget.Namespace,
			LabelSelector: query.Selector,
			Limit:         query.Limit,
			Continue:      query.Continue,
		})
	}
	finder := rollout.BlockerFinder{Parallel: parallelRequests}
	return finder.Find(budgets.Items, time.Now(), listPods)
}
