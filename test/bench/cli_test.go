package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func writeManifest(b *testing.B, dir string, object client.Object) string {
	text, err := yaml.Marshal(object)
	harness.Must(b, err)
	path := filepath.Join(dir, object.GetName()+".yaml")
	harness.Must(b, renameio.WriteFile(path, text, 0o644))
	return path
}

// timeCommand reports a command's time as a whole process, once its output is seen to be right.
func timeCommand(b *testing.B, rounds int, metric, want string, args ...string) {
	reportTime(b, metric, medianOf(rounds, func(int) time.Duration {
		start := time.Now()
		if result := harness.Laminate(b, "", args...); !strings.Contains(result.Stdout, want) {
			b.Fatalf("laminate %v does not say %q: %.2000s%s", args, want, result.Stdout, result.Stderr)
		}
		return time.Since(start)
	}))
}

// BenchmarkOfflineCommands reads a repository of layers and five KubeletConfigs. The plan
// compares the repository with a copy in which one KubeletConfig differs.
func BenchmarkOfflineCommands(b *testing.B) {
	harness.Binary(b, "laminate")
	for _, layers := range []int{25, 1000} {
		b.Run(fmt.Sprint("objects=", layers+5), func(b *testing.B) {
			old, next := writeLayers(b, layers), b.TempDir()
			for i := range 5 {
				config := harness.KubeletConfig(fmt.Sprint("pods-", i), v1.WorkerPool, fmt.Sprint("maxPods: ", 200+i))
				writeManifest(b, old, config)
			}
			harness.Must(b, os.CopyFS(next, os.DirFS(old)))
			writeManifest(b, next, harness.KubeletConfig("pods-4", v1.WorkerPool, "maxPods: 300"))

			timeCommand(b, 9, "validate", " valid", "validate", "-f", next)
			timeCommand(b, 9, "explain", "maxPods = 300", "explain", v1.WorkerPool, "maxPods", "-f", next)
			timeCommand(b, 9, "plan", "maxPods: 204 -> 300", "plan", "--from", old, "-f", next)
		})
	}
}

// BenchmarkCommandsOnFleet asks about fleets at rest. One plan is for a CR on every pool that
// drains every node, and the other for all the layers as they are.
func BenchmarkCommandsOnFleet(b *testing.B) {
	for _, shape := range []struct {
		name                          string
		pools, layers, configs, nodes int
	}{
		{"3-nodes", 1, 5, 1, 3},
		{"2000-layers-in-100-pools", 100, 2000, 100, 100},
		{"2000-nodes-in-20-pools", 20, 200, 100, 2000},
		{"5000-nodes-in-one-pool", 1, 10, 5, 5000},
	} {
		b.Run(shape.name, func(b *testing.B) {
			harness.CleanUpAfter(b)
			poolOf := func(i int) string { return fmt.Sprintf("pool-%02d", i%shape.pools) }
			layer := func(i int) client.Object { return numberedLayer(i, poolOf(i), 256) }
			createAll(b, shape.layers, layer)
			createAll(b, shape.configs, func(i int) client.Object { return numberedConfig(i, poolOf(i)) })
			createAll(b, shape.pools, func(i int) client.Object {
				pool := harness.Pool(poolOf(i))
				pool.Labels[harness.PoolLabel("all")] = ""
				return pool
			})
			controller, _ := startFleet(b, shape.nodes)
			controller.Kill()
			added := writeManifest(b, b.TempDir(), harness.KubeletConfig("pids", "all", "podPidsLimit: 4096"))
			same := b.TempDir()
			for i := range shape.layers {
				writeManifest(b, same, layer(i))
			}
			timeOnCluster(b, "status", fmt.Sprintf("%d/%[1]d", shape.nodes/shape.pools), "status")
			timeOnCluster(b, "plan", fmt.Sprint(shape.nodes, " nodes to update"), "plan", "-f", added)
			timeOnCluster(b, "plan-same", "No changes.", "plan", "-f", same)
			timeOnCluster(b, "explain", "/etc/layer-0", "explain", poolOf(0))
			timeOnCluster(b, "history", "target", "history", poolOf(0))
			timeOnCluster(b, "diff", "from", "diff", poolOf(0), poolOf(1))
		})
	}
}

// timeOnCluster also reports how many requests the command sends.
func timeOnCluster(b *testing.B, metric, want string, args ...string) {
	cluster := harness.Cluster(b)
	timeCommand(b, 5, metric, want, append(args, "--kubeconfig", cluster.Kubeconfig)...)
	proxy := harness.NewProxy(b, cluster.Config)
	harness.Laminate(b, "", append(args, "--kubeconfig", proxy.Kubeconfig)...)
	b.ReportMetric(float64(len(proxy.Requests())), metric+"-requests")
}
