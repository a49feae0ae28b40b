// Package bench holds the benchmarks behind `make bench`. They drive the real binaries on a real API server.
// Each runs once, repeats its workload itself, and reports the median as a named metric.
package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

// medianOf runs a round n times, and returns the median of the times that it gives.
func medianOf(n int, round func(i int) time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = round(i)
	}
	slices.Sort(times)
	return times[n/2]
}

// reportTime also hides ns/op, which would be the time of the whole benchmark with its set-up.
func reportTime(b *testing.B, name string, d time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(d)/float64(time.Millisecond), name+"-ms")
}

func reportPeak(b *testing.B, controller harness.Process) {
	b.ReportMetric(float64(controller.Usage(b).PeakRSS)/(1<<20), "controller-peak-MiB")
}

func patch(b *testing.B, object client.Object, format string, args ...any) {
	harness.Must(b, harness.Cluster(b).Client.Patch(b.Context(), object, client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, format, args...))))
}

const idleFor = 500 * time.Millisecond

// awaitIdle returns once a process has used next to no CPU for idleFor.
func awaitIdle(b *testing.B, process harness.Process) {
	harness.Eventually(b, "the controller is idle", func() error {
		before := process.Usage(b).CPU
		time.Sleep(idleFor)
		if used := process.Usage(b).CPU - before; used > 10*time.Millisecond {
			return fmt.Errorf("it used %s", used)
		}
		return nil
	})
}
