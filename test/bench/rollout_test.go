package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func createAll(b *testing.B, n int, object func(i int) client.Object) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return harness.Cluster(b).Client.Create(b.Context(), object(i)) })
	}
	harness.Must(b, group.Wait())
}

// fleetNode is at rest on its pool's target, and lists 50 images as a kubelet does.
func fleetNode(i int, pool *v1.MachineConfigPool) *corev1.Node {
	node := harness.Node(fmt.Sprintf("node-%04d", i), harness.NodeLabel(pool.Name))
	node.Annotations = scripted.Done(pool.Status.TargetConfig)
	for image := range 50 {
		name := fmt.Sprintf("registry.example/team/service-%02d", image)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%064x", name, image), name + ":v1.2.3"}, SizeBytes: 1 << 27,
		})
	}
	return node
}

// awaitUpdated returns the pools once all are Updated and have so many nodes between them.
func awaitUpdated(b *testing.B, nodes int) (pools v1.MachineConfigPoolList) {
	harness.Eventually(b, "every pool is updated", func() error {
		harness.Must(b, harness.Cluster(b).Client.List(b.Context(), &pools))
		counted := 0
		for _, pool := range pools.Items {
			counted += int(pool.Status.MachineCount)
			if !pool.Status.Conditions.IsTrue(v1.ConditionUpdated) {
				return fmt.Errorf("%s is not", pool.Name)
			}
		}
		if counted != nodes {
			return fmt.Errorf("%d nodes are counted", counted)
		}
		return nil
	})
	return pools
}

// startFleet returns a fresh controller on pools that are at rest with their nodes,
// so that its memory covers a start on the full fleet and not the filling of it.
func startFleet(b *testing.B, nodes int) (harness.Process, v1.MachineConfigPoolList) {
	cluster := harness.Cluster(b)
	first := harness.StartController(b, cluster.Kubeconfig)
	pools := awaitUpdated(b, 0)
	first.Kill()
	createAll(b, nodes, func(i int) client.Object { return fleetNode(i, &pools.Items[i%len(pools.Items)]) })
	controller := harness.StartController(b, cluster.Kubeconfig)
	return controller, awaitUpdated(b, nodes)
}

// BenchmarkRollout updates 50 nodes of a pool one at a time, with agents that answer
// at once. A step runs from one node's start to the next's, the agent's write included.
func BenchmarkRollout(b *testing.B) {
	const steps = 50
	for _, nodes := range []int{50, 5000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			harness.CleanUpAfter(b)
			pool := harness.Pool(v1.WorkerPool)
			pool.Spec.Rollout.SettleTime = "0s"
			harness.Create(b, pool)
			controller, _ := startFleet(b, nodes)
			agents := scripted.Run(b, harness.Cluster(b).Client, scripted.Always(scripted.Behaviour{}))

			harness.Create(b, harness.KubeletConfig("pods", v1.WorkerPool, "maxPods: 200"))
			harness.Eventually(b, "the nodes have started", func() error {
				if started := len(agents.Starts()); started < steps {
					return fmt.Errorf("%d have", started)
				}
				return nil
			})
			if out := agents.MostUnavailable(); out != 1 {
				b.Errorf("%d nodes were out at once", out)
			}
			starts := agents.Starts()
			reportTime(b, "step", medianOf(steps-1, func(i int) time.Duration {
				return starts[i+1].Time.Sub(starts[i].Time)
			}))
			reportPeak(b, controller)
		})
	}
}
