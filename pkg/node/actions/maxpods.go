package actions

import "github.com/laminate-project/laminate/pkg/config/rendered"

// MaxPodsDrain says whether a change of the kubelet's maxPods adds a drain to planned
// actions, on a node that runs more pods than the returned limit. A restarted kubelet
// would fail the excess pods, with no regard for disruption budgets.
//
// Before and after are the values of maxPods, and zero where it is not set.
func MaxPodsDrain(planned []Action, before, after int64) (limit int64, drainsAbove bool) {
	limit = podLimit(after)
	restartsUndrained := restartKubelet.In(planned) && !drain.In(planned)
	return limit, restartsUndrained && limit < podLimit(before)
}

func podLimit(maxPods int64) int64 {
	if maxPods <= 0 {
		return rendered.DefaultMaxPods
	}
	return maxPods
}
