// Package bench holds the benchmarks behind `make bench`. They drive the real binaries on a real API server.
// Each runs once, repeats its workload itself, and reports the median as a named metric.
package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"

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
	merge := client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, format, args...))
	harness.Must(b, harness.Cluster(b).Client.Patch(b.Context(), object, merge))
}

// watchAll watches a kind until the benchmark ends. The first events present the existing objects.
func watchAll(b *testing.B, list client.ObjectList) watch.Interface {
	fromAnyVersion := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	events, err := harness.Cluster(b).Client.Watch(b.Context(), list, fromAnyVersion)
	harness.Must(b, err)
	b.Cleanup(events.Stop)
	return events
}

// numberedLayer writes one file of so many lines of 8 bytes, which differs from layer to layer.
func numberedLayer(i int, pool string, lines int) *v1.MachineConfig {
	name := fmt.Sprint("layer-", i)
	return harness.FileLayer(name, pool, "/etc/"+name, strings.Repeat(fmt.Sprintf("%07d\n", i), lines))
}

// numberedConfig sets a key that no other such KubeletConfig sets.
func numberedConfig(i int, pool string) *v1.KubeletConfig {
	return harness.KubeletConfig(fmt.Sprint("config-", i), pool, fmt.Sprintf("staticPodURLHeader: {key-%d: [set]}", i))
}

const idleFor = 500 * time.Millisecond

// awaitIdle returns once a process has used next to no CPU for idleFor.
func awaitIdle(b *testing.B, process harness.Process) { awaitIdleFor(b, process, idleFor) }

// awaitIdleFor returns once a process has used next to no CPU for a whole period.
func awaitIdleFor(b *testing.B, process harness.Process, period time.Duration) {
	harness.Eventually(b, process.Name()+" is idle", func() error {
		before := process.Usage(b).CPU
		time.Sleep(period)
		if used := process.Usage(b).CPU - before; used > 10*time.Millisecond {
			return fmt.Errorf("it used %s", used)
		}
		return nil
	})
}
