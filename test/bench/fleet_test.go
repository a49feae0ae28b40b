package bench

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// fleet is pools that share layers, nodes and KubeletConfigs evenly.
type fleet struct {
	b                             *testing.B
	pools, layers, nodes, configs int
	// lines is the length of each layer's file, in lines of 8 bytes.
	lines int

	events watch.Interface
	// final holds, by pool, the latest target that has all its layers.
	final map[string]string
	edits int
}

func (f *fleet) poolOf(i int) string { return fmt.Sprintf("pool-%02d", i%f.pools) }

func (f *fleet) createPools() {
	harness.CleanUpAfter(f.b)
	createAll(f.b, f.layers, func(i int) client.Object { return numberedLayer(i, f.poolOf(i), f.lines) })
	createAll(f.b, f.pools, func(i int) client.Object {
		pool := harness.Pool(f.poolOf(i))
		pool.Labels["fleet"] = ""
		return pool
	})
}

func (f *fleet) createConfigs() {
	createAll(f.b, f.configs, func(i int) client.Object { return numberedConfig(i, f.poolOf(i)) })
}

func (f *fleet) watch() {
	f.events = watchAll(f.b, &v1.MachineConfigPoolList{})
	f.final = map[string]string{}
}

func (f *fleet) await(done func() bool) {
	timeout := time.After(3 * harness.Patience)
	for !done() {
		select {
		case event := <-f.events.ResultChan():
			pool, ok := event.Object.(*v1.MachineConfigPool)
			if !ok {
				f.b.Fatalf("the watch broke: %v", event)
			}
			if target := pool.Spec.Configuration; len(target.Source) >= (f.layers+f.configs)/f.pools {
				f.final[pool.Name] = target.Name
			}
		case <-timeout:
			f.b.Fatalf("%d pools have their final target", len(f.final))
		}
	}
}

func (f *fleet) awaitAll() { f.await(func() bool { return len(f.final) == f.pools }) }

// timed returns the time from the start of some writes until the first pool has a new target.
func (f *fleet) timed(write func()) time.Duration {
	time.Sleep(roundGap)
	old := f.final[f.poolOf(0)]
	start := time.Now()
	write()
	f.await(func() bool { return f.final[f.poolOf(0)] != old })
	return time.Since(start)
}

func (f *fleet) edit() {
	f.edits++
	config := harness.KubeletConfig("config-0", f.poolOf(0), "")
	patch(f.b, config, `{"spec":{"kubeletConfig":{"maxPods":%d}}}`, 200+f.edits)
}

// reportEdits times edits of one CR, each once the controller is idle.
func (f *fleet) reportEdits(controller harness.Process) {
	reportTime(f.b, "edit", medianOf(15, func(int) time.Duration {
		awaitIdle(f.b, controller)
		return f.timed(f.edit)
	}))
}

// reportFloor ends the controller, and does its part of an edit by bare writes.
func (f *fleet) reportFloor(controller harness.Process) {
	awaitIdle(f.b, controller)
	reportPeak(f.b, controller)
	controller.Kill()
	bare := bareWrites(f.b, f.poolOf(0))
	reportTime(f.b, "floor", medianOf(15, func(i int) time.Duration {
		return f.timed(func() {
			f.edit()
			bare(i)
		})
	}))
}

// BenchmarkFleet creates 100 CRs over 20 pools with 200 layers and 2,000 nodes, and
// waits for every pool's final target. It then edits one CR.
func BenchmarkFleet(b *testing.B) {
	f := &fleet{b: b, pools: 20, layers: 200, nodes: 2000, configs: 100, lines: 256}
	f.createPools()
	controller, _ := startFleet(b, f.nodes)
	f.watch()

	idle := controller.Usage(b)
	start := time.Now()
	f.createConfigs()
	f.awaitAll()
	reportTime(b, "fleet", time.Since(start))
	awaitStarted(b, f.pools) // statuses, pruning and each pool's first node follow
	awaitIdle(b, controller)
	b.ReportMetric((controller.Usage(b).CPU - idle.CPU).Seconds(), "controller-CPU-s")

	f.reportEdits(controller)
	reportPeak(b, controller)
}

// awaitStarted returns once so many pools have started a node.
func awaitStarted(b *testing.B, pools int) {
	harness.Eventually(b, "the pools have started", func() error {
		var list v1.MachineConfigPoolList
		harness.Must(b, harness.Cluster(b).Client.List(b.Context(), &list))
		started := 0
		for _, pool := range list.Items {
			if pool.Status.Progress.Started {
				started++
			}
		}
		if started < pools {
			return fmt.Errorf("%d have", started)
		}
		return nil
	})
}

// BenchmarkShapes edits one CR of a single pool that is large in one way.
func BenchmarkShapes(b *testing.B) {
	for _, shape := range []struct {
		name string
		fleet
	}{
		{"2000-tiny-layers", fleet{layers: 2000, lines: 1, configs: 1}},
		{"500-CRs", fleet{configs: 500}},
		{"4-files-of-200-KiB", fleet{layers: 4, lines: 25600, configs: 1}},
		{"5000-nodes", fleet{nodes: 5000, configs: 1}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			f := &shape.fleet
			f.b = b
			f.pools = 1
			f.createPools()
			f.createConfigs()
			f.watch()
			controller := harness.StartController(b, harness.Cluster(b).Kubeconfig)
			f.awaitAll()
			controller.Kill()
			controller, _ = startFleet(b, f.nodes)
			f.reportEdits(controller)
			f.reportFloor(controller)
		})
	}
}
