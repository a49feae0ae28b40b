package rollout

import (
	"cmp"
	"slices"
)

// Group is the nodes that share a reason.
type Group struct {
	// Phase is that of the group's first node.
	Phase  Phase
	Reason Reason
	Nodes  []string
}

func (g Group) String() string {
	return firstFew(g.Nodes, ", ", func(name string) string { return name }) + ": " + g.Reason.String()
}

// Grouper gathers nodes by their reasons, for a pool's conditions and for the CLI.
type Grouper struct {
	// SplitPhases keeps nodes in different phases apart even if they share a reason,
	// as a waiting and a draining node of a paused pool do.
	SplitPhases bool

	groups []Group
	index  map[groupKey]int
}

type groupKey struct {
	phase  Phase
	reason Reason
}

// Add puts a node in the group of its reason.
func (g *Grouper) Add(node string, phase Phase, reason Reason) {
	key := groupKey{reason: reason}
	if g.SplitPhases {
		key.phase = phase
	}
	i, found := g.index[key]
	if !found {
		if g.index == nil {
			g.index = map[groupKey]int{}
		}
		i = len(g.groups)
		g.index[key] = i
		g.groups = append(g.groups, Group{Phase: phase, Reason: reason})
	}
	g.groups[i].Nodes = append(g.groups[i].Nodes, node)
}

// Ranked returns the groups, the most pressing first, and otherwise in the order of adding.
func (g *Grouper) Ranked() []Group {
	groups := slices.Clone(g.groups)
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(a.rank(), b.rank()) })
	return groups
}

// rank is how much a group needs attention. Lower needs more.
type rank int

const (
	rankFailed rank = iota
	rankDrainBlocked
	rankUpdating
	rankWaiting
	rankRoutine // nodes that only await their turn, and remarks on updated nodes
)

func (g Group) rank() rank {
	switch {
	case g.Phase == Failed:
		return rankFailed
	case g.Reason.Code == ReasonDrainBlocked:
		return rankDrainBlocked
	case g.Phase == Updating:
		return rankUpdating
	case g.Phase == Waiting && g.Reason.Code != ReasonMaxUnavailable:
		return rankWaiting
	default:
		return rankRoutine
	}
}

// groupMembers groups the members that match. Each of those must have a reason.
func groupMembers(members []*member, matches func(*member) bool) []Group {
	var grouper Grouper
	for _, m := range members {
		if matches(m) {
			grouper.Add(m.node.Name, m.phase, *m.reason)
		}
	}
	return grouper.Ranked()
}

func describeGroups(groups []Group) string { return firstFew(groups, ". ", Group.String) }
