package rollout

import (
	"cmp"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// need is the admission that a node should get.
type need struct {
	kind   mcv1.AdmissionKind
	config string
	// transition is what it takes to bring the node to the config.
	transition Transition
}

// needs reports whether the node needs an admission of some kind.
func (m *member) needs(kind mcv1.AdmissionKind) bool { return m.need != nil && m.need.kind == kind }

// findNeeds sets what each member needs, and what its agent lacks.
func findNeeds(in *Input, members []*member, progress *mcv1.Progress) error {
	for _, m := range members {
		kind, config := neededAdmission(in, m, progress)
		var transition Transition
		var err error
		switch {
		case config != "":
			transition, err = transitionFor(in, m.node, kind, config)
			m.need = &need{kind: kind, config: config, transition: transition}
		case m.state == stateAdmitted:
			transition, err = in.Transitions.Between(m.node.Current, m.admission.Config)
		}
		if err != nil {
			return err
		}
		m.lacks = m.node.Capabilities.Lacks(transition.Capabilities)
	}
	return nil
}

// neededAdmission says why a node should be admitted, and to which config. The config is
// empty if the node needs nothing, or if the pool has nothing to give.
func neededAdmission(in *Input, m *member, progress *mcv1.Progress) (mcv1.AdmissionKind, string) {
	node := m.node
	if node.Unconfigured {
		return mcv1.AdmissionJoin, firstConfig(in, m, progress)
	}
	switch m.state {
	case stateNew, stateStranded:
		return mcv1.AdmissionUpdate, in.Target
	case stateIdle:
		if node.Desired != in.Target {
			return mcv1.AdmissionUpdate, in.Target
		}
		if node.Drift != "" && in.Pool.Spec.Rollout.DriftPolicy == mcv1.DriftRepair {
			return mcv1.AdmissionRepair, in.Target
		}
	case stateAdmitted, stateDown, stateApplying, stateDraining, stateRebooting, stateReturning:
		if m.admission.Config != in.Target {
			return mcv1.AdmissionUpdate, in.Target
		}
	case stateFailed, stateDrainTimedOut, stateSilent:
		if mayTryAgain(in, node, progress) {
			return mcv1.AdmissionUpdate, in.Target
		}
	}
	return "", ""
}

// firstConfig returns the config to admit a node with the unconfigured taint to, if any.
func firstConfig(in *Input, m *member, progress *mcv1.Progress) string {
	if m.state.isFailure() {
		if mayTryAgain(in, m.node, progress) {
			return in.Target
		}
		return ""
	}
	if hasFirstConfig(in, m) {
		return ""
	}
	if m.admission != nil && in.isOwnConfig(m.admission.Config) {
		// A node finishes what it was told. An untold admission stands while its config does.
		if m.state != stateAdmitted || isStillOffered(in, m.admission) {
			return ""
		}
	}
	return cmp.Or(in.completedConfig(), in.Target)
}

// mayTryAgain reports whether a failed node has a new target, or an admin's retry.
func mayTryAgain(in *Input, node *Node, progress *mcv1.Progress) bool {
	return node.Desired != in.Target || isRetrying(progress, node)
}

func isRetrying(progress *mcv1.Progress, node *Node) bool {
	_, found := slices.BinarySearch(progress.Retrying, node.Name)
	return found
}

func hasFirstConfig(in *Input, m *member) bool {
	return m.state.isDone() && in.isOwnConfig(m.node.Current)
}

// toUntaint lists the nodes that have their first config, and still the unconfigured taint.
func toUntaint(in *Input, members []*member) (names []string) {
	for _, m := range members {
		if m.node.Unconfigured && m.need == nil && hasFirstConfig(in, m) {
			names = append(names, m.node.Name)
		}
	}
	return names
}

func transitionFor(in *Input, node *Node, kind mcv1.AdmissionKind, config string) (Transition, error) {
	if kind == mcv1.AdmissionRepair {
		return in.Transitions.Repair(config, node.Drift)
	}
	return in.Transitions.Between(node.Current, config)
}
