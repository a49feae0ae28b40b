package rollout

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/scripted"
)

// These are defaults: the command line is parsed later.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "300", "rapid.steps": "80"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// trial runs a model through caches that lag. They catch up with whatever an admin
// does or a machine suffers, since no controller can answer for what it cannot know.
type trial struct {
	*model
	names            []string
	foreign          map[string]bool
	limits           map[string]int
	known            int
	nodesAt, poolsAt int
}

var trialPools = []string{worker, "infra"}

func (r *trial) catchUp() {
	r.known = len(r.log)
	r.nodesAt = r.known
	r.poolsAt = r.known
}

func homeOf(node *corev1.Node) string {
	if _, infra := node.Labels["infra"]; infra {
		return "infra"
	}
	return worker
}

func unavailable(node *corev1.Node) bool {
	isDown := node.Status.Conditions[0].Status != corev1.ConditionTrue
	return node.Spec.Unschedulable || isDown || scripted.Busy(node.Annotations)
}

// run is a pass of the controller, whose every write has a precondition and may be lost.
func (r *trial) run(t *rapid.T, pool string, lands func() bool) {
	f, seen := r.cached(r.nodesAt, r.poolsAt)
	decision := r.decide(f, pool)
	if f.pools[pool] != r.pools[pool] {
		return
	}
	if !equality.Semantic.DeepEqual(decision.Status, r.pools[pool].Status) {
		r.editPool(pool, func(pool *mcv1.MachineConfigPool) { pool.Status = decision.Status })
	}
	for _, admission := range decision.Deliver {
		node := r.nodes[admission.Node]
		if node != seen[admission.Node] || !lands() {
			continue
		}
		out := 0
		for _, other := range r.nodes {
			if homeOf(other) == pool && unavailable(other) {
				out++
			}
		}
		if !unavailable(node) && out >= r.limits[pool] {
			t.Fatalf("%s was taken out of %s with %d out already and %d allowed\n%s",
				node.Name, pool, out, r.limits[pool], r.story())
		}
		r.tell(admission)
	}
}

func (r *trial) actions() map[string]func(*rapid.T) {
	anyPool, anyNode := rapid.SampledFrom(trialPools), rapid.SampledFrom(r.names)
	pass := func(t *rapid.T) {
		if rapid.Bool().Draw(t, "pools are current") {
			r.poolsAt = len(r.log)
		}
		r.run(t, anyPool.Draw(t, "pool"), func() bool { return rapid.IntRange(0, 4).Draw(t, "write") < 4 })
	}
	agents := func(t *rapid.T) {
		for _, name := range r.names {
			mood := rapid.IntRange(0, 5).Draw(t, "mood")
			r.step(name, scripted.Behaviour{
				Foreign: r.foreign[name],
				Silent:  mood == 3,
				Stalls:  mood == 4,
				Fails:   mood == 5,
			})
		}
	}
	return map[string]func(*rapid.T){
		"pass": pass, "another pass": pass, "a third pass": pass, "agents": agents, "agents again": agents,
		"node events arrive": func(t *rapid.T) { r.nodesAt = rapid.IntRange(r.nodesAt, len(r.log)).Draw(t, "upto") },
		"new leader": func(t *rapid.T) {
			r.nodesAt = rapid.IntRange(r.known, len(r.log)).Draw(t, "nodes")
			r.poolsAt = rapid.IntRange(r.known, len(r.log)).Draw(t, "pools")
		},
		"time passes": func(t *rapid.T) {
			r.now = r.now.Add(rapid.SampledFrom([]time.Duration{time.Second, 20 * time.Minute}).Draw(t, "time"))
		},
		"new target": func(t *rapid.T) {
			pool := anyPool.Draw(t, "pool")
			r.targets[pool] = config(pool, rapid.IntRange(0, 2).Draw(t, "config"))
		},
		"something happens": func(t *rapid.T) {
			pool, node := anyPool.Draw(t, "pool"), anyNode.Draw(t, "node")
			what := rapid.SampledFrom([]string{"retry", "move", "cordon", "down", "recover", "limit"}).Draw(t, "what")
			switch what {
			case "retry":
				r.retry(pool)
			case "move":
				r.editNode(node, func(node *corev1.Node) { node.Labels = map[string]string{worker: "", pool: ""} })
			case "cordon":
				r.editNode(node, cordoned)
			case "down":
				r.editNode(node, down)
			case "recover":
				r.editNode(node, restored)
			case "limit":
				r.limits[pool] = rapid.IntRange(1, 3).Draw(t, "limit")
				r.limit(pool, intstr.FromInt(r.limits[pool]))
			}
			r.catchUp()
		},
	}
}

// story lists the writes so far, with hashes cut to their last digit.
func (r *trial) story() string {
	var text strings.Builder
	for i, object := range r.log {
		switch object := object.(type) {
		case *corev1.Node:
			n := ReadNode(object)
			fmt.Fprintln(&text, i, n.Name, homeOf(object), "wants", n.Desired, n.Attempt,
				"has", n.Current, n.State, n.LastAttempt, "out:", unavailable(object))
		case *mcv1.MachineConfigPool:
			fmt.Fprintln(&text, i, object.Name, object.Status.TargetConfig, object.Status.Progress.Admitted)
		}
	}
	fmt.Fprintln(&text, "the cache has nodes before", r.nodesAt, "and pools before", r.poolsAt)
	return strings.NewReplacer("rendered-", "", strings.Repeat("0", 31), "").Replace(text.String())
}

func restored(node *corev1.Node) {
	up(node)
	node.Spec.Unschedulable = false
}

func TestNoNodeIsTakenOutPastTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(2, 6).Draw(t, "nodes")
		r := &trial{model: newModel(size), foreign: map[string]bool{}, limits: map[string]int{worker: 1, "infra": 1}}
		r.addPool("infra")
		r.pass("infra")
		for i := range size {
			r.names = append(r.names, fmt.Sprint("n", i))
			r.foreign[r.names[i]] = rapid.Bool().Draw(t, "foreign")
		}
		r.targets[worker] = after
		r.catchUp()
		t.Repeat(r.actions())

		// Once it is calm, one retry brings every node to its target, and writes stop.
		for _, name := range r.names {
			r.editNode(name, restored)
		}
		for _, pool := range trialPools {
			r.retry(pool)
		}
		for round, quiet := 0, -1; quiet != len(r.log); round++ {
			quiet = len(r.log)
			if round > 10*size {
				t.Fatal("it never comes to rest")
			}
			r.now = r.now.Add(answerTime)
			for _, pool := range trialPools {
				r.catchUp()
				r.run(t, pool, func() bool { return true })
			}
			for _, name := range r.names {
				r.step(name, scripted.Behaviour{Foreign: r.foreign[name]})
			}
		}
		for _, pool := range trialPools {
			status := r.pools[pool].Status
			isAtRest := status.Conditions.IsTrue(mcv1.ConditionUpdated) && len(status.Progress.Admitted) == 0
			if !isAtRest || !r.fleet().AllRun(pool, r.targets[pool]) {
				t.Fatalf("%s is stuck: %s\n%s", pool, status.Conditions.Get(mcv1.ConditionUpdated).Message, r.story())
			}
		}
	})
}
