package rollout

import (
	"cmp"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Phase is where a node stands, as an admin is shown it.
type Phase string

// The phases.
const (
	Updated  Phase = "Updated"
	Waiting  Phase = "Waiting"
	Updating Phase = "Updating"
	Failed   Phase = "Failed"
)

// NodeStatus is one node's part in a rollout.
type NodeStatus struct {
	*Node
	Phase Phase
	// Reason is nil only for an updated node.
	Reason *Reason
	// Unavailable says that the node counts against maxUnavailable.
	Unavailable bool
}

func nodeStatuses(members []*member) []NodeStatus {
	statuses := make([]NodeStatus, len(members))
	for i, m := range members {
		statuses[i] = NodeStatus{Node: m.node, Phase: m.phase, Reason: m.reason, Unavailable: m.isUnavailable()}
	}
	return statuses
}

// setPhases gives each member its phase and reason, once admissions and deliveries are known.
func setPhases(a *assessment) {
	for _, m := range a.members {
		m.phase = phaseOf(a.in, m)
		switch m.phase {
		case Updated:
			m.reason = m.notAdmitted // a repair may be waiting
		case Waiting:
			m.reason = waitingReason(a.in, m)
		case Updating:
			activity := describeActivity(a, m)
			m.reason = activity.reason
			a.alarm.add(activity.until)
		case Failed:
			m.reason = failureReason(a, m)
			if m.waitsForItsAgent() { // a retry or a new target would not reach the node
				m.reason.Remedy = outdatedAgent(m.node, m.lacks).String()
			}
		}
	}
}

func phaseOf(in *Input, m *member) Phase {
	switch m.state {
	case stateNew, stateStranded:
	case stateIdle, stateReturning:
		if m.node.Desired == in.Target {
			return Updated
		}
	case stateAdmitted:
		if !m.isUntoldForItsAgent() && !m.isLeftWithoutConfig(in) {
			return Updating
		}
	case stateDown, stateApplying, stateDraining, stateRebooting:
		return Updating
	case stateFailed, stateDrainTimedOut, stateSilent:
		return Failed
	}
	return Waiting
}

// isLeftWithoutConfig reports whether an admitted node can be told nothing:
//
//  1. The node is admitted, and the controller stops before it tells the node.
//  2. The target changes, so the admission is never delivered.
//  3. A gate keeps the node from the new target.
//
// Such a node waits for that gate, and the admin must be shown the gate's reason.
func (m *member) isLeftWithoutConfig(in *Input) bool {
	return m.notAdmitted != nil && !isStillOffered(in, m.admission)
}

// isUntoldForItsAgent reports whether an admission waits for the node's agent to do more.
func (m *member) isUntoldForItsAgent() bool {
	return m.notTold != nil && m.notTold.Code == ReasonAgentOutdated
}

var (
	noTarget = because(ReasonNoTarget, "the pool has no rendered config yet").
			withRemedy("if this lasts, see its RenderDegraded condition")
	justConfigured = because(ReasonNewNode, "it has just had its first config")
)

func waitingReason(in *Input, m *member) *Reason {
	if in.Target == "" {
		return noTarget
	}
	return cmp.Or(m.notTold, m.notAdmitted, justConfigured)
}

// describeActivity says what an admitted node waits for. It goes by activityOf and not by
// the state, so that it has words for a node that is about to be told too.
func describeActivity(a *assessment, m *member) wait {
	switch activityOf(m.node, m.admission) {
	case stateDraining:
		if suspended := drainWait(a.in.Pool, a.policy, m.node, m.admission, a.in.Now); suspended.reason != nil {
			return suspended
		}
		if m.node.DrainBlocked != "" {
			return wait{reason: because(ReasonDrainBlocked, "%s", quoted(m.node.DrainBlocked))}
		}
		return wait{reason: because(ReasonUpdating, "draining")}
	case stateDown:
		reason := because(ReasonUpdating, "not ready, and due to take %s", m.admission.Config).
			withRemedy("bring it back or delete it")
		return wait{reason: reason}
	case stateRebooting:
		return wait{reason: because(ReasonUpdating, "rebooting")}
	default:
		return wait{reason: because(ReasonUpdating, "applying %s", m.admission.Config)}
	}
}

func failureReason(a *assessment, m *member) *Reason {
	node, pool := m.node, a.in.Pool.Name
	switch m.state {
	case stateDrainTimedOut:
		obstacle := cmp.Or(node.DrainBlocked, "its pods have not stopped")
		return because(ReasonDrainTimeout, "not drained within %s: %s", a.policy.DrainTimeout, quoted(obstacle)).
			withRemedy("free the pods, then run `laminate retry %s`", pool)
	case stateSilent:
		return because(ReasonNodeSilent,
			"no result for %s after %.0f minutes", m.admission.Config, silenceLimit.Minutes()).
			withRemedy("check the node and its laminate-agent service, then run `laminate retry %s`", pool)
	default:
		code := ReasonNodeFailed
		if node.State == mcv1.StateUnreconcilable {
			code = ReasonUnreconcilable
		}
		cause := cmp.Or(node.AgentReason, "no reason given")
		return because(code, "%s on %s: %s", node.State, quoted(node.Desired), quoted(cause)).
			withRemedy("correct the config, or run `laminate retry %s`", pool)
	}
}
