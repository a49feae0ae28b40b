package actions

import (
	"cmp"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// InOrder puts actions in the order in which a node runs them, once each, with the
// actions that they need. A restart stands in for a reload of its unit, and a reboot
// for the actions that a boot covers. An unknown action is an error.
func InOrder(list []Action) ([]Action, error) {
	if err := Check(list); err != nil {
		return nil, err
	}
	return order(list), nil
}

// Combine returns, in order, the actions of some of a plan's changes. An unknown
// action stays in the list, where Check finds it.
func Combine(changes []Change) []Action {
	var list []Action
	for _, change := range changes {
		list = append(list, change.Actions...)
	}
	return order(list)
}

func order(list []Action) []Action {
	list = withNeeds(list)
	wanted, taken := setOf(list), actionSet{}
	var ordered []Action
	for _, action := range list {
		if !taken.has(action) && !wanted.standsInFor(action) {
			ordered = append(ordered, action)
			taken.add(action)
		}
	}
	slices.SortStableFunc(ordered, func(a, b Action) int { return cmp.Compare(phaseOf(a), phaseOf(b)) })
	return clearJustBeforeRestart(ordered)
}

func withNeeds(list []Action) (all []Action) {
	for _, action := range list {
		all = append(all, action)
		all = append(all, withNeeds(table[action.Type].Needs)...)
	}
	return all
}

// standsInFor reports whether another action of the set makes an action needless.
func (s actionSet) standsInFor(action Action) bool {
	if table[action.Type].CoveredByBoot && s.has(reboot) {
		return true
	}
	return action.Type == mcv1.ActionReload && s.has(RestartOf(action.Unit))
}

// phaseOf lists an unknown action among the services, so that a plan can show it.
func phaseOf(action Action) Phase { return cmp.Or(table[action.Type].Phase, PhaseServices) }

// clearJustBeforeRestart keeps the kubelet's outage short: clearing its state stops it.
func clearJustBeforeRestart(ordered []Action) []Action {
	if !clearKubeletState.In(ordered) || !restartKubelet.In(ordered) {
		return ordered
	}
	ordered = slices.DeleteFunc(ordered, clearKubeletState.Equal)
	return slices.Insert(ordered, slices.IndexFunc(ordered, restartKubelet.Equal), clearKubeletState)
}

// OnHost rewrites ordered actions for the units of one host. Where one unit runs two
// components, only its last restart stays, which follows all that either restart had to follow.
func OnHost(ordered []Action, unitOf func(service string) string) []Action {
	local := slices.Clone(ordered)
	for i, action := range local {
		local[i].Unit = unitOf(action.Unit)
	}
	wanted, taken := setOf(local), actionSet{}
	var kept []Action
	for _, action := range slices.Backward(local) {
		if !taken.has(action) && !wanted.standsInFor(action) {
			kept = append(kept, action)
			taken.add(action)
		}
	}
	slices.Reverse(kept)
	return kept
}
