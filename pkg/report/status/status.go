package status

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// The states of a pool.
const (
	StateUpdated  = "Updated"
	StateUpdating = "Updating"
	StateWaiting  = "Waiting"
	StatePaused   = "Paused"
	StateDegraded = "Degraded"
)

// ReasonControllerBehind marks what the controller should have done, and has not yet.
const ReasonControllerBehind = "ControllerBehind"

// PoolStatus is where a pool stands.
type PoolStatus struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Target string `json:"target"`
	Pinned bool   `json:"pinned"`
	// Updated counts the nodes that run the target.
	Updated int `json:"updated"`
	// Complete says that every node runs the target, and that the controller has seen the
	// last one back in service.
	Complete bool `json:"complete"`
	// Notes are what holds for the pool as a whole.
	Notes []rollout.Reason `json:"notes,omitempty"`
	Nodes []NodeStatus     `json:"nodes"`

	decision *rollout.Decision
	// followsPin says that the pool has a pin, and that the pin is good.
	followsPin bool
}

// NodeStatus is where a node stands.
type NodeStatus struct {
	Name  string        `json:"name"`
	Phase rollout.Phase `json:"phase"`
	// Config is the rendered config that the node runs.
	Config string `json:"config"`
	// Reason is the one reason why the node is not updated, or what is amiss with one that is.
	Reason *rollout.Reason `json:"why,omitempty"`
}

// Status says where a pool and each of its nodes stand.
func (s *Survey) Status(pool *evaluate.Pool) PoolStatus {
	in := s.input(pool)
	decision, _ := rollout.Decide(in) // the input's look-ups do not fail
	pin, recorded := pool.Object.Pin(), &pool.Object.Status
	status := PoolStatus{
		Name:       pool.Object.Name,
		Target:     in.Target,
		Pinned:     pin != "",
		Updated:    int(decision.Status.UpdatedMachineCount),
		Notes:      s.notes(pool, in, decision),
		Nodes:      nodeStatuses(decision),
		decision:   decision,
		followsPin: pin != "" && s.Target(pool).Next == pin,
	}
	isRecorded := recorded.TargetConfig == in.Target && recorded.Configuration.Name == in.Target
	status.Complete = isRecorded && status.Updated == len(status.Nodes)

	isUpdating := func(node NodeStatus) bool { return node.Phase == rollout.Updating }
	switch {
	case decision.Status.Conditions.IsTrue(mcv1.ConditionDegraded):
		status.State = StateDegraded
	case rollout.Hold(pool.Object) != nil:
		status.State = StatePaused
	case slices.ContainsFunc(status.Nodes, isUpdating):
		status.State = StateUpdating
	case status.Updated < len(status.Nodes) || in.Render.Pending:
		status.State = StateWaiting
	default:
		status.State = StateUpdated
	}
	return status
}

// nodeStatuses lists a decision's nodes by name. A node that the decision would tell of an
// admission is still waiting, since only the controller can tell it.
func nodeStatuses(decision *rollout.Decision) []NodeStatus {
	untold := map[string]bool{}
	for _, admission := range decision.Deliver {
		untold[admission.Node] = true
	}
	nodes := make([]NodeStatus, len(decision.NodeStatuses))
	for i, node := range decision.NodeStatuses {
		status := NodeStatus{Name: node.Name, Phase: node.Phase, Config: node.Current, Reason: node.Reason}
		if untold[node.Name] {
			status.Phase = rollout.Waiting
			status.Reason = new(controllerBehind("about to start"))
		} else if status.Reason == nil {
			status.Reason = remark(node.Node)
		}
		nodes[i] = status
	}
	slices.SortFunc(nodes, func(a, b NodeStatus) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

func controllerBehind(message string) rollout.Reason {
	return rollout.Reason{
		Code:    ReasonControllerBehind,
		Message: message,
		Remedy:  "if this lasts, check that laminate-controller is running",
	}
}

// remark says what is amiss with a node that runs its target, or returns nil.
func remark(node *rollout.Node) *rollout.Reason {
	switch {
	case !node.Ready:
		return &rollout.Reason{
			Code:    rollout.ReasonUnavailable,
			Message: "not ready, which counts against maxUnavailable",
			Remedy:  "bring it back or delete it",
		}
	case node.Cordoned && !node.OwnCordon:
		return &rollout.Reason{
			Code:    rollout.ReasonUnavailable,
			Message: "cordoned, which counts against maxUnavailable",
			Remedy:  "uncordon it when you are done",
		}
	case node.Drift != "":
		return &rollout.Reason{
			Code:    rollout.ReasonDrift,
			Message: "changed by hand: " + node.Drift,
			Remedy:  "undo the edit, or set spec.rollout.driftPolicy to Repair",
		}
	default:
		return rollout.NodeHold(node)
	}
}

func (s *Survey) notes(pool *evaluate.Pool, in rollout.Input, decision *rollout.Decision) []rollout.Reason {
	notes := rollout.Known(rollout.Hold(pool.Object), rollout.Pinned(pool.Object))
	notes = append(notes, decision.Problems...)
	for _, config := range s.Snapshot.Configs {
		if config.Failure != "" && bearsOn(config, pool) {
			notes = append(notes, rollout.Reason{Code: config.Failure, Message: notInEffect(config)})
		}
	}
	if in.Render.Pending {
		notes = append(notes, controllerBehind("the controller has not set this target yet"))
	}
	return notes
}

// Unclaimed lists the nodes that are in no pool.
func (s *Survey) Unclaimed() (names []string) {
	for node := range s.Fleet.Nodes {
		if s.Fleet.PoolOf(node.Name) == nil {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Idle warns of each config CR that selects no pool, and so shows in no pool's status.
func (s *Survey) Idle() (findings finding.List) {
	for _, config := range s.Snapshot.Configs {
		if len(config.Pools) == 0 {
			findings = append(findings, config.Findings...)
		}
	}
	return findings
}

// Group is the nodes of a pool that share a phase and a reason.
type Group struct {
	Phase  rollout.Phase
	Reason rollout.Reason
	Nodes  []string
}

// Groups gathers the nodes about which there is something to say, the most pressing first.
func (p PoolStatus) Groups() (groups []Group) {
	grouper := rollout.Grouper{SplitPhases: true}
	for _, node := range p.Nodes {
		if node.Reason != nil {
			grouper.Add(node.Name, node.Phase, *node.Reason)
		}
	}
	for _, group := range grouper.Ranked() {
		groups = append(groups, Group{Phase: group.Phase, Reason: group.Reason, Nodes: group.Nodes})
	}
	return groups
}
