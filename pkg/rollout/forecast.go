package rollout

import (
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Forecast is how a rollout would go if it began now.
type Forecast struct {
	*Decision
	// Obstacles maps each node to everything that would keep it from starting, where
	// a Decision names only the first. The wait for a still target or a turn is left out.
	Obstacles map[string][]*Reason
}

// NewForecast asks every gate about every node that needs a config, repairs aside. It
// fails only if one of the input's look-ups does.
func NewForecast(in Input) (Forecast, error) {
	in.Render.Pending = false
	found, err := assess(&in)
	if err != nil {
		return Forecast{}, err
	}
	obstacles := map[string][]*Reason{}
	for _, m := range found.members {
		if m.need == nil || m.need.kind == mcv1.AdmissionRepair {
			continue
		}
		reasons, err := found.gates.obstacles(m)
		if err != nil {
			return Forecast{}, err
		}
		if len(reasons) > 0 {
			obstacles[m.node.Name] = reasons
		}
	}
	decision, err := decide(found)
	if err != nil {
		return Forecast{}, err
	}
	return Forecast{Decision: decision, Obstacles: obstacles}, nil
}

// obstacles returns the reason of every shut gate, each once, but for settling.
func (g *gates) obstacles(m *member) (distinct []*Reason, err error) {
	// The gate for holds gives only the first of these two.
	reasons := []*Reason{g.hold, NodeHold(m.node)}
	for _, gate := range g.listFor(m.need) {
		reasons = append(reasons, gate(g, m).reason)
	}
	blocked, err := g.drainBlocked(m)
	if err != nil {
		return nil, err
	}
	for _, reason := range append(reasons, blocked.reason) {
		if reason == nil || reason.Code == ReasonSettling {
			continue
		}
		if !slices.ContainsFunc(distinct, func(known *Reason) bool { return *known == *reason }) {
			distinct = append(distinct, reason)
		}
	}
	return distinct, nil
}

// Waves groups the nodes that are not updated as they would go if each took equally
// long and nothing but the budget delayed them. A node that the budget would never
// reach, because of others that stay unavailable, is in no wave.
func (d *Decision) Waves() [][]string {
	if d.Budget == 0 {
		return nil
	}
	places := min(d.Budget, maxAdmitted)
	room := places
	var needNoRoom, needRoom []string
	for i := range d.NodeStatuses {
		node := &d.NodeStatuses[i]
		if node.staysUnavailable() {
			room--
		}
		switch {
		case node.Phase == Updated:
		case node.Unavailable || node.Unconfigured:
			needNoRoom = append(needNoRoom, node.Name)
		default:
			needRoom = append(needRoom, node.Name)
		}
	}
	if room <= 0 {
		return slices.Collect(slices.Chunk(needNoRoom, places))
	}
	return slices.Collect(slices.Chunk(append(needNoRoom, needRoom...), room))
}

// staysUnavailable reports whether the node is unavailable for a reason that no update ends.
func (s *NodeStatus) staysUnavailable() bool {
	cordonedByOthers := s.Cordoned && !s.OwnCordon
	isDown := !s.Ready && s.Phase != Updating
	return s.Unavailable && (cordonedByOthers || isDown)
}
