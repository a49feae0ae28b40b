package rollout

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
)

var (
	nodesByState     = gauge("laminate_pool_nodes", "Nodes of a pool that are Updated, Waiting, Updating or Failed.", "state")
	unavailableNodes = gauge("laminate_pool_unavailable_nodes", "Nodes of a pool that count against maxUnavailable.")
	blockedDrains    = gauge("laminate_pool_blocked_drains", "Nodes of a pool whose drain cannot start or finish.")
	driftedNodes     = gauge("laminate_pool_drifted_nodes", "Nodes of a pool on which a managed file was changed by hand.")
)

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"pool"}, labels...))
}

func recordMetrics(pool string, decision *rollout.Decision) {
	phases := map[rollout.Phase]float64{rollout.Updated: 0, rollout.Waiting: 0, rollout.Updating: 0, rollout.Failed: 0}
	var blocked, drifted float64
	for _, node := range decision.Nodes {
		phases[node.Phase]++
		if node.Reason != nil && (node.Reason.Code == rollout.ReasonDrainBlocked || node.Reason.Code == rollout.ReasonDrainTimeout) {
			blocked++
		}
		if node.Drift != "" {
			drifted++
		}
	}
	for phase, nodes := range phases {
		nodesByState.WithLabelValues(pool, string(phase)).Set(nodes)
	}
	unavailableNodes.WithLabelValues(pool).Set(float64(decision.Status.UnavailableMachineCount))
	blockedDrains.WithLabelValues(pool).Set(blocked)
	driftedNodes.WithLabelValues(pool).Set(drifted)
}

func forgetMetrics(pool string) {
	for _, gauge := range []*prometheus.GaugeVec{nodesByState, unavailableNodes, blockedDrains, driftedNodes} {
		gauge.DeletePartialMatch(prometheus.Labels{"pool": pool})
	}
}

// announce emits an event for each turn that a newly stored status marks.
func (c *controller) announce(pool *mcv1.MachineConfigPool, decision *rollout.Decision) {
	was, is := &pool.Status, &decision.Status
	emit := func(eventType, reason, note string) { c.events.Emit(pool, nil, eventType, reason, note) }
	if starts(pool, decision) {
		emit(corev1.EventTypeNormal, "RolloutStarted", "rolling out "+is.TargetConfig)
	}
	if is.Progress.Started && is.Configuration.Name != was.Configuration.Name {
		emit(corev1.EventTypeNormal, "RolloutFinished", "every node runs "+is.Configuration.Name)
	}
	if degraded, before := is.Conditions.Get(mcv1.ConditionDegraded), was.Conditions.Get(mcv1.ConditionDegraded); degraded.Status == metav1.ConditionTrue &&
		(before.Status != metav1.ConditionTrue || before.Reason != degraded.Reason || is.DegradedMachineCount > was.DegradedMachineCount) {
		emit(corev1.EventTypeWarning, degraded.Reason, degraded.Message)
	}
	if is.Conditions.Get(mcv1.ConditionUpdating).Reason == rollout.ReasonDrainBlocked && was.Conditions.Get(mcv1.ConditionUpdating).Reason != rollout.ReasonDrainBlocked {
		for _, node := range decision.Nodes {
			if node.Reason != nil && node.Reason.Code == rollout.ReasonDrainBlocked {
				emit(corev1.EventTypeWarning, rollout.ReasonDrainBlocked, node.Name+": "+node.Reason.String())
				break
			}
		}
	}
}
