package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/plan"
	"github.com/laminate-project/laminate/test/harness"
)

var (
	rounds = flag.Int("plan.rounds", 12, "changes to plan and then roll out")
	seed   = flag.Int("plan.seed", 1, "seed of those changes")
)

func some(t *rapid.T, label string, lines ...string) []string {
	key := func(line string) string { return line[:6] }
	return rapid.SliceOfNDistinct(rapid.SampledFrom(lines), 1, 2, key).Draw(t, label)
}

// randomObject draws from few names, keys and paths, so that objects are often edited and often collide.
func randomObject(t *rapid.T) client.Object {
	name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
	pool := rapid.SampledFrom([]string{"worker", "worker", "infra", "master"}).Draw(t, "pool")
	n := rapid.IntRange(1, 3).Draw(t, "value")
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0, 1:
		keys := some(t, "keys",
			fmt.Sprint("maxPods: ", 100+n),
			fmt.Sprint("podPidsLimit: ", 4000+n),
			fmt.Sprintf("systemReserved: {memory: %dGi}", n),
			fmt.Sprintf("evictionHard: {memory.available: %d00Mi}", n),
		)
		return harness.KubeletConfig(name, pool, strings.Join(keys, "\n"))
	case 2:
		choices := []v1.RuntimeSettings{{LogLevel: "debug"}, {PidsLimit: 2048}, {LogLevel: "warn", PidsLimit: 4096}}
		return harness.RuntimeConfig(name, pool, choices[n-1])
	case 3:
		return harness.DigestMirrors(name, fmt.Sprintf("registry.example m%d.example", n))
	}
	path := rapid.SampledFrom([]string{"/etc/app/one", "/etc/app/two"}).Draw(t, "path")
	layer := harness.FileLayer("50-"+name, pool, path, fmt.Sprintln(n))
	service := &v1.Service{ServiceName: "app.service"}
	switch rule := rapid.IntRange(0, 4).Draw(t, "rule"); rule {
	case 3:
		layer.Spec.KernelArguments = []string{fmt.Sprint("hugepages=", n)}
	case 4:
	default:
		action := []v1.Action{
			{Type: v1.ActionNone},
			{Type: v1.ActionReload, Reload: service},
			{Type: v1.ActionRestart, Restart: service},
		}[rule]
		layer.Spec.OnChange = []v1.ChangeRule{{Path: "/etc/app", Actions: []v1.Action{action}}}
	}
	return layer
}

func idOf(object client.Object) string {
	return strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind) + "/" + object.GetName()
}

// change is what one commit applies and deletes.
type change struct {
	manifests string
	deletions []string
}

func randomChange(existing map[string]bool, seed int) (c change) {
	objects := rapid.SliceOfNDistinct(rapid.Custom(randomObject), 1, 3, idOf).Example(seed)
	for i, id := range slices.Sorted(maps.Keys(existing)) {
		drawn := rapid.IntRange(0, 4).Example(seed+i+1) == 1
		if drawn && !slices.ContainsFunc(objects, func(o client.Object) bool { return idOf(o) == id }) {
			c.deletions = append(c.deletions, id)
			delete(existing, id)
		}
	}
	for _, object := range objects {
		text, _ := yaml.Marshal(object) // plain data always encodes
		c.manifests += "---\n" + string(text)
		existing[idOf(object)] = true
	}
	return c
}

// observed is what has become of a node so far.
type observed struct {
	config, drain string
	actions       []string
}

func observe(t *testing.T, node *sandbox.Node) observed {
	log, err := os.ReadFile(node.Path(system.ActionsFile))
	if !errors.Is(err, fs.ErrNotExist) {
		harness.Must(t, err)
	}
	notes := harness.MustGet[corev1.Node](t, node.Name).Annotations
	return observed{
		config:  notes[v1.CurrentConfigAnnotation],
		drain:   notes[v1.DrainFinishedAnnotation],
		actions: slices.Collect(strings.Lines(string(log))),
	}
}

// actionsSince leaves out what is part of writing the config, and no action of a plan.
func (o observed) actionsSince(before observed) (actions []string) {
	if o.drain != "" && o.drain != before.drain {
		actions = append(actions, "drain")
	}
	for _, line := range o.actions[len(before.actions):] {
		if !strings.HasPrefix(line, "kernel-arguments") {
			actions = append(actions, strings.TrimSpace(line))
		}
	}
	return actions
}

func mustKubectl(t *testing.T, stdin string, args ...string) {
	t.Helper()
	if result := harness.Kubectl(t, stdin, args...); result.ExitCode != 0 {
		t.Fatalf("kubectl %v: %s", args, result.Stderr)
	}
}

