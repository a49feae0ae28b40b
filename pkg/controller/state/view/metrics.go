package view

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

var renderDuration = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "laminate_render_duration_seconds",
	Help:    "Time to work out the pools' configs, each time that one of them changes.",
	Buckets: prometheus.ExponentialBuckets(0.0005, 3, 10),
})

// evaluateTimed leaves out of the histogram the many evaluations that merge nothing,
// such as those after a status write.
func evaluateTimed(objects evaluate.Objects, earlier *evaluate.Snapshot) *evaluate.Snapshot {
	start := time.Now()
	snapshot := evaluate.New(objects, earlier)
	rendersAnew := func(pool *evaluate.Pool) bool {
		return pool.Name != "" && pool.Name != renderedName(earlier, pool.Object.Name)
	}
	if slices.ContainsFunc(snapshot.Pools, rendersAnew) {
		renderDuration.Observe(time.Since(start).Seconds())
	}
	return snapshot
}

// renderedName returns the name of the config that a pool renders to, or "" if there is none.
// The snapshot may be nil.
func renderedName(snapshot *evaluate.Snapshot, poolName string) string {
	if snapshot == nil {
		return ""
	}
	if pool := snapshot.Pool(poolName); pool != nil {
		return pool.Name
	}
	return ""
}
