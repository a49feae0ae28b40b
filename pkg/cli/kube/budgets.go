package kube

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/laminate-project/laminate/pkg/rollout"
)

// budgetsLife is how long a command that keeps watching relies on one look at the budgets.
const budgetsLife = 10 * time.Second

type budgets struct {
	read     time.Time
	blockers map[string]*rollout.Blocker
}

// blockers is asked only when a node would be drained. Someone who may not list pods
// still gets the rest of the answer.
func (c *Client) blockers(ctx context.Context) map[string]*rollout.Blocker {
	if time.Since(c.budgets.read) > budgetsLife {
		blockers, err := c.readBlockers(ctx)
		if err != nil && ctx.Err() == nil {
			c.Warn(fmt.Errorf("disruption budgets are not taken into account: %w", Explain(err)))
		}
		c.budgets = budgets{read: time.Now(), blockers: blockers}
	}
	return c.budgets.blockers
}

func (c *Client) readBlockers(ctx context.Context) (map[string]*rollout.Blocker, error) {
	var list policyv1.PodDisruptionBudgetList
	if err := c.get(policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")).Do(ctx).Into(&list); err != nil {
		return nil, err
	}
	exhausted := rollout.InTheWay(list.Items)
	found := make([]map[string]*rollout.Blocker, len(exhausted))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range exhausted {
		budget := &exhausted[i]
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil { // the API server ignores any other
			group.Go(func() error {
				var pods corev1.PodList
				err := c.get(Resource("Pod")).Namespace(budget.Namespace).Param("labelSelector", selector.String()).Do(ctx).Into(&pods)
				found[i] = rollout.Blockers(budget, pods.Items)
				return err
			})
		}
	}
	err, blockers := group.Wait(), map[string]*rollout.Blocker{}
	for _, some := range found {
		maps.Copy(blockers, some)
	}
	return blockers, err
}