// Each round starts from the state that the earlier ones left. In some a node is held,
// so that the next starts with the nodes of one pool on different configs.
func TestPlanPredictsTheRollout(t *testing.T) {
	nodes := startSite(t).nodes
	kubeconfig := "--kubeconfig=" + harness.Cluster(t).Kubeconfig
	infra := harness.Pool("infra", v1.WorkerPool)
	infra.Spec.Rollout.SettleTime = "0s"
	harness.Create(t, infra)
	nodes = append(nodes, harness.StartNode(t, sandbox.NodeOptions{
		Name: "infra-1", Labels: map[string]string{harness.NodeLabel("infra"): ""},
	}))
	awaitRollout := func(held string) {
		harness.Eventually(t, "the rollout is over", func() error { return checkRolledOut(t, held) })
	}
	awaitRollout("")

	existing, seen := map[string]bool{}, map[string]bool{}
	for round := range *rounds {
		c := randomChange(existing, *seed*100_000+round*100)
		held := ""
		if round%4 == 1 {
			held = "worker-2"
		}
		t.Logf("round %d deletes %v, holds %q and applies\n%s", round, c.deletions, held, c.manifests)
		before := map[string]observed{}
		for _, node := range nodes {
			before[node.Name] = observe(t, node)
		}
		// Nodes must see the change whole, however slowly kubectl sends it.
		mustLaminate(t, "pause", kubeconfig, "master", "worker", "infra", "node/worker-2")
		targets := currentTargets(t)
		predicted := predict(t, kubeconfig, c)
		mustKubectl(t, c.manifests, "apply", "-f", "-")
		if len(c.deletions) > 0 {
			mustKubectl(t, "", append([]string{"delete"}, c.deletions...)...)
		}
		for name, target := range predicted.targets {
			harness.Await(t, name, "has the predicted target", func(pool *v1.MachineConfigPool) error {
				if pool.Status.TargetConfig != target {
					return fmt.Errorf("it has %s, not %s", pool.Status.TargetConfig, target)
				}
				return nil
			})
		}
		resume := []string{"resume", kubeconfig, "master", "worker", "infra"}
		if held == "" {
			resume = append(resume, "node/worker-2")
		}
		mustLaminate(t, resume...)
		awaitRollout(held)

		for _, node := range nodes {
			was, now := before[node.Name], observe(t, node)
			want, isPlanned := predicted.nodes[node.Name]
			config := predicted.targets[poolOfNode[node.Name]]
			// A plan says nothing of an earlier change that a node has yet to get.
			behind := was.config != targets[poolOfNode[node.Name]]
			if node.Name == held || (!isPlanned && behind) {
				continue
			}
			if !isPlanned {
				config = was.config
			}
			var planned []string
			for _, action := range want.Actions {
				planned = append(planned, action.String())
			}
			// Only the host knows whether it needs wiring, but the plan must allow for the wiring's actions.
			got := slices.DeleteFunc(now.actionsSince(was), func(action string) bool {
				return slices.ContainsFunc(want.Wiring, func(wiring actions.Action) bool {
					return wiring.String() == action
				})
			})
			if now.config != config || !slices.Equal(got, planned) {
				t.Fatalf("node %s went to %s with %q, and the plan said %s with %q",
					node.Name, now.config, got, config, planned)
			}
			seen[want.Disruption] = true
		}
	}
	for _, disruption := range []actions.Disruption{actions.Reload, actions.Restart, actions.Drain, actions.Reboot} {
		if !seen[disruption.String()] {
			t.Errorf("no round needed a %s; use more rounds or another seed", disruption)
		}
	}
}

func mustLaminate(t *testing.T, args ...string) string {
	t.Helper()
	result := harness.Laminate(t, "", args...)
	if result.ExitCode != 0 {
		t.Fatalf("laminate %v: %s", args, result.Stderr)
	}
	return result.Stdout
}

type prediction struct {
	targets map[string]string
	nodes   map[string]plan.Node
}

func currentTargets(t *testing.T) map[string]string {
	targets := map[string]string{}
	for _, name := range poolOfNode {
		targets[name] = harness.MustGet[v1.MachineConfigPool](t, name).Status.TargetConfig
	}
	return targets
}

func predict(t *testing.T, kubeconfig string, c change) prediction {
	deletions := "--delete=" + strings.Join(c.deletions, ",")
	result := harness.Laminate(t, c.manifests, "plan", kubeconfig, "-f", "-", "-o", "json", deletions)
	var report plan.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.ExitCode == 2 {
		t.Fatalf("plan: %s%s", result.Stdout, result.Stderr)
	}
	p := prediction{currentTargets(t), map[string]plan.Node{}}
	for _, pool := range report.Pools {
		p.targets[pool.Name] = pool.To
		for _, node := range pool.Nodes {
			p.nodes[node.Name] = node
		}
	}
	return p
}

// checkRolledOut asks the controller's own status, and not the command under test.
func checkRolledOut(t *testing.T, held string) error {
	var pools v1.MachineConfigPoolList
	harness.Must(t, harness.Cluster(t).Client.List(t.Context(), &pools))
	counted := int32(0)
	for _, pool := range pools.Items {
		counted += pool.Status.MachineCount
		if len(pool.Status.Progress.Admitted) > 0 || pool.Status.TargetConfig == "" {
			return errorOf(&pool)
		}
		for node, home := range poolOfNode {
			if home == pool.Name && node != held {
				if err := harness.Cluster(t).CheckDone(t.Context(), node, pool.Status.TargetConfig); err != nil {
					return err
				}
			}
		}
	}
	if int(counted) != len(poolOfNode) {
		return fmt.Errorf("the pools have %d nodes", counted)
	}
	return nil
}

var poolOfNode = map[string]string{
	"control-plane-1": v1.MasterPool,
	"worker-1":        v1.WorkerPool,
	"worker-2":        v1.WorkerPool,
	"infra-1":         "infra",
}
