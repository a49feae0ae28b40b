package render

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

var (
	failedObjects = prometheus.NewDesc("laminate_failed_objects",
		"1 for each object that cannot be generated or rendered.", []string{"kind", "name"}, nil)
	degradedPools = prometheus.NewDesc("laminate_pool_degraded",
		"1 while a pool's Degraded condition is true.", []string{"pool"}, nil)
	heldPools = prometheus.NewDesc("laminate_pool_held",
		"1 while a pool is paused or held.", []string{"pool"}, nil)
)

// collector describes the snapshot of the last pass, so it costs nothing between
// scrapes, leaves no series of a deleted object, and is silent on a standby.
type collector struct {
	snapshot atomic.Pointer[evaluate.Snapshot]
}

func (*collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- failedObjects
	descriptions <- degradedPools
	descriptions <- heldPools
}

func (c *collector) Collect(samples chan<- prometheus.Metric) {
	snapshot := c.snapshot.Load()
	if snapshot == nil {
		return
	}
	emit := func(description *prometheus.Desc, isTrue bool, labels ...string) {
		value := 0.0
		if isTrue {
			value = 1
		}
		samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	failed := sets.New[finding.Object]()
	for _, config := range snapshot.Configs {
		if config.Failure != "" {
			failed.Insert(config.Source())
		}
	}
	for _, pool := range snapshot.Pools {
		for _, found := range pool.Findings.Errors() {
			failed.Insert(found.Object)
		}
		_, held := mcv1.HoldOf(pool.Object)
		emit(heldPools, held || pool.Object.Spec.Paused, pool.Object.Name)
		emit(degradedPools, pool.Object.Status.Conditions.IsTrue(mcv1.ConditionDegraded), pool.Object.Name)
	}
	for object := range failed {
		emit(failedObjects, true, object.Kind, object.Name)
	}
}
