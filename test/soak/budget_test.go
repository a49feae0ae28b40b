package soak

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// budgetBook is what the invariant in-budget remembers. It counts what the controller did itself, or is
// known to have seen: an admin can always cordon or move a node just as another one starts.
type budgetBook struct {
	// updating and cordoned give, for each node that counts, the pool that it has been in ever since.
	updating, cordoned map[string]string
	// allowed holds the largest budget that a pool has had since it stored each admission.
	allowed map[string]int
}

func newBudgetBook() budgetBook {
	return budgetBook{updating: map[string]string{}, cordoned: map[string]string{}, allowed: map[string]int{}}
}

func budgetOf(pool *v1.MachineConfigPool) int { return pool.Spec.MaxUnavailable.IntValue() }

func (l *ledger) poolOf(node *corev1.Node) string {
	for _, pool := range []string{master, infra, worker} {
		if _, labelled := node.Labels[harness.NodeLabel(pool)]; labelled && l.pools[pool] != nil {
			return pool
		}
	}
	return ""
}

func isJoining(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == v1.UnconfiguredTaint
	})
}

// isUpdating reports a node that has been given a config, and has failed on it or is not back yet.
func isUpdating(node *corev1.Node) bool {
	notes := node.Annotations
	done := notes[v1.StateAnnotation] == v1.StateDone && notes[v1.LastAttemptAnnotation] == v1.Attempt(notes)
	unfinished := notes[v1.DesiredConfigAnnotation] != "" && !done
	return unfinished || notes[v1.CordonedAnnotation] != ""
}

func (l *ledger) notePlaces(pool *v1.MachineConfigPool) {
	if pool != nil {
		for _, admission := range pool.Status.Progress.Admitted {
			key := admission.Config + "/" + admission.Attempt
			l.budget.allowed[key] = max(l.budget.allowed[key], budgetOf(pool))
		}
	}
	for _, counted := range []map[string]string{l.budget.updating, l.budget.cordoned} {
		for name, home := range counted {
			if l.nodes[name] == nil || l.poolOf(l.nodes[name]) != home {
				delete(counted, name)
			}
		}
	}
}

func (l *ledger) checkBudget(name string, old, node *corev1.Node) {
	l.notePlaces(nil)
	if old == nil || node == nil {
		return
	}
	if !node.Spec.Unschedulable {
		delete(l.budget.cordoned, name)
	}
	if !isUpdating(node) {
		delete(l.budget.updating, name)
	}
	pool, _ := v1.RenderedPool(node.Annotations[v1.DesiredConfigAnnotation])
	if isUpdating(old) || !isUpdating(node) || isJoining(node) || pool != l.poolOf(node) {
		return
	}
	l.totals.add(checkedStarts)
	l.budget.updating[name] = pool
	var out []string
	for other := range l.nodes {
		// Other nodes' cordons do not count against a node that was cordoned itself, since its start
		// takes nothing more from the pool.
		cordonCounts := l.budget.cordoned[other] == pool && !old.Spec.Unschedulable
		if l.budget.updating[other] == pool || cordonCounts {
			out = append(out, other)
		}
	}
	if allowed := max(budgetOf(l.pools[pool]), l.budget.allowed[v1.Attempt(node.Annotations)]); len(out) > allowed {
		l.broken(inBudget, "pool %s allows %d, and by starting %s has %v out", pool, allowed, name, out)
	}
}
