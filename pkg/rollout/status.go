package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// report fills in the counts and conditions.
func (d *decider) report() {
	status := &d.Status
	status.ObservedGeneration = d.Pool.Generation
	status.MachineCount = d.tally(func(*NodeStatus) bool { return true })
	status.UpdatedMachineCount = d.tally(func(s *NodeStatus) bool { return s.Phase == Updated })
	status.ReadyMachineCount = d.tally(func(s *NodeStatus) bool { return s.Phase == Updated && s.Ready && !s.Cordoned })
	status.UnavailableMachineCount = d.tally(func(s *NodeStatus) bool { return s.Out })
	status.DegradedMachineCount = d.tally(func(s *NodeStatus) bool { return s.Phase == Failed })
	d.noteCompletion()
	d.Problems = Known(RenderFailure(d.Render.Findings), d.invalid, d.unfit, d.contested(), Halt(d.Pool.Name, d.progress.HaltedBy))

	updated, updating := d.progressConditions()
	render, nodes := d.renderCondition(), d.nodeCondition()
	status.Conditions = status.Conditions.Next(d.Pool.Generation, metav1.NewTime(d.Now),
		updated, updating, d.degradedCondition(render, nodes), nodes, render)
}

func (d *decider) tally(match func(*NodeStatus) bool) (n int32) {
	for i := range d.Nodes {
		if match(&d.Nodes[i]) {
			n++
		}
	}
	return n
}

func (d *decider) where(match func(*NodeStatus) bool) []*NodeStatus {
	var found []*NodeStatus
	for i := range d.Nodes {
		if s := &d.Nodes[i]; match(s) {
			found = append(found, s)
		}
	}
	return found
}

// noteCompletion advances the config that new nodes get. Nodes that are joining
// do not hold it back, or a pool that keeps growing would never complete.
func (d *decider) noteCompletion() {
	if d.Status.UpdatedMachineCount == d.Status.MachineCount && d.Status.MachineCount > 0 {
		d.progress.HaltedBy = ""
	}
	behind := func(s *NodeStatus) bool { return !s.Unconfigured && (s.Phase != Updated || s.admission != nil) }
	if d.Target == "" || d.tally(behind) > 0 {
		return
	}
	if last := d.Status.Configuration.Name; last != d.Target {
		d.progress.PreviousConfig = last
	}
	if target := d.Pool.Spec.Configuration; target.Name == d.Target {
		d.Status.Configuration = *target.DeepCopy()
	} else if d.Status.Configuration.Name != d.Target {
		d.Status.Configuration = mcv1.Configuration{ObjectReference: corev1.ObjectReference{Name: d.Target}}
	}
}

// RenderFailure says why a pool does not render, or returns nil if it does.
func RenderFailure(findings finding.List) *Reason {
	if !findings.Failed() {
		return nil
	}
	return because(ReasonRenderFailed, "the pool's objects do not render: %s", findings.Errors())
}

// NeedsPerson reports whether a node that waits for this reason would do so for ever.
func NeedsPerson(why *Reason) bool {
	return why.Code == ReasonPoolDeleted || why.Code == ReasonUnsupported || why.Code == ReasonRuntimeMismatch
}

func (d *decider) progressConditions() (updated, updating metav1.Condition) {
	status := &d.Status
	reason, message := ReasonUpdated, fmt.Sprintf("%d of %d nodes run %s", status.UpdatedMachineCount, status.MachineCount, d.Target)
	if d.pinned() {
		message += ", to which the pool is pinned"
	}
	groups := groupByWhy(d.where(func(s *NodeStatus) bool { return s.Phase != Updated }))
	out := d.where(func(s *NodeStatus) bool { return s.Out })
	switch {
	case d.Target == "":
		reason, message = ReasonNoTarget, d.noTarget().String()
	case len(groups) > 0:
		reason = groups[0].why.Code
		message += ". " + firstFew(groups, ". ", group.String)
	case status.ReadyMachineCount < status.MachineCount || len(out) > 0:
		reason = ReasonUnavailable
	}
	if len(out) > 0 {
		message += fmt.Sprintf(". Unavailable, of %d allowed: %s", d.Budget, firstFew(out, ", ", (*NodeStatus).absence))
	}
	isUpdated := reason == ReasonUpdated
	updated = mcv1.NewCondition(mcv1.ConditionUpdated, isUpdated, reason, message)
	if d.hold != nil && !isUpdated {
		reason = d.hold.Code
	}
	return updated, mcv1.NewCondition(mcv1.ConditionUpdating, !isUpdated && d.hold == nil && d.Target != "", reason, message)
}

func (s *NodeStatus) absence() string {
	switch {
	case s.Phase == Failed:
		return s.Name + " (failed)"
	case s.Phase != Updating && !s.Ready:
		return s.Name + " (not ready)"
	case s.Phase != Updating && s.Cordoned:
		return s.Name + " (cordoned)"
	default:
		return s.Name + " (updating)"
	}
}

// group is the nodes that share a Why.
type group struct {
	why   Reason
	nodes []*NodeStatus
}

func (g group) String() string {
	return firstFew(g.nodes, ", ", func(s *NodeStatus) string { return s.Name }) + ": " + g.why.String()
}

