package rollout

import (
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// member is one node of a pool during one decision. A pool may have thousands, so it is small.
type member struct {
	node *Node
	// admission is nil if the node has none.
	admission *mcv1.Admission
	state     nodeState
	// outOfService is what node.isOutOfService says.
	outOfService bool

	// need is nil if the node needs no admission.
	need *need
	// lacks are the capabilities that the agent has not, and must have for the node's need
	// or, with no need, for an admission that the node is yet to be told of.
	lacks protocol.Capabilities
	// notAdmitted is why the node was not admitted for its need, and notTold why a gate
	// keeps it from being told of its admission. Each may be nil.
	notAdmitted, notTold *Reason

	// phase and reason are what an admin is shown.
	phase  Phase
	reason *Reason
}

// observe finds each node's admission and state, and returns the nodes in their turns.
// It adds the states' deadlines to the alarm.
func observe(in *Input, rules *policy.Policy, alarm *alarm) []*member {
	members := make([]member, len(in.Nodes))
	var byTurn [turnNotReady + 1][]*member
	for i, node := range in.Nodes {
		admission := refreshAdmission(in, node)
		state, deadline := stateOf(node, admission, rules.DrainTimeout, in.Now)
		alarm.add(deadline)
		members[i] = member{node: node, admission: admission, state: state, outOfService: node.isOutOfService()}
		turn := members[i].turn()
		byTurn[turn] = append(byTurn[turn], &members[i])
	}
	return slices.Concat(byTurn[:]...)
}

// turn is a node's place in the order of updating. Lower goes first.
type turn int

const (
	turnFailed turn = iota
	turnAdmitted
	turnUnavailable
	turnAvailable
	turnNotReady // last, since such a node may never answer
)

func (m *member) turn() turn {
	switch {
	case m.state.isFailure():
		return turnFailed
	case m.admission != nil:
		return turnAdmitted
	case !m.node.Ready:
		return turnNotReady
	case m.isUnavailable():
		return turnUnavailable
	default:
		return turnAvailable
	}
}

// isUnavailable reports whether the node counts against maxUnavailable. A node with the
// unconfigured taint never does, since it has not served yet.
func (m *member) isUnavailable() bool {
	return !m.node.Unconfigured && (m.admission != nil || m.outOfService)
}

// hasPlace reports whether an admission holds a place for the node in this pool's budget.
// One that another pool made but never delivered does not, since it took nothing out.
func (m *member) hasPlace(in *Input) bool {
	if m.admission == nil || kindOf(m.admission) == mcv1.AdmissionJoin {
		return false
	}
	return m.state != stateAdmitted || in.isOwnConfig(m.admission.Config)
}

// claim describes the node to the budget. The state spares most nodes the check of isMidUpdate.
func (m *member) claim(in *Input) claim {
	return claim{
		unavailable:  m.isUnavailable(),
		outOfService: m.outOfService,
		midUpdate:    !m.state.isDone() && m.node.isMidUpdate(),
		hasPlace:     m.hasPlace(in),
	}
}

func filter(members []*member, matches func(*member) bool) (found []*member) {
	for _, m := range members {
		if matches(m) {
			found = append(found, m)
		}
	}
	return found
}
