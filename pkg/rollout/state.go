package rollout

import (
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// silenceLimit is how long a node that was told of its admission may give no result.
const silenceLimit = 30 * time.Minute

// nodeState is where a node is in an update. It is never stored: stateOf works it out
// from the node's annotations and its admission. The usual course is
//
//	Idle → Admitted → Applying → Draining → Applying → Rebooting → Returning → Idle
//
// A change that needs no drain or no reboot skips those states. A new admission takes a
// node from any state to Admitted.
type nodeState uint8

const (
	// stateNew has no admission, and was never given a config.
	stateNew nodeState = iota
	// stateIdle has no admission, and is Done on the config that it was last given.
	stateIdle
	// stateStranded is in mid-update with no admission, as after a move between pools.
	stateStranded

	// stateAdmitted has an admission, and has not been told of it yet.
	stateAdmitted
	// stateDown has been told, but has not been ready since, so no answer is due.
	stateDown
	// stateApplying has been told, and its agent has given no result yet.
	stateApplying
	// stateDraining has been told, and its agent waits for a drain.
	stateDraining
	// stateRebooting has been told, and its agent has announced a reboot.
	stateRebooting
	// stateReturning is Done. It keeps its admission until it is ready and uncordoned.
	stateReturning

	// stateFailed has an agent that answered Degraded or Unreconcilable.
	stateFailed
	// stateDrainTimedOut was draining for longer than drainTimeout.
	stateDrainTimedOut
	// stateSilent was applying or rebooting for longer than silenceLimit.
	stateSilent
)

func (s nodeState) isDone() bool { return s == stateIdle || s == stateReturning }

func (s nodeState) isFailure() bool {
	return s == stateFailed || s == stateDrainTimedOut || s == stateSilent
}

// stateOf returns a node's state, and the time at which that state turns into a failure.
// The time is zero if the state has no limit. The admission is nil if the node has none.
func stateOf(
	node *Node, admission *mcv1.Admission, drainTimeout time.Duration, now time.Time,
) (state nodeState, deadline time.Time) {
	if node.reportsFailure() && node.answered(admission) {
		return stateFailed, time.Time{}
	}
	state = stateBarringFailure(node, admission)
	switch {
	case state == stateDraining && node.DrainStarted != "":
		deadline = node.DrainStarted.Time().Add(drainTimeout)
		if !deadline.After(now) {
			return stateDrainTimedOut, time.Time{}
		}
	case state == stateApplying || state == stateRebooting:
		deadline = silentSince(node, admission).Add(silenceLimit)
		if !deadline.After(now) {
			return stateSilent, time.Time{}
		}
	}
	return state, deadline
}

// stateBarringFailure returns the state of a node that has not failed.
func stateBarringFailure(node *Node, admission *mcv1.Admission) nodeState {
	if admission == nil {
		switch {
		case node.Desired == "":
			return stateNew
		case node.isDone():
			return stateIdle
		default:
			return stateStranded
		}
	}
	switch {
	case !node.wasTold(admission):
		return stateAdmitted
	case node.isDone():
		return stateReturning
	default:
		return activityOf(node, admission)
	}
}

// activityOf says what a node with an unfinished admission is busy with.
func activityOf(node *Node, admission *mcv1.Admission) nodeState {
	switch {
	case node.asksFor(mcv1.DrainPrefix):
		return stateDraining
	case admission.Down:
		return stateDown
	case node.Rebooting:
		return stateRebooting
	default:
		return stateApplying
	}
}

// silentSince is the start of the admission or, if later, the end of the node's drain.
func silentSince(node *Node, admission *mcv1.Admission) time.Time {
	admitted := admission.Since.Time()
	if drained := node.DrainFinished.Time(); drained.After(admitted) {
		return drained
	}
	return admitted
}
