package bench

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

// A shape is a config, of which each revision changes one item.
type shape func(revision int) *rendered.Config

func needsNothing(path string) []v1.ChangeRule {
	return []v1.ChangeRule{{Path: path, Actions: []v1.Action{{Type: v1.ActionNone}}}}
}

// smallFiles are of 1 KiB, twenty to a directory.
func smallFiles(count int) shape {
	return func(revision int) *rendered.Config {
		config := &rendered.Config{OnChange: needsNothing("/etc/many")}
		for i := range count {
			config.Files = append(config.Files, rendered.File{
				Node:     ign.Node{Path: fmt.Sprintf("/etc/many/%03d/%04d", i/20, i)},
				Contents: bytes.Repeat(fmt.Appendf(nil, "%04d\n", i), 205),
			})
		}
		config.Files[0].Contents = fmt.Append(nil, revision)
		return config
	}
}

// largeFiles are four of 4 MiB.
func largeFiles(revision int) *rendered.Config {
	config := &rendered.Config{OnChange: needsNothing("/etc/large")}
	for i, seed := range []int{4 + revision, 1, 2, 3} {
		config.Files = append(config.Files, rendered.File{
			Node:     ign.Node{Path: fmt.Sprint("/etc/large/", i)},
			Contents: bytes.Repeat(fmt.Appendf(nil, "%015d\n", seed), 1<<18-64),
		})
	}
	return config
}

// manyUnits are 500, each with a drop-in and restarted when it changes. Every tenth is disabled.
func manyUnits(revision int) *rendered.Config {
	config := &rendered.Config{}
	for i := range 500 {
		name := fmt.Sprintf("unit-%03d.service", i)
		contents := fmt.Sprintf("[Service]\nExecStart=/bin/sleep %d\n[Install]\nWantedBy=multi-user.target\n", i)
		config.Units = append(config.Units, ign.Unit{
			Name:     name,
			Enabled:  new(i%10 != 9),
			Contents: &contents,
			Dropins:  []ign.Dropin{{Name: "a.conf", Contents: new("[Service]\nNice=1\n")}},
		})
		restart := v1.Action{Type: v1.ActionRestart, Restart: &v1.Service{ServiceName: name}}
		config.OnChange = append(config.OnChange, v1.ChangeRule{Unit: name, Actions: []v1.Action{restart}})
	}
	config.Units[0].Dropins[0].Contents = new(fmt.Sprintf("[Service]\nEnvironment=REVISION=%d\n", revision))
	return config
}

// timedAgent is an agent on a simulated host.
type timedAgent struct {
	*harness.SoloNode
	b     *testing.B
	nodes watch.Interface
}

func startAgent(b *testing.B) timedAgent {
	harness.CleanUpAfter(b)
	node := harness.NewSoloNode(b, "solo").Start()
	return timedAgent{SoloNode: node, b: b, nodes: watchAll(b, &corev1.NodeList{})}
}

// time measures from the write of desiredConfig until a watch sees the attempt end. The attempt
// must end in the given state.
func (a timedAgent) time(config *rendered.Config, state string) time.Duration {
	name := a.Publish(config)
	a.Allow(name)
	time.Sleep(roundGap)
	start := time.Now()
	a.Annotate(v1.DesiredConfigAnnotation, name)
	for event := range a.nodes.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			break
		}
		seen := node.Annotations
		attempted := seen[v1.DesiredConfigAnnotation] == name && seen[v1.LastAttemptAnnotation] == v1.Attempt(seen)
		if attempted && seen[v1.StateAnnotation] != v1.StateWorking {
			if seen[v1.StateAnnotation] != state {
				a.b.Fatalf("the node is %s: %s", seen[v1.StateAnnotation], seen[v1.ReasonAnnotation])
			}
			return time.Since(start)
		}
	}
	a.b.Fatal("the watch broke")
	return 0
}

// report gives the median time of some rounds, and the agent's CPU time for one.
func (a timedAgent) report(name string, rounds int, round func(i int) time.Duration) {
	before := a.Agent.Usage(a.b)
	reportTime(a.b, name, medianOf(rounds, round))
	reportTime(a.b, name+"-cpu", (a.Agent.Usage(a.b).CPU-before.CPU)/time.Duration(rounds))
}

// reportIdle watches the agent do nothing for ten seconds.
func (a timedAgent) reportIdle() {
	// A second after its last pass the agent frees memory, so a shorter lull is not yet idleness.
	awaitIdleFor(a.b, a.Agent, 2*time.Second)
	a.Proxy.Reset()
	before := a.Agent.Usage(a.b)
	time.Sleep(10 * time.Second)
	after := a.Agent.Usage(a.b)
	reportTime(a.b, "idle-cpu", after.CPU-before.CPU)
	a.b.ReportMetric(float64(after.RSS)/(1<<20), "rss-MiB")
	a.b.ReportMetric(float64(len(a.Proxy.Requests())), "requests")
}

// BenchmarkAgentOneFile times the change of one file in 500.
func BenchmarkAgentOneFile(b *testing.B) {
	agent := startAgent(b)
	config := smallFiles(500)
	agent.time(config(0), v1.StateDone)
	agent.report("apply", 15, func(i int) time.Duration { return agent.time(config(i+1), v1.StateDone) })
}

// BenchmarkAgentIdle has an agent that manages 500 files.
func BenchmarkAgentIdle(b *testing.B) {
	agent := startAgent(b)
	agent.time(smallFiles(500)(0), v1.StateDone)
	agent.reportIdle()
}

// BenchmarkAgentShapes times a first apply, a change of one item, such a change that is
// rolled back, and the removal of everything. Before the removal it watches the idle agent.
func BenchmarkAgentShapes(b *testing.B) {
	for _, c := range []struct {
		name   string
		config shape
	}{{"5000Files", smallFiles(5000)}, {"LargeFiles", largeFiles}, {"500Units", manyUnits}} {
		b.Run(c.name, func(b *testing.B) {
			agent := startAgent(b)
			agent.report("first", 1, func(int) time.Duration { return agent.time(c.config(0), v1.StateDone) })
			agent.report("change", 5, func(i int) time.Duration { return agent.time(c.config(i+1), v1.StateDone) })
			agent.Write(system.FailFile, "kubelet.service "+rendered.KubeletFile)
			agent.report("rollback", 3, func(i int) time.Duration {
				config := c.config(i + 10)
				const kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 200\n"
				// The kubelet's file sorts before the files of the shapes.
				config.Files = slices.Insert(config.Files, 0, rendered.File{
					Node:     ign.Node{Path: rendered.KubeletFile},
					Contents: []byte(kubelet),
				})
				return agent.time(config, v1.StateDegraded)
			})
			agent.reportIdle()
			agent.report("removal", 1, func(int) time.Duration { return agent.time(&rendered.Config{}, v1.StateDone) })
		})
	}
}
