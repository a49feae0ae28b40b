package rollout

import (
	corev1 "k8s.io/api/core/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// announce emits an event for each notable change between a pool and its newly stored status.
func (c *controller) announce(pool *mcv1.MachineConfigPool, decision *rollout.Decision) {
	was, is := &pool.Status, &decision.Status
	emit := func(eventType, reason, note string) { c.events.Emit(pool, nil, eventType, reason, note) }
	if startsRollout(pool, decision) {
		emit(corev1.EventTypeNormal, "RolloutStarted", "rolling out "+is.TargetConfig)
	}
	if is.Progress.Started && is.Configuration.Name != was.Configuration.Name {
		emit(corev1.EventTypeNormal, "RolloutFinished", "every node runs "+is.Configuration.Name)
	}
	if isNewlyDegraded(was, is) {
		degraded := is.Conditions.Get(mcv1.ConditionDegraded)
		emit(corev1.EventTypeWarning, degraded.Reason, degraded.Message)
	}
	if isDrainBlocked(is) && !isDrainBlocked(was) {
		for _, node := range decision.NodeStatuses {
			if hasReason(node, rollout.ReasonDrainBlocked) {
				emit(corev1.EventTypeWarning, rollout.ReasonDrainBlocked, node.Name+": "+node.Reason.String())
				break
			}
		}
	}
}

// isNewlyDegraded also holds if a degraded pool has another reason, or one more failed node.
func isNewlyDegraded(was, is *mcv1.MachineConfigPoolStatus) bool {
	const degraded = mcv1.ConditionDegraded
	if !is.Conditions.IsTrue(degraded) {
		return false
	}
	return !was.Conditions.IsTrue(degraded) ||
		was.Conditions.Get(degraded).Reason != is.Conditions.Get(degraded).Reason ||
		was.DegradedMachineCount < is.DegradedMachineCount
}

func isDrainBlocked(status *mcv1.MachineConfigPoolStatus) bool {
	return status.Conditions.Get(mcv1.ConditionUpdating).Reason == rollout.ReasonDrainBlocked
}
