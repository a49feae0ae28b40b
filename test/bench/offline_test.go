package bench

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/oversized"
)

const layerManifest = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-layer-%04[1]d
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
      - path: /etc/bench/%[1]d.conf
        mode: 0644
        contents:
          source: data:text/plain;base64,%[2]s
    systemd:
      units:
      - name: bench-%[1]d.service
        enabled: true
        contents: |
          [Service]
          ExecStart=/usr/bin/cat /etc/bench/%[1]d.conf
          [Install]
          WantedBy=multi-user.target
`

// writeLayers returns a directory of n manifests, each a layer of one 256-byte file and one unit.
func writeLayers(b *testing.B, n int) string {
	dir := b.TempDir()
	random := rand.NewChaCha8([32]byte{})
	for i := range n {
		contents := make([]byte, 256)
		_, _ = random.Read(contents) // It cannot fail.
		manifest := fmt.Appendf(nil, layerManifest, i, base64.StdEncoding.EncodeToString(contents))
		harness.Must(b, renameio.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), manifest, 0o644))
	}
	return dir
}

// BenchmarkOfflineRender times `laminate render` as a whole process.
func BenchmarkOfflineRender(b *testing.B) {
	harness.Binary(b, "laminate")
	for _, layers := range []int{50, 500, 1000} {
		b.Run(fmt.Sprint("layers=", layers), func(b *testing.B) {
			dir := writeLayers(b, layers)
			var result harness.Result
			reportTime(b, "render", medianOf(9, func(int) time.Duration {
				start := time.Now()
				result = harness.Laminate(b, "", "render", "-f", dir, "--pool", v1.WorkerPool, "-o", "json")
				if result.ExitCode != 0 {
					b.Fatal(result.Stderr)
				}
				return time.Since(start)
			}))
			var object v1.MachineConfig
			harness.Must(b, json.Unmarshal([]byte(result.Stdout), &object))
			config, err := rendered.Open(&object)
			harness.Must(b, err)
			if len(config.Files) != layers || len(config.Units) != layers {
				b.Fatalf("%d files and %d units", len(config.Files), len(config.Units))
			}
		})
	}
}

// offlineShapes are repositories that are ten times the usual size in one way. Each is a list of files.
var offlineShapes = []struct {
	name  string
	files func(b *testing.B) []string
}{
	{"10000-tiny-files", func(b *testing.B) []string { return each(b, 10_000, tinyLayer) }},
	{"10000-documents", func(b *testing.B) []string {
		return []string{strings.Join(each(b, 10_000, tinyLayer), "---\n")}
	}},
	{"10000-layers-on-one-path", func(b *testing.B) []string {
		return []string{strings.Join(each(b, 10_000, func(i int) any {
			layer := harness.FileLayer(fmt.Sprint("layer-", i), v1.WorkerPool, "/etc/contested", fmt.Sprintln(i))
			layer.Spec.KernelArguments = []string{fmt.Sprint("hugepages=", i)}
			return layer
		}), "---\n")}
	}},
	{"10-files-of-1-MiB", func(b *testing.B) []string {
		return each(b, 10, func(i int) any {
			contents := strings.Repeat(fmt.Sprintf("%031d\n", i), 1<<15)
			return harness.FileLayer(fmt.Sprint("layer-", i), v1.WorkerPool, fmt.Sprint("/etc/huge-", i), contents)
		})
	}},
	{"100-pools-of-200-layers", func(b *testing.B) []string {
		return append(each(b, 200, tinyLayer), each(b, 100, func(i int) any {
			pool := harness.Pool(fmt.Sprint("pool-", i), v1.WorkerPool)
			pool.Labels[harness.PoolLabel(v1.WorkerPool)] = ""
			return pool
		})...)
	}},
	{"1000-CRs", func(b *testing.B) []string {
		return each(b, 1000, func(i int) any { return numberedConfig(i, v1.WorkerPool) })
	}},
}

func tinyLayer(i int) any {
	return harness.FileLayer(fmt.Sprint("layer-", i), v1.WorkerPool, fmt.Sprint("/etc/tiny/", i), fmt.Sprintln(i))
}

func each(b *testing.B, n int, object func(i int) any) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = harness.Documents(b, object(i))
	}
	return texts
}

// BenchmarkOfflineShapes runs each offline command on each shape. One plan adds a CR that
// selects the worker pools, and the other adds everything.
func BenchmarkOfflineShapes(b *testing.B) {
	harness.Binary(b, "laminate")
	for _, shape := range offlineShapes {
		b.Run(shape.name, func(b *testing.B) {
			dir, empty := b.TempDir(), b.TempDir()
			for i, text := range shape.files(b) {
				harness.Must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o644))
			}
			added := writeManifest(b, b.TempDir(), harness.KubeletConfig("pids", v1.WorkerPool, "podPidsLimit: 4096"))
			const rounds = 3
			timeCommand(b, rounds, "render", "rendered-worker-", "render", "-f", dir)
			timeCommand(b, rounds, "validate", " valid", "validate", "-f", dir)
			timeCommand(b, rounds, "explain", "SET BY", "explain", v1.WorkerPool, "-f", dir)
			timeCommand(b, rounds, "plan-one", "1 object to change", "plan", "--from", dir, "-f", dir, "-f", added)
			timeCommand(b, rounds, "plan-all", "objects to change", "plan", "--from", empty, "-f", dir)
		})
	}
}

// BenchmarkRefusals times the refusal of input past each limit, with memory capped at 512 MiB.
func BenchmarkRefusals(b *testing.B) {
	harness.Binary(b, "laminate")
	for _, input := range oversized.Inputs {
		b.Run(input.Name, func(b *testing.B) {
			flags := input.Write(b, b.TempDir())
			reportTime(b, "refusal", medianOf(3, func(int) time.Duration {
				start := time.Now()
				input.Check(b, flags)
				return time.Since(start)
			}))
		})
	}
}

// BenchmarkLayerMemory reports the heap that a layer of one 2 KiB file holds beside its
// object, once it is parsed and once it is also merged with 19 others.
func BenchmarkLayerMemory(b *testing.B) {
	const count, perPool = 2000, 20
	objects := make([]*v1.MachineConfig, count)
	layers := make([]render.Layer, count)
	for i := range objects {
		objects[i] = numberedLayer(i, v1.WorkerPool, 256)
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only empties pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / count
	}
	before := heap()
	for i, object := range objects {
		layers[i] = render.Layer{Name: object.Name, Content: render.Parse(object.Spec)}
	}
	b.ReportMetric(heap()-before, "parsed-bytes")
	var results []*render.Result
	for pool := range slices.Chunk(layers, perPool) {
		result := render.Merge(pool)
		if result.Config == nil {
			b.Fatal(result.Findings)
		}
		results = append(results, result)
	}
	b.ReportMetric(heap()-before, "merged-bytes")
	b.ReportMetric(0, "ns/op")
	runtime.KeepAlive([]any{objects, results})
}
