package rollout

import (
	"slices"
)

// Forecast is how a rollout would go if it began now.
type Forecast struct {
	*Decision
	// Obstacles maps each node to everything that would keep it from starting, where
	// a Decision names only the first. The wait for a still target or a turn is left out.
	Obstacles map[string][]*Reason
}

// Foresee asks every gate about every node that needs the target.
func Foresee(in Input) Forecast {
	in.Render.Pending = false
	d := newDecider(in)
	forecast := Forecast{Decision: &d.Decision, Obstacles: map[string][]*Reason{}}
	for i := range d.Nodes {
		s := &d.Nodes[i]
		if s.wants == "" || s.repair {
			continue
		}
		found := []*Reason{d.hold, NodeHold(s.Node)}
		for _, gate := range d.gatesOf(s) {
			found = append(found, gate(d, s))
		}
		for _, why := range found {
			known := forecast.Obstacles[s.Name]
			if why != nil && why != settling && why.Code != ReasonMaxUnavailable && !slices.ContainsFunc(known, func(k *Reason) bool { return *k == *why }) {
				forecast.Obstacles[s.Name] = append(known, why)
			}
		}
	}
	d.decide()
	return forecast
}

// Waves groups the nodes that are not updated as they would go if each took equally
// long and nothing but the budget held them. A node that the budget would never
// reach, because of others that stay unavailable, is in no wave.
func (d *Decision) Waves() [][]string {
	var already, others []string
	room := min(d.Budget, maxAdmitted)
	for i := range d.Nodes {
		s := &d.Nodes[i]
		room -= count(s.Out && (s.Cordoned && !s.OwnCordon || !s.Ready && s.Phase != Updating))
		switch {
		case s.Phase == Updated:
		case s.Out || s.Unconfigured:
			already = append(already, s.Name)
		default:
			others = append(others, s.Name)
		}
	}
	switch {
	case d.Budget == 0:
		return nil
	case room <= 0:
		return slices.Collect(slices.Chunk(already, min(d.Budget, maxAdmitted)))
	default:
		return slices.Collect(slices.Chunk(append(already, others...), room))
	}
}
