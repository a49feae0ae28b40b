package rollout

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Fleet sorts a cluster's nodes into its pools. It takes changes one at a time, so
// that a step of a rollout does not cost a match of every node with every pool. It
// keeps the objects that it is given, and is not safe for concurrent use.
type Fleet struct {
	pools     map[string]*mcv1.MachineConfigPool
	selectors map[string]labels.Selector // the valid ones; replaced, never modified
	nodes     map[string]*seat
	byPool    map[string]map[string]*seat
	configs   map[string]int // how often nodes name each config

	// These are worked out when first asked for, and dropped by the changes that bear on them.
	rosters  map[string]*roster
	visitors map[string][]mcv1.Admission
	// members are the last answers of Members.
	members map[string]*Members
}

type seat struct {
	node   *Node
	labels labels.Set
	// pools has one entry for a member, and more for a node that custom pools contest.
	pools []string
}

// NewFleet returns a fleet of the given pools and nodes.
func NewFleet(pools []*mcv1.MachineConfigPool, nodes []corev1.Node) *Fleet {
	f := &Fleet{
		nodes: map[string]*seat{}, byPool: map[string]map[string]*seat{}, configs: map[string]int{},
		rosters: map[string]*roster{}, members: map[string]*Members{},
	}
	f.SetPools(pools)
	for i := range nodes {
		f.SetNode(&nodes[i])
	}
	return f
}

// SetPools replaces the pools.
func (f *Fleet) SetPools(pools []*mcv1.MachineConfigPool) {
	previous := f.pools
	f.pools, f.visitors = make(map[string]*mcv1.MachineConfigPool, len(pools)), nil
	for _, pool := range pools {
		f.pools[pool.Name] = pool
	}
	if maps.EqualFunc(previous, f.pools, selectSameNodes) {
		return
	}
	f.selectors = map[string]labels.Selector{}
	for name, pool := range f.pools {
		if selector, err := mcv1.Selector(pool.Spec.NodeSelector); err == nil {
			f.selectors[name] = selector
		}
	}
	clear(f.byPool)
	clear(f.rosters)
	clear(f.members)
	for _, p := range f.nodes {
		p.pools = match(f.selectors, p.labels)
		f.file(p)
	}
}

func selectSameNodes(a, b *mcv1.MachineConfigPool) bool {
	return a == b || reflect.DeepEqual(a.Spec.NodeSelector, b.Spec.NodeSelector)
}

// NodeChange is a change of a node that matters to a rollout.
type NodeChange struct {
	// New is nil for a deleted node.
	New *Node
	// Configs says that the set of configs that nodes name has changed.
	Configs bool
}

// SetNode adds or updates a node. It returns nil if nothing that matters changed.
func (f *Fleet) SetNode(node *corev1.Node) *NodeChange {
	old, next := f.nodes[node.Name], &seat{node: ReadNode(node), labels: node.Labels}
	if old != nil && maps.Equal(old.labels, next.labels) {
		next.pools = old.pools
	} else {
		next.pools = match(f.selectors, next.labels)
	}
	if old != nil && *old.node == *next.node && slices.Equal(old.pools, next.pools) {
		old.labels = next.labels
		return nil
	}
	return f.replace(old, next)
}

// DeleteNode removes a node. It returns nil if there was none.
func (f *Fleet) DeleteNode(name string) *NodeChange {
	if f.nodes[name] == nil {
		return nil
	}
	return f.replace(f.nodes[name], nil)
}

func (f *Fleet) replace(old, next *seat) *NodeChange {
	change := &NodeChange{}
	f.visitors = nil
	if next != nil {
		change.New = next.node
		for _, config := range []string{next.node.Current, next.node.Desired} {
			if f.configs[config]++; f.configs[config] == 1 {
				change.Configs = true
			}
		}
	}
	if old != nil {
		for _, config := range []string{old.node.Current, old.node.Desired} {
			if f.configs[config]--; f.configs[config] == 0 {
				delete(f.configs, config)
				change.Configs = true
			}
		}
		delete(f.nodes, old.node.Name)
		for _, pool := range old.pools {
			delete(f.byPool[pool], old.node.Name)
			delete(f.rosters, pool)
		}
	}
	if next != nil {
		f.nodes[next.node.Name] = next
		f.file(next)
	}
	return change
}

func (f *Fleet) file(p *seat) {
	for _, pool := range p.pools {
		if f.byPool[pool] == nil {
			f.byPool[pool] = map[string]*seat{}
		}
		f.byPool[pool][p.node.Name] = p
		delete(f.rosters, pool)
	}
}

// match goes by name, as MCO does: master beats one custom pool, which beats worker.
func match(selectors map[string]labels.Selector, set labels.Set) []string {
	if set[corev1.LabelOSStable] == string(corev1.Windows) {
		return nil
	}
	var custom []string
	master, worker := false, false
	for name, selector := range selectors {
		switch {
		case !selector.Matches(set):
		case name == mcv1.MasterPool:
			master = true
		case name == mcv1.WorkerPool:
			worker = true
		default:
			custom = append(custom, name)
		}
	}
	switch {
	case master && len(custom) <= 1:
		return []string{mcv1.MasterPool}
	case worker && len(custom) == 0:
		return []string{mcv1.WorkerPool}
	default:
		slices.Sort(custom)
		return custom
	}
}

// Nodes yields every node, in no order.
func (f *Fleet) Nodes(yield func(*Node) bool) {
	for _, p := range f.nodes {
		if !yield(p.node) {
			return
		}
	}
}

// PoolOf returns the pool that a node is a member of, or nil.
func (f *Fleet) PoolOf(node string) *mcv1.MachineConfigPool {
	if p := f.nodes[node]; p != nil && len(p.pools) == 1 {
		return f.pools[p.pools[0]]
	}
	return nil
}

func admissionIn(pool *mcv1.MachineConfigPool, node string) *mcv1.Admission {
	if pool != nil {
		for i := range pool.Status.Progress.Admitted {
			if admission := &pool.Status.Progress.Admitted[i]; admission.Node == node {
				return admission
			}
		}
	}
	return nil
}

// InUse returns the rendered configs that a pool or node refers to.
func (f *Fleet) InUse() sets.Set[string] {
	used := f.admittedConfigs().Union(sets.KeySet(f.configs))
	for _, pool := range f.pools {
		used.Insert(pool.Spec.Configuration.Name, pool.Status.TargetConfig, pool.Status.Configuration.Name,
			pool.Spec.Rollout.PinnedConfig, pool.Annotations[mcv1.PinAnnotation])
	}
	return used
}

func (f *Fleet) admittedConfigs() sets.Set[string] {
	configs := sets.New[string]()
	for _, pool := range f.pools {
		for _, admission := range pool.Status.Progress.Admitted {
			configs.Insert(admission.Config)
		}
	}
	return configs
}
