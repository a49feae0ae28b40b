package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// pool is the YAML of a pool that takes the layers of role worker, and the nodes labelled with its name.
func pool(name, moreSpec string) string {
	const format = `{kind: MachineConfigPool, metadata: {name: %[1]s, labels: {pool: %[1]s}}, spec: {
		machineConfigSelector: {matchLabels: {%[2]s: worker}},
		nodeSelector: {matchLabels: {%[1]s: ""}}, %[3]s}}`
	return fmt.Sprintf(format, name, mcv1.RoleLabel, moreSpec)
}

func layer(name, spec string) string {
	const format = `{kind: MachineConfig, metadata: {name: %s, labels: {%s: worker}}, spec: {%s}}`
	return fmt.Sprintf(format, name, mcv1.RoleLabel, spec)
}

func kubeletConfig(name, settings string) string {
	const format = `{kind: KubeletConfig, metadata: {name: %s}, spec: {
		machineConfigPoolSelector: {matchLabels: {pool: worker}}, kubeletConfig: {%s}}}`
	return fmt.Sprintf(format, name, settings)
}

func parse(t *testing.T, documents ...string) (manifests []dryrun.Manifest) {
	t.Helper()
	for _, document := range documents {
		data := []byte(strings.ReplaceAll(document, "\t", " "))
		var written struct {
			Kind string
			Spec any
		}
		if err := yaml.Unmarshal(data, &written); err != nil {
			t.Fatal(err)
		}
		object := evaluate.ObjectKinds()[written.Kind].New()
		if err := yaml.Unmarshal(data, object); err != nil {
			t.Fatal(err)
		}
		manifests = append(manifests, dryrun.Manifest{Object: object, Spec: written.Spec})
	}
	return manifests
}

// newCluster has the objects, and the workers a, b and c on the config that the objects give.
func newCluster(t *testing.T, documents ...string) status.Cluster {
	cluster := status.Cluster{
		Objects: dryrun.Store(parse(t, documents...)),
		Now:     time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC),
		Fetch:   func(name string) (*mcv1.MachineConfig, error) { return nil, rendered.NotFound(name) },
		Blocker: func(string) *rollout.Blocker { return nil },
	}
	config := evaluate.Converged(cluster.Objects, nil).Pool("worker").Name
	for _, name := range []string{"a", "b", "c"} {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{"worker": ""},
			Annotations: map[string]string{
				mcv1.CurrentConfigAnnotation: config,
				mcv1.DesiredConfigAnnotation: config,
				mcv1.StateAnnotation:         mcv1.StateDone,
			},
		}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	return cluster
}

func mustApply(t *testing.T, cluster status.Cluster, request dryrun.Request) *Report {
	t.Helper()
	report, err := Apply(status.New(cluster, nil), request, explain.HideSecrets)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func poolIn(t *testing.T, report *Report, name string) Pool {
	t.Helper()
	i := slices.IndexFunc(report.Pools, func(pool Pool) bool { return pool.Name == name })
	if i < 0 {
		t.Fatalf("no pool %s in %+v", name, report)
	}
	return report.Pools[i]
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

// obstacleCodes gives each obstacle as its code and its nodes.
func obstacleCodes(pool Pool) (codes []string) {
	for _, obstacle := range pool.Obstacles {
		codes = append(codes, fmt.Sprintf("%s%v", obstacle.Code, obstacle.Nodes))
	}
	return codes
}

func TestWhatAChangeDoesWithNoCluster(t *testing.T) {
	const drainNote = "[a node that runs more than 50 pods is drained first]"
	for _, c := range []struct {
		name, applied                            string
		wantDisruption, wantNotes, wantObstacles string
	}{
		{"a higher maxPods", kubeletConfig("pods", "maxPods: 200"), "restart", "[]", "[]"},
		{"a lower maxPods", kubeletConfig("pods", "maxPods: 50"), "restart", drainNote, "[]"},
		{"a kernel argument", layer("50-a", "kernelArguments: [nosmt]"), "reboot", "[]", "[]"},
		{"what no agent applies", layer("50-a", "kernelType: realtime"), "reboot", "[]", "[Unsupported[]]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := parse(t, pool("worker", ""), kubeletConfig("pods", "maxPods: 100"))
			request := dryrun.Request{Manifests: parse(t, c.applied)}
			report := mustApply(t, status.Cluster{Objects: dryrun.Store(files)}, request)
			worker := poolIn(t, report, "worker")
			expect(t, "touches nodes", report.TouchesNodes(), "true")
			expect(t, "disruption", worker.Step.Disruption, c.wantDisruption)
			expect(t, "notes", worker.Notes, c.wantNotes)
			expect(t, "obstacles", obstacleCodes(worker), c.wantObstacles)
		})
	}
}

func TestWavesAndObstacles(t *testing.T) {
	const night = `rollout: {windows: [{cron: "0 2 * * *", duration: 1h}]}`
	for _, c := range []struct {
		name, poolSpec           string
		arrange                  func(*status.Cluster)
		wantWaves, wantObstacles string
	}{
		{name: "one at a time", wantWaves: "[[a] [b] [c]]", wantObstacles: "[]"},
		{name: "two at a time", poolSpec: "maxUnavailable: 2", wantWaves: "[[a b] [c]]", wantObstacles: "[]"},
		{name: "paused", poolSpec: "paused: true", wantWaves: "[[a] [b] [c]]", wantObstacles: "[Paused[]]"},
		{name: "a closed window", poolSpec: night, wantWaves: "[[a] [b] [c]]", wantObstacles: "[OutsideWindow[]]"},
		{
			name:      "a held node",
			arrange:   func(c *status.Cluster) { c.Nodes[2].Annotations[mcv1.HoldAnnotation] = "" },
			wantWaves: "[[a] [b] [c]]", wantObstacles: "[NodeHeld[c]]",
		},
		{
			name:      "a cordoned node uses up the budget",
			arrange:   func(c *status.Cluster) { c.Nodes[0].Spec.Unschedulable = true },
			wantWaves: "[[a]]", wantObstacles: "[MaxUnavailable[b c]]",
		},
		{
			name: "a disruption budget",
			arrange: func(c *status.Cluster) {
				blockers := map[string]*rollout.Blocker{"c": {Pod: "shop/db-0", Budget: "shop/db"}}
				c.Blocker = func(node string) *rollout.Blocker { return blockers[node] }
			},
			wantWaves: "[[a] [b] [c]]", wantObstacles: "[DrainBlocked[c]]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t, pool("worker", c.poolSpec))
			if c.arrange != nil {
				c.arrange(&cluster)
			}
			request := dryrun.Request{Manifests: parse(t, layer("50-a", "kernelArguments: [nosmt]"))}
			worker := poolIn(t, mustApply(t, cluster, request), "worker")
			expect(t, "waves", worker.Waves, c.wantWaves)
			expect(t, "obstacles", obstacleCodes(worker), c.wantObstacles)
		})
	}
}

