package rollout

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Reach says, by pool name, how far each pool's objects have reached its nodes.
type Reach map[string]*PoolReach

// PoolReach is one pool's part of a Reach.
type PoolReach struct {
	Pool   *mcv1.MachineConfigPool
	Render Render
	// AllRun says that every member is Done on Render.Name.
	AllRun bool
}

// Applied returns the Applied condition of a config CR. next is its new status,
// with pools and overridden filled in, and accepted its new Accepted condition.
//
// Once true it stays true, whatever other objects do, until this CR's share of the
// nodes' config changes. Its message names no target and no count, so that a
// rollout does not cost a write for every CR of the pool.
func (r Reach) Applied(config mcv1.Config, next *mcv1.ConfigStatus, accepted metav1.Condition) metav1.Condition {
	if accepted.Status != metav1.ConditionTrue {
		return mcv1.NewCondition(mcv1.ConditionApplied, false, accepted.Reason, "this generation has not been accepted")
	}
	// The pins are in the message so that a change of one is noticed.
	reached := slices.Clone(next.Pools)
	for i, name := range next.Pools {
		if pin := r[name].Pool.Pin(); pin != "" {
			reached[i] += fmt.Sprintf(" (pinned to %s)", quoted(pin))
		}
	}
	applied := mcv1.NewCondition(mcv1.ConditionApplied, true, ReasonApplied, "in effect on every node of "+strings.Join(reached, ", "))

	last := config.ConfigStatus()
	was := last.Conditions.Get(mcv1.ConditionApplied)
	stored := mcv1.Conditions{}.Next(0, metav1.Time{}, applied)[0] // a long message is stored cut short
	if was.Status == metav1.ConditionTrue && was.ObservedGeneration == config.GetGeneration() && was.Message == stored.Message &&
		slices.Equal(last.Pools, next.Pools) && slices.Equal(last.Overridden, next.Overridden) {
		return applied
	}

	var waiting *Reason
	for _, name := range next.Pools {
		why := r[name].behind()
		if why != nil && (waiting == nil || waiting.Code == ReasonUpdating && why.Code != ReasonUpdating) {
			waiting = why
		}
	}
	if waiting != nil {
		return mcv1.NewCondition(mcv1.ConditionApplied, false, waiting.Code, waiting.String())
	}
	return applied
}

// behind says why some node of a pool does not run what its objects give now.
func (p *PoolReach) behind() *Reason {
	pool, name, render := p.Pool, p.Pool.Name, p.Render
	updating := because(ReasonUpdating, "not yet on every node of pool %s", name)
	switch {
	case render.Pending:
		return updating
	case render.Findings.Failed():
		return because(ReasonRenderFailed, "pool %s does not render", name).fix("see its RenderDegraded condition")
	case pool.Pin() != "" && pool.Pin() != render.Name:
		return Pinned(pool)
	case p.AllRun:
		return nil
	}
	if why := Hold(pool); why != nil {
		return because(why.Code, "pool %s: %s", name, why)
	}
	// A failure on an earlier target is not this generation's.
	if degraded := pool.Status.Conditions.Get(mcv1.ConditionDegraded); degraded.Status == metav1.ConditionTrue && pool.Status.TargetConfig == render.Name &&
		(pool.Status.Progress.HaltedBy != "" || !pool.Status.Conditions.IsTrue(mcv1.ConditionNodeDegraded)) && degraded.Reason != ReasonContested {
		return because(degraded.Reason, "pool %s is degraded", name).fix("see `laminate status %s`", name)
	}
	return updating
}
