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
	*poolNodes

	// admissions has the latest admission of each member, whichever pool made it.
	admissions map[string]mcv1.Admission
	// leaving are the admissions of former members that no other pool has taken over yet.
	leaving []mcv1.Admission
	// isOneNodeCluster says that there is no other node to move pods to.
	isOneNodeCluster bool
}

// poolNodes is the part of Members that a write of the pool's status leaves as it is.
type poolNodes struct {
	// Nodes are by zone, and then oldest first.
	Nodes []*Node
	// Contested maps the nodes that this and another custom pool both select, and
	// which are therefore in neither, to those pools.
	Contested map[string][]string

	// commonConfig is the config that every node is Done on, if there is one.
	commonConfig string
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
	m := &Members{
		Pool:             pool,
		poolNodes:        f.nodesOf(name),
		admissions:       map[string]mcv1.Admission{},
		isOneNodeCluster: len(f.nodes) == 1,
	}
	for _, admission := range pool.Status.Progress.Admitted {
		if f.PoolOf(admission.Node) == pool {
			m.admissions[admission.Node] = admission
		} else if f.awaitsTakeover(&admission) {
			m.leaving = append(m.leaving, admission)
		}
	}
	for _, admission := range f.movedInto(name) {
		if admission.Since.Time().After(m.admissions[admission.Node].Since.Time()) {
			m.admissions[admission.Node] = admission
		}
	}
	if last := f.members[name]; last == nil || !last.equal(m) {
		f.members[name] = m
	}
	return f.members[name]
}

// awaitsTakeover reports whether the admission of a node that has left its pool is still
// needed: the node is not back in service, and its new pool has not recorded it.
func (f *Fleet) awaitsTakeover(admission *mcv1.Admission) bool {
	entry := f.nodes[admission.Node]
	if entry == nil || entry.node.isBackFrom(admission) {
		return false
	}
	return admissionIn(f.PoolOf(admission.Node), admission.Node) == nil
}

func (m *Members) equal(other *Members) bool {
	return m.Pool == other.Pool &&
		m.poolNodes == other.poolNodes &&
		m.isOneNodeCluster == other.isOneNodeCluster &&
		maps.Equal(m.admissions, other.admissions) &&
		slices.Equal(m.leaving, other.leaving)
}

func (f *Fleet) nodesOf(pool string) *poolNodes {
	if known := f.poolNodes[pool]; known != nil {
		return known
	}
	found := &poolNodes{
		Nodes:     make([]*Node, 0, len(f.byPool[pool])),
		Contested: map[string][]string{},
		livePools: f.selectors,
	}
	for name, entry := range f.byPool[pool] {
		if len(entry.pools) > 1 {
			found.Contested[name] = entry.pools
		} else {
			found.Nodes = append(found.Nodes, entry.node)
		}
	}
	slices.SortFunc(found.Nodes, compareNodes)
	found.commonConfig = commonConfig(found.Nodes)
	f.poolNodes[pool] = found
	return found
}

func commonConfig(nodes []*Node) (config string) {
	for _, node := range nodes {
		config = nodes[0].Desired
		if !node.Runs(config) {
			return ""
		}
	}
	return config
}

// movedInto returns the admissions, by other pools, of the nodes that are now in this one.
func (f *Fleet) movedInto(pool string) []mcv1.Admission {
	if f.movedIn == nil {
		f.movedIn = map[string][]mcv1.Admission{}
		for _, admitting := range f.pools {
			for _, admission := range admitting.Status.Progress.Admitted {
				if home := f.PoolOf(admission.Node); home != nil && home != admitting {
					f.movedIn[home.Name] = append(f.movedIn[home.Name], admission)
				}
			}
		}
	}
	return f.movedIn[pool]
}

// Selects reports whether a node with its present labels would be a member.
func (m *Members) Selects(node *corev1.Node) bool {
	return slices.Equal(poolsFor(m.livePools, node.Labels), []string{m.Pool.Name})
}

// AllRun reports whether every member of a pool is Done on a config.
func (f *Fleet) AllRun(pool, config string) bool {
	found := f.nodesOf(pool)
	return len(found.Nodes) == 0 || (config != "" && found.commonConfig == config)
}