// groupByWhy puts first what needs a person, and last the nodes that only await their turn.
func groupByWhy(nodes []*NodeStatus) []group {
	var groups []group
	index := map[Reason]int{}
	for _, s := range nodes {
		i, seen := index[*s.Reason]
		if !seen {
			i, index[*s.Reason] = len(groups), len(groups)
			groups = append(groups, group{why: *s.Reason})
		}
		groups[i].nodes = append(groups[i].nodes, s)
	}
	rank := func(g group) int {
		return slices.Index([]bool{
			g.nodes[0].Phase == Failed, g.why.Code == ReasonDrainBlocked, g.nodes[0].Phase == Updating, g.why.Code != ReasonMaxUnavailable, true,
		}, true)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(rank(a), rank(b)) })
	return groups
}

func (d *decider) renderCondition() metav1.Condition {
	findings := d.Render.Findings
	switch last := d.Pool.Status.Conditions.Get(mcv1.ConditionRenderDegraded); {
	case d.Render.Pending && last.Type != "":
		return last
	case findings.Failed():
		return mcv1.NewCondition(mcv1.ConditionRenderDegraded, true, ReasonRenderFailed, findings.Errors().String())
	case len(findings) > 0:
		return mcv1.NewCondition(mcv1.ConditionRenderDegraded, false, ReasonWarnings, findings.String())
	default:
		return mcv1.NewCondition(mcv1.ConditionRenderDegraded, false, ReasonAsExpected, "")
	}
}

func (d *decider) nodeCondition() metav1.Condition {
	failed, stuck := groupByWhy(d.where(func(s *NodeStatus) bool { return s.Phase == Failed })), d.stuck()
	drifted := d.where(func(s *NodeStatus) bool { return s.Drift != "" })
	switch {
	case len(failed) > 0:
		return mcv1.NewCondition(mcv1.ConditionNodeDegraded, true, failed[0].why.Code, firstFew(failed, ". ", group.String))
	case d.progress.HaltedBy != "":
		return mcv1.NewCondition(mcv1.ConditionNodeDegraded, true, ReasonHalted, d.halt.String())
	case len(stuck) > 0:
		return mcv1.NewCondition(mcv1.ConditionNodeDegraded, true, ReasonDrainTimeout,
			fmt.Sprintf("no node could be drained for %s. %s", d.policy.DrainTimeout, firstFew(stuck, ". ", group.String)))
	case len(drifted) > 0:
		return mcv1.NewCondition(mcv1.ConditionNodeDegraded, false, ReasonDrift, "changed by hand: "+firstFew(drifted, "; ", (*NodeStatus).drift))
	default:
		return mcv1.NewCondition(mcv1.ConditionNodeDegraded, false, ReasonAsExpected, "")
	}
}

func (s *NodeStatus) drift() string {
	text := fmt.Sprintf("%s (%.200s)", s.Name, quoted(s.Drift))
	if s.repair && s.Reason != nil {
		text += ", repair: " + s.Reason.String()
	}
	return text
}

// stuck returns the nodes that disruption budgets have kept from starting for
// longer than a drain may take. They were never admitted, so they need no retry.
func (d *decider) stuck() []group {
	blocked := d.where(func(s *NodeStatus) bool { return s.Phase == Waiting && s.Reason.Code == ReasonDrainBlocked })
	if len(blocked) == 0 || d.tally(func(s *NodeStatus) bool { return s.Phase == Updating && !s.admission.Down }) > 0 {
		d.progress.BlockedSince = ""
		return nil
	}
	d.progress.BlockedSince = cmp.Or(d.progress.BlockedSince, mcv1.NewTimestamp(d.Now))
	if !d.passed(d.progress.BlockedSince.Time().Add(d.policy.DrainTimeout)) {
		return nil
	}
	return groupByWhy(blocked)
}

func (d *decider) degradedCondition(render, nodes metav1.Condition) metav1.Condition {
	var problems []*Reason
	for _, condition := range []metav1.Condition{render, nodes} {
		if condition.Status == metav1.ConditionTrue {
			problems = append(problems, &Reason{Code: condition.Reason, Message: condition.Message})
		}
	}
	problems = append(problems, d.invalid, d.unfit, d.contested())
	for _, g := range groupByWhy(d.where(func(s *NodeStatus) bool {
		return s.Phase == Waiting && s.Reason != d.unfit && s.Reason != d.hold && NeedsPerson(s.Reason)
	})) {
		problems = append(problems, &Reason{Code: g.why.Code, Message: g.String()})
	}
	if problems = slices.DeleteFunc(problems, func(w *Reason) bool { return w == nil }); len(problems) > 0 {
		return mcv1.NewCondition(mcv1.ConditionDegraded, true, problems[0].Code, firstFew(problems, ". ", (*Reason).String))
	}
	// A mismatch harms nothing until the pool has settings for its runtime.
	for _, node := range d.Members.Nodes {
		if node.Runtime != "" && node.Runtime != d.Pool.Runtime() {
			return mcv1.NewCondition(mcv1.ConditionDegraded, false, ReasonRuntimeMismatch, d.mismatch(node).String())
		}
	}
	return mcv1.NewCondition(mcv1.ConditionDegraded, false, ReasonAsExpected, "")
}

func (d *decider) contested() *Reason {
	if len(d.Contested) == 0 {
		return nil
	}
	return because(ReasonContested, "a node that two custom pools select is in neither: %s",
		firstFew(slices.Sorted(maps.Keys(d.Contested)), ", ", func(node string) string {
			return fmt.Sprintf("%s (%s)", node, strings.Join(d.Contested[node], " and "))
		})).fix("change its labels or a nodeSelector")
}