func TestEachNodeStartsFromTheConfigThatItRuns(t *testing.T) {
	cluster := newCluster(t, pool("worker", ""), kubeletConfig("pods", "maxPods: 100"))
	gone := mcv1.RenderedName("worker", strings.Repeat("0", 32))
	cluster.Nodes[2].Annotations[mcv1.CurrentConfigAnnotation] = gone
	cluster.Nodes[2].Annotations[mcv1.DesiredConfigAnnotation] = gone
	report := mustApply(t, cluster, dryrun.Request{Manifests: parse(t, kubeletConfig("pods", "maxPods: 200"))})
	disruptions := map[string]string{}
	for _, node := range poolIn(t, report, "worker").Nodes {
		disruptions[node.Name] = node.Disruption
	}
	expect(t, "disruptions", disruptions, "map[a:restart b:restart c:unknown]")
}

func TestAChangeThatReachesNoNode(t *testing.T) {
	for _, c := range []struct{ name, applied, wantObjects string }{
		{"the same object again", kubeletConfig("pods", "maxPods: 100"), "0"},
		{"an empty layer", layer("50-a", ""), "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t, pool("worker", ""), kubeletConfig("pods", "maxPods: 100"))
			report := mustApply(t, cluster, dryrun.Request{Manifests: parse(t, c.applied)})
			expect(t, "objects", len(report.Objects), c.wantObjects)
			expect(t, "pools", len(report.Pools), "0")
			expect(t, "touches nodes", report.TouchesNodes(), "false")
		})
	}
}

func TestANewerConfigOverridesAnOlderOne(t *testing.T) {
	cluster := newCluster(t, pool("worker", ""), kubeletConfig("old", "maxPods: 100"))
	report := mustApply(t, cluster, dryrun.Request{Manifests: parse(t, kubeletConfig("young", "maxPods: 200"))})
	worker := poolIn(t, report, "worker")
	if len(worker.Shifts) != 1 || len(worker.Changes) != 1 {
		t.Fatalf("want one shift and one change, got %+v", worker)
	}
	expect(t, "overridden", worker.Shifts[0].Object, "KubeletConfig/old")
	expect(t, "overridden by", worker.Shifts[0].By, "KubeletConfig/young")
	expect(t, "changed by", worker.Changes[0].Sources, "[KubeletConfig/young]")
}

func TestNodesThatChangePools(t *testing.T) {
	cluster := newCluster(t, pool("worker", ""))
	cluster.Nodes[1].Labels["infra"] = ""

	report := mustApply(t, cluster, dryrun.Request{Manifests: parse(t, pool("infra", ""))})
	expect(t, "the new pool", poolIn(t, report, "infra").Notes, "[joins from pool worker: b]")
	expect(t, "the old pool", poolIn(t, report, "worker").Notes, "[leaves for pool infra: b]")

	deletions := []finding.Object{{Kind: mcv1.KindMachineConfigPool, Name: "worker"}}
	report = mustApply(t, cluster, dryrun.Request{Deletions: deletions})
	deleted := poolIn(t, report, "worker")
	expect(t, "a deleted pool", deleted.Notes, "[leaves for no pool, and keeps its config: a, b, c]")
}

func TestWhichErrorsCountAgainstAChange(t *testing.T) {
	invalid := kubeletConfig("invalid", "maxPods: -1")
	valid := layer("50-a", "kernelArguments: [nosmt]")
	for _, c := range []struct {
		name            string
		stored, applied []string
		wantFailed      string
	}{
		{"one that the change brings", nil, []string{invalid}, "true"},
		{"an earlier one in one of its files", []string{invalid}, []string{invalid, valid}, "true"},
		{"an earlier one in another object", []string{invalid}, []string{valid}, "false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t, append(c.stored, pool("worker", ""))...)
			report := mustApply(t, cluster, dryrun.Request{Manifests: parse(t, c.applied...)})
			expect(t, "failed", report.Findings.Failed(), c.wantFailed)
		})
	}
}
