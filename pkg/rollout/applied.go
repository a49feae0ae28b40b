package rollout

import (
	"cmp"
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
// Once true the condition stays true, whatever other objects do, until this CR's share
// of the nodes' config changes. Its message names no target and no count, so that a
// rollout does not cost a write for every CR of the pool.
func (r Reach) Applied(config mcv1.Config, next *mcv1.ConfigStatus, accepted metav1.Condition) metav1.Condition {
	if accepted.Status != metav1.ConditionTrue {
		return mcv1.NewCondition(mcv1.ConditionApplied, false, accepted.Reason, "this generation has not been accepted")
	}
	applied := mcv1.NewCondition(mcv1.ConditionApplied, true, ReasonApplied, r.appliedMessage(next.Pools))
	if wasApplied(config, next, applied) {
		return applied
	}
	if behind := r.behind(next.Pools); behind != nil {
		return mcv1.NewCondition(mcv1.ConditionApplied, false, behind.Code, behind.String())
	}
	return applied
}

// appliedMessage has the pools' pins in it, so that wasApplied notices a change of one.
func (r Reach) appliedMessage(pools []string) string {
	described := slices.Clone(pools)
	for i, name := range pools {
		if pin := r[name].Pool.Pin(); pin != "" {
			described[i] += fmt.Sprintf(" (pinned to %s)", quoted(pin))
		}
	}
	return "in effect on every node of " + strings.Join(described, ", ")
}

// wasApplied reports whether a CR already has the condition, for the same generation,
// pools and overridden settings.
func wasApplied(config mcv1.Config, next *mcv1.ConfigStatus, applied metav1.Condition) bool {
	last := config.ConfigStatus()
	was := last.Conditions.Get(mcv1.ConditionApplied)
	asStored := mcv1.Conditions{}.Next(0, metav1.Time{}, applied)[0] // a long message is cut short
	return was.Status == metav1.ConditionTrue &&
		was.ObservedGeneration == config.GetGeneration() &&
		was.Message == asStored.Message &&
		slices.Equal(last.Pools, next.Pools) &&
		slices.Equal(last.Overridden, next.Overridden)
}

// behind says why some of the pools do not run what their objects give, or returns nil.
// A pool that has a problem goes before one that is only updating.
func (r Reach) behind(pools []string) (updating *Reason) {
	for _, name := range pools {
		reason := r[name].behind()
		if reason != nil && reason.Code != ReasonUpdating {
			return reason
		}
		updating = cmp.Or(updating, reason)
	}
	return updating
}

// behind says why some node of a pool does not run what its objects give now.
func (p *PoolReach) behind() *Reason {
	pool, name := p.Pool, p.Pool.Name
	updating := because(ReasonUpdating, "not yet on every node of pool %s", name)
	switch {
	case p.Render.Pending:
		return updating
	case p.Render.Findings.Failed():
		return because(ReasonRenderFailed, "pool %s does not render", name).
			withRemedy("see its RenderDegraded condition")
	case pool.Pin() != "" && pool.Pin() != p.Render.Name:
		return Pinned(pool)
	case p.AllRun:
		return nil
	}
	if hold := Hold(pool); hold != nil {
		return because(hold.Code, "pool %s: %s", name, hold)
	}
	return cmp.Or(p.degraded(), updating)
}

// degraded returns the pool's Degraded condition, if that is about the pool's present render.
func (p *PoolReach) degraded() *Reason {
	status := &p.Pool.Status
	degraded := status.Conditions.Get(mcv1.ConditionDegraded)
	if degraded.Status != metav1.ConditionTrue || degraded.Reason == ReasonContested {
		return nil
	}
	// A failed node that does not halt the pool failed on an earlier target.
	failedEarlier := status.Conditions.IsTrue(mcv1.ConditionNodeDegraded) && status.Progress.HaltedBy == ""
	if failedEarlier || status.TargetConfig != p.Render.Name {
		return nil
	}
	return because(degraded.Reason, "pool %s is degraded", p.Pool.Name).
		withRemedy("see `laminate status %s`", p.Pool.Name)
}
