package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// roundGap paces the rounds. The status writes that follow one render are normally over by the next.
const roundGap = 150 * time.Millisecond

// smallCluster is two pools, a running controller, and a watch of the worker pool.
type smallCluster struct {
	b          *testing.B
	client     client.WithWatch
	controller harness.Process
	pools      watch.Interface
	target     v1.Configuration
}

func startSmallCluster(b *testing.B) *smallCluster {
	harness.CleanUpAfter(b)
	cluster := harness.Cluster(b)
	worker := harness.Pool(v1.WorkerPool)
	harness.Create(b, harness.Pool(v1.MasterPool), worker)
	pools, err := cluster.Client.Watch(b.Context(), &v1.MachineConfigPoolList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: worker.ResourceVersion}},
		client.MatchingFields{"metadata.name": worker.Name})
	harness.Must(b, err)
	b.Cleanup(pools.Stop)
	c := &smallCluster{
		b:          b,
		client:     cluster.Client,
		pools:      pools,
		controller: harness.StartController(b, cluster.Kubeconfig),
	}
	c.awaitTarget(0)
	return c
}

// awaitTarget returns when the watch sees a new target with that many layers.
func (c *smallCluster) awaitTarget(layers int) {
	timeout := time.After(harness.Patience)
	for {
		select {
		case event := <-c.pools.ResultChan():
			pool, ok := event.Object.(*v1.MachineConfigPool)
			if !ok {
				c.b.Fatalf("the watch broke: %v", event)
			}
			if target := pool.Spec.Configuration; target.Name != c.target.Name && len(target.Source) == layers {
				c.target = target
				return
			}
		case <-timeout:
			c.b.Fatalf("no new target of %d layers", layers)
		}
	}
}

// awaitStatuses returns once the statuses of the pool and of a CR tell of the latest edit.
func (c *smallCluster) awaitStatuses(config string) {
	harness.AwaitCompleted(c.b, v1.WorkerPool, len(c.target.Source))
	harness.Await(c.b, config, "has a current status", func(config *v1.KubeletConfig) error {
		status := config.ConfigStatus()
		if status.ObservedGeneration != config.Generation || !status.Conditions.IsTrue(v1.ConditionApplied) {
			return fmt.Errorf("generation %d has the status %v", config.Generation, status)
		}
		return nil
	})
}

// timed measures from the start of the writes until the watch sees their target.
func (c *smallCluster) timed(layers int, write func()) time.Duration {
	time.Sleep(roundGap)
	start := time.Now()
	write()
	c.awaitTarget(layers)
	return time.Since(start)
}

// bareWrites returns the three writes by which a controller answers the edit of a CR.
func bareWrites(b *testing.B, pool string) func(round int) {
	target := harness.MustGet[v1.MachineConfigPool](b, pool).Spec.Configuration
	firstGenerated := slices.IndexFunc(target.Source, func(layer corev1.ObjectReference) bool {
		return harness.GeneratedName.MatchString(layer.Name)
	})
	generated := harness.MustGet[v1.MachineConfig](b, target.Source[firstGenerated].Name)
	rendered := harness.MustGet[v1.MachineConfig](b, target.Name)
	return func(round int) {
		name := v1.RenderedName(pool, fmt.Sprintf("%032x", round))
		generated.Spec.KernelArguments = []string{name}
		harness.Must(b, harness.Cluster(b).Client.Update(b.Context(), generated))
		harness.Create(b, &v1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: rendered.Spec})
		patch(b, harness.Pool(pool), `{"spec":{"configuration":{"name":%q}}}`, name)
	}
}

// BenchmarkEdit patches one CR and waits for the pool's new target. The floor is the same round trip as four bare
// writes. Writes and conflicts are counted in further rounds, since the proxy that counts them would add time.
func BenchmarkEdit(b *testing.B) {
	const rounds = 15
	c := startSmallCluster(b)
	config := harness.KubeletConfig("edited", v1.WorkerPool, "maxPods: 100")
	harness.Create(b, config)
	c.awaitTarget(1)
	maxPods := 100
	edit := func() {
		maxPods++
		patch(b, config, `{"spec":{"kubeletConfig":{"maxPods":%d}}}`, maxPods)
	}

	edited := medianOf(rounds, func(int) time.Duration { return c.timed(1, edit) })
	usage := c.controller.Usage(b)
	c.awaitStatuses(config.Name)
	c.controller.Kill()

	proxy := harness.NewProxy(b, harness.Cluster(b).Config)
	counted := harness.StartController(b, proxy.Kubeconfig)
	c.timed(1, edit)
	proxy.AwaitQuiet(b)
	proxy.Reset()
	for range rounds {
		c.timed(1, edit)
	}
	proxy.AwaitQuiet(b)
	writes := proxy.Requests().Writes()
	counted.Kill()

	bare := bareWrites(b, v1.WorkerPool)
	floor := medianOf(rounds, func(i int) time.Duration {
		return c.timed(1, func() {
			edit()
			bare(i)
		})
	})

	reportTime(b, "edit", edited)
	reportTime(b, "floor", floor)
	b.ReportMetric(float64(edited)/float64(floor), "edit/floor")
	b.ReportMetric(float64(len(writes))/rounds, "writes/edit")
	b.ReportMetric(float64(len(writes.Conflicts()))/rounds, "conflicts/edit")
	b.ReportMetric(float64(usage.PeakRSS)/(1<<20), "controller-peak-MiB")
}

// BenchmarkBurst creates nine CRs at once and waits for the target that holds them all.
func BenchmarkBurst(b *testing.B) {
	const size = 9
	c := startSmallCluster(b)
	reportTime(b, "burst", medianOf(11, func(round int) time.Duration {
		took := c.timed(size, func() {
			var group errgroup.Group
			for i := range size {
				name := fmt.Sprintf("burst-%d-%d", round, i)
				settings := fmt.Sprintf("staticPodURLHeader: {%s: [set]}", name)
				config := harness.KubeletConfig(name, v1.WorkerPool, settings)
				group.Go(func() error { return c.client.Create(b.Context(), config) })
			}
			harness.Must(b, group.Wait())
		})
		c.timed(0, func() { harness.Must(b, c.client.DeleteAllOf(b.Context(), &v1.KubeletConfig{})) })
		return took
	}))
	reportPeak(b, c.controller)
}
