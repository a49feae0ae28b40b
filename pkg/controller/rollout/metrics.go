package rollout

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/laminate-project/laminate/pkg/rollout"
)

var (
	nodesByState = gauge("laminate_pool_nodes",
		"Nodes of a pool that are Updated, Waiting, Updating or Failed.", "state")
	unavailableNodes = gauge("laminate_pool_unavailable_nodes",
		"Nodes of a pool that count against maxUnavailable.")
	blockedDrains = gauge("laminate_pool_blocked_drains",
		"Nodes of a pool whose drain cannot start or finish.")
	driftedNodes = gauge("laminate_pool_drifted_nodes",
		"Nodes of a pool on which a managed file was changed by hand.")
)

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	options := prometheus.GaugeOpts{Name: name, Help: help}
	return promauto.With(metrics.Registry).NewGaugeVec(options, append([]string{"pool"}, labels...))
}

func hasReason(node rollout.NodeStatus, code string) bool {
	return node.Reason != nil && node.Reason.Code == code
}

func recordMetrics(pool string, decision *rollout.Decision) {
	phases := map[rollout.Phase]float64{rollout.Updated: 0, rollout.Waiting: 0, rollout.Updating: 0, rollout.Failed: 0}
	var blocked, drifted float64
	for _, node := range decision.NodeStatuses {
		phases[node.Phase]++
		if hasReason(node, rollout.ReasonDrainBlocked) || hasReason(node, rollout.ReasonDrainTimeout) {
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
