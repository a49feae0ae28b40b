package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// The admin's operations on pools and nodes.

func (a *admin) choosePool() pool { return a.pools[pick(a.chance, worker, worker, infra, master)] }

func (a *admin) updatePool(p pool) string {
	before := a.pools[p.name].object()
	a.pools[p.name] = p
	harness.Must(a.t, a.client.Patch(a.t.Context(), p.object(), client.MergeFrom(before)))
	return fmt.Sprintf("%+v", p)
}

func (a *admin) relabelPool() string {
	p := a.choosePool()
	p.tiers = pick(a.chance, nil, tiers[:1], tiers[1:], tiers)
	return a.updatePool(p)
}

// migrate takes the careful way from one label to another, on which the CR never ceases to select the pool.
func (a *admin) migrate() string {
	in := a.chooseConfig()
	p := a.choosePool()
	to := pick(a.chance, tiers...)
	if _, aimsAtPool := a.pools[in.aim]; aimsAtPool {
		p = a.pools[in.aim]
	}
	p.tiers = tiers
	in.aim = to
	a.updatePool(p)
	a.update(in)
	p.tiers = []string{to}
	return in.name + " and " + a.updatePool(p)
}

func (a *admin) changeBudget() string {
	p := a.choosePool()
	p.budget = pick(a.chance, 1, 1, 2, 3)
	return a.updatePool(p)
}

func (a *admin) annotate(pool, key, value string) string {
	a.patch(harness.Pool(pool), `metadata: {annotations: {%s: %q}}`, key, value)
	return pool + " " + value
}

func (a *admin) pause() string {
	name := a.choosePool().name
	if a.chance.IntN(2) == 0 {
		return a.annotate(name, v1.HoldAnnotation, "by annotation")
	}
	a.patch(harness.Pool(name), `spec: {paused: true}`)
	return name + " by spec"
}

func (a *admin) retry() string { return a.retryPool(a.choosePool().name) }

func (a *admin) retryPool(name string) string {
	return a.annotate(name, v1.RetryAnnotation, string(v1.NewTimestamp(time.Now())))
}

func (a *admin) rollBack() string {
	name := a.choosePool().name
	nth := a.chance.IntN(100)
	var history []string
	a.readLedger(func(objects map[string]client.Object) {
		for config, object := range objects {
			if strings.HasPrefix(config, "rendered-"+name) && object.GetAnnotations()[v1.RolledOutAnnotation] != "" {
				history = append(history, config)
			}
		}
	})
	slices.Sort(history)
	if len(history) == 0 {
		return name + " has no history"
	}
	return a.annotate(name, v1.PinAnnotation, history[nth%len(history)])
}

func (a *admin) moveNode() string {
	name := pick(a.chance, nodeNames[2:]...)
	label := pick(a.chance, `""`, "null")
	a.patch(harness.Node(name), `metadata: {labels: {%s: %s}}`, harness.NodeLabel(infra), label)
	return name + " infra=" + label
}

func (a *admin) toggleCordon() string {
	name := pick(a.chance, nodeNames...)
	if a.chance.IntN(4) == 0 {
		a.patch(harness.Node(name), `spec: {unschedulable: true}`)
		return "cordon " + name
	}
	a.uncordon()
	return "uncordon all"
}

// uncordon lifts the admin's own cordons.
func (a *admin) uncordon() {
	var nodes corev1.NodeList
	harness.Must(a.t, a.client.List(a.t.Context(), &nodes))
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable && node.Annotations[v1.CordonedAnnotation] == "" {
			a.patch(&node, `spec: {unschedulable: null}`)
		}
	}
}

// registerAgain deletes a Node object, which its kubelet then creates anew.
func (a *admin) registerAgain() string {
	name := pick(a.chance, nodeNames...)
	harness.Delete(a.t, harness.Node(name))
	harness.Must(a.t, harness.Cluster(a.t).Register(a.t.Context(), nodeOptions(name)))
	return name
}

// beginRound may cordon a worker of a calm cluster. Once its pool shows the cordon, the node counts
// against the budget.
func (a *admin) beginRound() {
	if a.chance.IntN(2) == 0 {
		return
	}
	name := nodeNames[1]
	a.patch(harness.Node(name), `spec: {unschedulable: true}`)
	harness.Await(a.t, worker, "counts the cordon", func(pool *v1.MachineConfigPool) error {
		if pool.Status.UnavailableMachineCount != 1 {
			return fmt.Errorf("%d nodes are unavailable", pool.Status.UnavailableMachineCount)
		}
		return nil
	})
	a.books.read(func() { a.books.budget.cordoned[name] = worker })
}
