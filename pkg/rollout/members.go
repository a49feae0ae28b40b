package rollout

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Members is a pool with its nodes, at one moment. Nothing may modify it.
type Members struct {
	Pool *mcv1.MachineConfigPool
	*roster

	admissions map[string]mcv1.Admission
	// leaving are the admissions of former members that no other pool has taken over yet.
	leaving []mcv1.Admission
	alone   bool
}

type roster struct {
	// Nodes are in the order in which they update.
	Nodes []*Node
	// Contested maps the nodes that this and another custom pool both select, and
	// which are therefore in neither, to those pools.
	Contested map[string][]string

	// common is the config that every node is Done on, if there is one.
	common string
	// livePools are the pools that exist and are able to select nodes.
	livePools map[string]labels.Selector
}

// Members returns a pool's members, or nil if there is no such pool. It returns the
// same pointer for as long as nothing in them changes.
func (f *Fleet) Members(name string) *Members {
	pool := f.pools[name]
	if pool == nil {
		return nil
	}
	m := &Members{Pool: pool, roster: f.rosterOf(name), admissions: map[string]mcv1.Admission{}, alone: len(f.nodes) == 1}
	for _, admission := range pool.Status.Progress.Admitted {
		switch p, home := f.nodes[admission.Node], f.PoolOf(admission.Node); {
		case home == pool:
			m.admissions[admission.Node] = admission
		case p != nil && !p.node.back(&admission) && admissionIn(home, admission.Node) == nil:
			m.leaving = append(m.leaving, admission)
		}
	}
	for _, admission := range f.visitorsOf(name) {
		if admission.Since.Time().After(m.admissions[admission.Node].Since.Time()) {
			m.admissions[admission.Node] = admission
		}
	}
	if last := f.members[name]; last == nil || !last.equal(m) {
		f.members[name] = m
	}
	return f.members[name]
}

func (m *Members) equal(other *Members) bool {
	return m.Pool == other.Pool && m.roster == other.roster && m.alone == other.alone &&
		maps.Equal(m.admissions, other.admissions) && slices.Equal(m.leaving, other.leaving)
}

func (f *Fleet) rosterOf(pool string) *roster {
	if known := f.rosters[pool]; known != nil {
		return known
	}
	r := &roster{Nodes: make([]*Node, 0, len(f.byPool[pool])), Contested: map[string][]string{}, livePools: f.selectors}
	for node, p := range f.byPool[pool] {
		if len(p.pools) > 1 {
			r.Contested[node] = p.pools
		} else {
			r.Nodes = append(r.Nodes, p.node)
		}
	}
	slices.SortFunc(r.Nodes, compareNodes)
	if len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(node *Node) bool { return !node.Runs(r.Nodes[0].Desired) }) {
		r.common = r.Nodes[0].Desired
	}
	f.rosters[pool] = r
	return r
}

// visitorsOf returns the admissions that nodes which moved in mid-update have brought along.
func (f *Fleet) visitorsOf(pool string) []mcv1.Admission {
	if f.visitors == nil {
		f.visitors = map[string][]mcv1.Admission{}
		for _, other := range f.pools {
			for _, admission := range other.Status.Progress.Admitted {
				if home := f.PoolOf(admission.Node); home != nil && home != other {
					f.visitors[home.Name] = append(f.visitors[home.Name], admission)
				}
			}
		}
	}
	return f.visitors[pool]
}

// Selects reports whether a node with its present labels would be a member.
func (m *Members) Selects(node *corev1.Node) bool {
	return slices.Equal(match(m.livePools, node.Labels), []string{m.Pool.Name})
}

// AllRun reports whether every member of a pool is Done on a config.
func (f *Fleet) AllRun(pool, config string) bool {
	r := f.rosterOf(pool)
	return len(r.Nodes) == 0 || r.common == config && config != ""
}
