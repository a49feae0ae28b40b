package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// nextProgress brings a copy of the pool's progress up to date with the target, the retry
// annotation and the nodes' states.
func nextProgress(in *Input, members []*member) *mcv1.Progress {
	progress := in.Pool.Status.Progress.DeepCopy()

	isUndated := in.Target != "" && progress.TargetSince == ""
	if in.Target != in.Pool.Status.TargetConfig || isUndated {
		progress.TargetSince = mcv1.NewTimestamp(in.Now)
		progress.Started = false
		progress.HaltedBy = ""
		progress.BlockedSince = ""
	}

	retryValue := in.Pool.Annotations[mcv1.RetryAnnotation]
	retry := retryValue != "" && retryValue != progress.ObservedRetry
	if retry {
		progress.ObservedRetry = retryValue
		progress.HaltedBy = ""
		progress.BlockedSince = ""
	}

	noteFailures(progress, in, members, retry)
	progress.TakingOver = poolsToTakeOver(in, retry)
	progress.Inherited = inheritedConfigs(in, retry)
	return progress
}

// noteFailures ends the halt of a node that is Done after all. Each node that has failed
// on the target then either is to try again, or halts the pool.
func noteFailures(progress *mcv1.Progress, in *Input, members []*member, retry bool) {
	hasRecovered := func(m *member) bool { return m.node.Name == progress.HaltedBy && m.state.isDone() }
	if slices.ContainsFunc(members, hasRecovered) {
		progress.HaltedBy = ""
	}
	var retrying []string
	for _, m := range members {
		failedOnTarget := m.state.isFailure() && in.Target != "" && m.node.Desired == in.Target
		if !failedOnTarget {
			continue
		}
		if retry || slices.Contains(progress.Retrying, m.node.Name) {
			retrying = append(retrying, m.node.Name)
		} else if progress.HaltedBy == "" {
			progress.HaltedBy = m.node.Name
		}
	}
	slices.Sort(retrying) // isRetrying searches the list
	progress.Retrying = retrying
}

// poolsToTakeOver lists the other pools whose former nodes this pool may reconfigure: those
// that exist, or existed when their node arrived, and after a retry also the deleted ones.
func poolsToTakeOver(in *Input, retry bool) (pools []string) {
	for _, node := range in.Nodes {
		former := node.desiredPool
		if former == "" || former == in.Pool.Name || slices.Contains(pools, former) {
			continue
		}
		exists := in.livePools[former] != nil
		if exists || retry || slices.Contains(in.Pool.Status.Progress.TakingOver, former) {
			pools = append(pools, former)
		}
	}
	slices.Sort(pools)
	return pools
}

// inheritedConfigs lists the configs that an earlier pool of this name left on the nodes.
// A config leaves the list once it is the target, once no node has it, or on a retry.
func inheritedConfigs(in *Input, retry bool) []string {
	known := in.Pool.Status.Progress.Inherited
	// A retry does not count on a new pool, since a restored one may bring an old annotation.
	isNewPool := in.Pool.Status.ObservedGeneration == 0
	if !isNewPool && (retry || len(known) == 0) {
		return nil
	}
	onNodes := sets.New[string]()
	for _, node := range in.Nodes {
		if node.Attempt != "" && node.desiredPool == in.Pool.Name && node.Desired != in.Target {
			onNodes.Insert(node.Desired)
		}
	}
	return slices.DeleteFunc(sets.List(onNodes), func(config string) bool {
		isInherited := isNewPool || slices.Contains(known, config)
		return !isInherited || rendered.IsBlank(config)
	})
}

// blockedSince returns when disruption budgets brought the rollout to a stop, or nothing
// if it has not stopped for them.
func blockedSince(a *assessment) mcv1.Timestamp {
	isUnderWay := func(m *member) bool { return m.phase == Updating && !m.admission.Down }
	if !slices.ContainsFunc(a.members, (*member).isPassedOver) || slices.ContainsFunc(a.members, isUnderWay) {
		return ""
	}
	if a.progress.BlockedSince != "" {
		return a.progress.BlockedSince
	}
	return mcv1.NewTimestamp(a.in.Now)
}

// isPassedOver reports whether a disruption budget keeps the node from being admitted.
func (m *member) isPassedOver() bool {
	return m.phase == Waiting && m.reason.Code == ReasonDrainBlocked
}

// blockedDeadline is when a rollout that disruption budgets have stopped counts as
// degraded. It is zero if they have not stopped it.
func blockedDeadline(a *assessment) time.Time {
	if a.progress.BlockedSince == "" {
		return time.Time{}
	}
	return a.progress.BlockedSince.Time().Add(a.policy.DrainTimeout)
}
