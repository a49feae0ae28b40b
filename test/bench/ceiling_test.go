package bench

import (
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

// BenchmarkCeiling is the largest cluster that Kubernetes supports, with 100 pools,
// 1,000 CRs and 2,000 MachineConfigs of 2 KiB beside those generated.
func BenchmarkCeiling(b *testing.B) {
	f := &fleet{b: b, pools: 100, layers: 2000, lines: 256, nodes: 5000, configs: 1000}
	cluster := harness.Cluster(b)
	f.createPools()
	f.createConfigs()
	f.watch()
	controller := harness.StartController(b, cluster.Kubeconfig)
	start := time.Now()
	f.awaitAll()
	reportTime(b, "first-render", time.Since(start))
	controller.Kill()
	controller, _ = startFleet(b, f.nodes)
	awaitIdle(b, controller)
	controller.Kill()

	proxy := harness.NewProxy(b, cluster.Config)
	start = time.Now()
	controller, _ = startUntilIdle(b, proxy.Kubeconfig)
	reportTime(b, "restart", time.Since(start)-idleFor)
	b.ReportMetric(float64(len(proxy.Requests().Writes())), "writes/restart")
	controller.Kill()

	controller, metrics := startUntilIdle(b, cluster.Kubeconfig)
	reportHeartbeats(b, controller, metrics)

	f.events.Stop()
	f.watch()
	f.awaitAll()
	f.reportEdits(controller)

	one := harness.KubeletConfig("one", f.poolOf(0), "podPidsLimit: 4096")
	awaitIdle(b, controller)
	reportTime(b, "new-CR", f.timed(func() { harness.Create(b, one) }))
	awaitIdle(b, controller)
	reportTime(b, "deleted-CR", f.timed(func() { harness.Delete(b, one) }))

	awaitIdle(b, controller)
	wide := harness.KubeletConfig("wide", "", "podPidsLimit: 4096")
	wide.Spec.MachineConfigPoolSelector = harness.Selecting("fleet")
	f.configs += f.pools // the wide CR adds a layer to each pool
	clear(f.final)
	start = time.Now()
	harness.Create(b, wide)
	f.awaitAll()
	reportTime(b, "CR-on-every-pool", time.Since(start))
	awaitStarted(b, f.pools)
	f.reportFloor(controller)
	reportWebhook(b, one)
}

// startUntilIdle waits for the first passes, since a controller also uses no CPU while it waits for a list.
func startUntilIdle(b *testing.B, kubeconfig string, flags ...string) (harness.Process, harness.Metrics) {
	controller, metrics := harness.StartMeteredController(b, kubeconfig, flags...)
	metrics.Passes(b)
	awaitIdle(b, controller)
	return controller, metrics
}

func reportWebhook(b *testing.B, object client.Object) {
	cluster := harness.Cluster(b)
	dryRun := func(int) time.Duration {
		start := time.Now()
		harness.Must(b, cluster.Client.Create(b.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll))
		return time.Since(start)
	}
	object.SetResourceVersion("")
	reportTime(b, "dry-run", medianOf(15, dryRun))
	flag, err := cluster.RegisterWebhook(b.Context())
	harness.Must(b, err)
	startUntilIdle(b, cluster.Kubeconfig, flag)
	harness.Eventually(b, "the webhook answers", func() error { return cluster.CheckWebhook(b.Context()) })
	reportTime(b, "dry-run-with-webhook", medianOf(15, dryRun))
	harness.Delete(b, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "laminate"}})
}

func reportHeartbeats(b *testing.B, controller harness.Process, metrics harness.Metrics) {
	const heartbeats = 500
	const heartbeat = `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`
	passes := metrics.Passes(b)
	cpu := controller.Usage(b).CPU
	for i := range heartbeats {
		now := time.Now().UTC().Format(time.RFC3339)
		beat := client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, heartbeat, now))
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("node-%04d", i)}}
		harness.Must(b, harness.Cluster(b).Client.Status().Patch(b.Context(), node, beat))
	}
	awaitIdle(b, controller)
	b.ReportMetric(float64((controller.Usage(b).CPU-cpu).Microseconds())/heartbeats, "CPU-µs/heartbeat")
	b.ReportMetric(metrics.Passes(b)-passes, "reconciles/500-heartbeats")
}
