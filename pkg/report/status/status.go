package status

import (
	"cmp"
	"fmt"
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

const checkController = "if this lasts, check that laminate-controller is running"

// PoolStatus is where a pool stands.
type PoolStatus struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Target string `json:"target"`
	Pinned bool   `json:"pinned"`
	// Updated counts the nodes that run the target.
	Updated int `json:"updated"`
	// Complete says that all do, and that the controller has seen the last one back in service.
	Complete bool `json:"complete"`
	// Notes are what holds for the pool as a whole.
	Notes []rollout.Reason `json:"notes,omitempty"`
	Nodes []NodeStatus     `json:"nodes"`

	decision   *rollout.Decision
	followsPin bool
}

// NodeStatus is where a node stands.
type NodeStatus struct {
	Name  string        `json:"name"`
	Phase rollout.Phase `json:"phase"`
	// Config is the rendered config that the node runs.
	Config string `json:"config"`
	// Why is the one reason why the node is not updated, or what is amiss with one that is.
	Why *rollout.Reason `json:"why,omitempty"`
}

// Status says where a pool and each of its nodes stand.
func (s *Survey) Status(pool *evaluate.Pool) PoolStatus {
	in := s.Input(pool)
	decision := rollout.Decide(in)
	status := PoolStatus{
		Name: pool.Object.Name, Target: in.Target, Pinned: pool.Object.Pin() != "", Notes: s.notes(pool, in, decision),
		Updated: int(decision.Status.UpdatedMachineCount), Nodes: make([]NodeStatus, len(decision.Nodes)), decision: decision,
	}
	status.followsPin = s.Target(pool).Next == pool.Object.Pin() && status.Pinned
	recorded := pool.Object.Status
	status.Complete = status.Updated == len(status.Nodes) && recorded.TargetConfig == in.Target && recorded.Configuration.Name == in.Target
	due := map[string]bool{}
	for _, admission := range decision.Deliver {
		due[admission.Node] = true
	}
	for i, node := range decision.Nodes {
		status.Nodes[i] = NodeStatus{Name: node.Name, Phase: node.Phase, Config: node.Current, Why: cmp.Or(node.Reason, remark(node.Node))}
		if due[node.Name] {
			status.Nodes[i].Phase = rollout.Waiting
			status.Nodes[i].Why = &rollout.Reason{Code: ReasonControllerBehind, Message: "about to start", Remedy: checkController}
		}
	}
	slices.SortFunc(status.Nodes, func(a, b NodeStatus) int { return strings.Compare(a.Name, b.Name) })
	switch {
	case decision.Status.Conditions.IsTrue(mcv1.ConditionDegraded):
		status.State = StateDegraded
	case rollout.Hold(pool.Object) != nil:
		status.State = StatePaused
	case slices.ContainsFunc(status.Nodes, func(node NodeStatus) bool { return node.Phase == rollout.Updating }):
		status.State = StateUpdating
	case status.Updated < len(status.Nodes) || in.Render.Pending:
		status.State = StateWaiting
	default:
		status.State = StateUpdated
	}
	return status
}

// remark says what is amiss with a node that runs its target.
func remark(node *rollout.Node) *rollout.Reason {
	const counts = ", which counts against maxUnavailable"
	switch {
	case !node.Ready:
		return &rollout.Reason{Code: rollout.ReasonUnavailable, Message: "not ready" + counts, Remedy: "bring it back or delete it"}
	case node.Cordoned && !node.OwnCordon:
		return &rollout.Reason{Code: rollout.ReasonUnavailable, Message: "cordoned" + counts, Remedy: "uncordon it when you are done"}
	case node.Drift != "":
		return &rollout.Reason{Code: rollout.ReasonDrift, Message: "changed by hand: " + node.Drift, Remedy: "undo the edit, or set spec.rollout.driftPolicy to Repair"}
	default:
		return rollout.NodeHold(node)
	}
}

func (s *Survey) notes(pool *evaluate.Pool, in rollout.Input, decision *rollout.Decision) []rollout.Reason {
	notes := append(rollout.Known(rollout.Hold(pool.Object), rollout.Pinned(pool.Object)), decision.Problems...)
	for _, config := range s.Snapshot.Configs {
		if config.Failure != "" && bearsOn(config, pool) {
			notes = append(notes, rollout.Reason{Code: config.Failure, Message: notInEffect(config)})
		}
	}
	if in.Render.Pending {
		notes = append(notes, rollout.Reason{Code: ReasonControllerBehind, Message: "the controller has not set this target yet", Remedy: checkController})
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

// Idle warns of each config CR that selects no pool, and so shows in none's status.
func (s *Survey) Idle() (findings finding.List) {
	for _, config := range s.Snapshot.Configs {
		if len(config.Pools) == 0 {
			findings = append(findings, config.Findings...)
		}
	}
	return findings
}

// Group is the nodes of a pool that stand alike.
type Group struct {
	Phase rollout.Phase
	Why   rollout.Reason
	Nodes []string
}

// Groups gathers the nodes about which there is something to say, the most pressing first.
func (p PoolStatus) Groups() (groups []Group) {
	index := map[string]int{}
	for _, node := range p.Nodes {
		if node.Why == nil {
			continue
		}
		key := fmt.Sprint(node.Phase, node.Why)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, Group{Phase: node.Phase, Why: *node.Why})
		}
		groups[index[key]].Nodes = append(groups[index[key]].Nodes, node.Name)
	}
	rank := func(g Group) int {
		return slices.Index([]bool{g.Phase == rollout.Failed, g.Phase == rollout.Updating, g.Phase == rollout.Waiting && g.Why.Code != rollout.ReasonMaxUnavailable, true}, true)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return rank(a) - rank(b) })
	return groups
}
