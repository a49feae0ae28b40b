//go:build node

package node

import (
	"fmt"
	"testing"
	"time"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// BenchmarkEditToDone times an edit of maxPods until the pool is Updated, and then the same edit with a rule
// that drains and reboots the node. The node runs one pod, and the pool's settleTime is very short.
func BenchmarkEditToDone(tb *testing.B) {
	b := begin(tb)
	pods := harness.KubeletConfig("pods", pool, "maxPods: 42")
	maxPods := 42
	b.apply(pods)
	expectDisruption := b.disruption()
	edit := func() time.Duration {
		maxPods++
		previous := b.target()
		start := time.Now()
		harness.Edit(b, pods.Name, func(c *v1.KubeletConfig) {
			c.Spec.KubeletConfig = harness.Raw(fmt.Sprint("maxPods: ", maxPods))
		})
		b.awaitUpdated(previous)
		elapsed := time.Since(start)
		b.expectKubelet(int32(maxPods), defaultLogFiles)
		return elapsed
	}
	rule := harness.Layer("50-reboot", pool, "")
	rule.Spec.OnChange = []v1.ChangeRule{{Path: kubeletDropIn, Actions: []v1.Action{{Type: v1.ActionReboot}}}}

	var restart, reboot time.Duration
	for tb.Loop() {
		b.startResident()
		restart += edit()
		expectDisruption(0, 0)
		b.apply(rule.DeepCopy())
		reboot += edit()
		expectDisruption(1, 1)
		b.remove(rule)
	}
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(restart.Seconds()/float64(tb.N), "s/restart")
	tb.ReportMetric(reboot.Seconds()/float64(tb.N), "s/reboot")
	b.remove(pods)
}
