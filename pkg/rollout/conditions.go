package rollout

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// progressConditions returns Updated and Updating, for a status that has its counts.
func progressConditions(
	a *assessment, status *mcv1.MachineConfigPoolStatus, maxUnavailable int,
) (updated, updating metav1.Condition) {
	target, hold := a.in.Target, a.gates.hold
	groups := groupMembers(a.members, func(m *member) bool { return m.phase != Updated })
	unavailable := filter(a.members, (*member).isUnavailable)

	code := ReasonUpdated
	message := fmt.Sprintf("%d of %d nodes run %s", status.UpdatedMachineCount, status.MachineCount, target)
	if a.in.isPinned() {
		message += ", to which the pool is pinned"
	}
	switch {
	case target == "":
		code = noTarget.Code
		message = noTarget.String()
	case len(groups) > 0:
		code = groups[0].Reason.Code
		message += ". " + describeGroups(groups)
	case status.ReadyMachineCount < status.MachineCount || len(unavailable) > 0:
		code = ReasonUnavailable
	}
	if len(unavailable) > 0 {
		nodes := firstFew(unavailable, ", ", describeUnavailable)
		message += fmt.Sprintf(". Unavailable, of %d allowed: %s", maxUnavailable, nodes)
	}

	isUpdated := code == ReasonUpdated
	updated = mcv1.NewCondition(mcv1.ConditionUpdated, isUpdated, code, message)
	if hold != nil && !isUpdated {
		code = hold.Code
	}
	isUpdating := !isUpdated && hold == nil && target != ""
	return updated, mcv1.NewCondition(mcv1.ConditionUpdating, isUpdating, code, message)
}

func describeUnavailable(m *member) string {
	switch {
	case m.phase == Failed:
		return m.node.Name + " (failed)"
	case m.phase != Updating && !m.node.Ready:
		return m.node.Name + " (not ready)"
	case m.phase != Updating && m.node.Cordoned:
		return m.node.Name + " (cordoned)"
	default:
		return m.node.Name + " (updating)"
	}
}

func renderCondition(in *Input) metav1.Condition {
	const condition = mcv1.ConditionRenderDegraded
	findings, last := in.Render.Findings, in.Pool.Status.Conditions.Get(condition)
	switch {
	case in.Render.Pending && last.Type != "":
		return last
	case findings.Failed():
		return mcv1.NewCondition(condition, true, ReasonRenderFailed, findings.Errors().String())
	case len(findings) > 0:
		return mcv1.NewCondition(condition, false, ReasonWarnings, findings.String())
	default:
		return mcv1.NewCondition(condition, false, ReasonAsExpected, "")
	}
}

func nodeCondition(a *assessment, haltedBy string) metav1.Condition {
	const condition = mcv1.ConditionNodeDegraded
	if failed := groupMembers(a.members, func(m *member) bool { return m.phase == Failed }); len(failed) > 0 {
		return mcv1.NewCondition(condition, true, failed[0].Reason.Code, describeGroups(failed))
	}
	if halt := Halt(a.in.Pool.Name, haltedBy); halt != nil {
		return mcv1.NewCondition(condition, true, halt.Code, halt.String())
	}
	// The nodes that disruption budgets stop were never admitted, so they need no retry.
	if deadline := blockedDeadline(a); !deadline.IsZero() && !deadline.After(a.in.Now) {
		blocked := describeGroups(groupMembers(a.members, (*member).isPassedOver))
		message := fmt.Sprintf("no node could be drained for %s. %s", a.policy.DrainTimeout, blocked)
		return mcv1.NewCondition(condition, true, ReasonDrainTimeout, message)
	}
	if drifted := filter(a.members, func(m *member) bool { return m.node.Drift != "" }); len(drifted) > 0 {
		message := "changed by hand: " + firstFew(drifted, "; ", describeDrift)
		return mcv1.NewCondition(condition, false, ReasonDrift, message)
	}
	return mcv1.NewCondition(condition, false, ReasonAsExpected, "")
}

func describeDrift(m *member) string {
	text := fmt.Sprintf("%s (%.200s)", m.node.Name, quoted(m.node.Drift))
	if m.needs(mcv1.AdmissionRepair) && m.reason != nil {
		text += ", repair: " + m.reason.String()
	}
	return text
}

func degradedCondition(a *assessment, render, nodes metav1.Condition) metav1.Condition {
	const condition = mcv1.ConditionDegraded
	if causes := causesOfDegraded(a, render, nodes); len(causes) > 0 {
		message := firstFew(causes, ". ", func(cause Reason) string { return cause.String() })
		return mcv1.NewCondition(condition, true, causes[0].Code, message)
	}
	// Agents are upgraded a few at a time, so an outdated one is no fault.
	if outdated := outdatedAgents(filter(a.members, (*member).waitsForItsAgent)); outdated != nil {
		return mcv1.NewCondition(condition, false, outdated.Code, outdated.String())
	}
	// A mismatch harms nothing until the pool has settings for its runtime.
	for _, node := range a.in.Nodes {
		if runsOtherRuntime(a.in.Pool, node) {
			mismatch := runtimeMismatch(a.in.Pool, node)
			return mcv1.NewCondition(condition, false, mismatch.Code, mismatch.String())
		}
	}
	return mcv1.NewCondition(condition, false, ReasonAsExpected, "")
}

// causesOfDegraded lists all that needs a person: other conditions, the pool, then nodes.
func causesOfDegraded(a *assessment, conditions ...metav1.Condition) (causes []Reason) {
	for _, condition := range conditions {
		if condition.Status == metav1.ConditionTrue {
			causes = append(causes, Reason{Code: condition.Reason, Message: condition.Message})
		}
	}
	causes = append(causes, Known(a.gates.invalid, a.gates.incompatible, contestedNodes(a.in))...)

	hasOwnProblem := func(m *member) bool {
		isAboutPool := m.reason == a.gates.incompatible || m.reason == a.gates.hold
		return m.phase == Waiting && !isAboutPool && NeedsPerson(m.reason)
	}
	for _, group := range groupMembers(a.members, hasOwnProblem) {
		causes = append(causes, Reason{Code: group.Reason.Code, Message: group.String()})
	}
	return causes
}
