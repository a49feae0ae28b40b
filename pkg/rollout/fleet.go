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
	pools map[string]*mcv1.MachineConfigPool
	// selectors has the valid ones. The map is replaced, never modified.
	selectors map[string]labels.Selector
	nodes     map[string]*nodeEntry
	byPool    map[string]map[string]*nodeEntry
	// configUses counts how often nodes name each config.
	configUses map[string]int

	// These are worked out when first asked for, and dropped by the changes that bear on them.
	poolNodes map[string]*poolNodes
	movedIn   map[string][]mcv1.Admission
	// members are the last answers of Members.
	members map[string]*Members
}

type nodeEntry struct {
	node   *Node
	labels labels.Set
	// pools has one entry for a member, and more for a node that custom pools contest.
	pools []string
}

// NewFleet returns a fleet of the given pools and nodes.
func NewFleet(pools []*mcv1.MachineConfigPool, nodes []corev1.Node) *Fleet {
	f := &Fleet{
		nodes:      map[string]*nodeEntry{},
		byPool:     map[string]map[string]*nodeEntry{},
		configUses: map[string]int{},
		poolNodes:  map[string]*poolNodes{},
		members:    map[string]*Members{},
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
	f.movedIn = nil
	f.pools = make(map[string]*mcv1.MachineConfigPool, len(pools))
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
	clear(f.poolNodes)
	clear(f.members)
	for _, entry := range f.nodes {
		entry.pools = poolsFor(f.selectors, entry.labels)
		f.addToPools(entry)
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
	old := f.nodes[node.Name]
	next := &nodeEntry{node: ReadNode(node), labels: node.Labels}
	if old != nil && maps.Equal(old.labels, next.labels) {
		next.pools = old.pools
	} else {
		next.pools = poolsFor(f.selectors, next.labels)
	}
	if old != nil && *old.node == *next.node && slices.Equal(old.pools, next.pools) {
		old.labels = next.labels
		return nil
	}

	// Counting the new entry first keeps a config that both entries name from seeming to change.
	change := &NodeChange{New: next.node, Configs: f.countConfigs(next.node)}
	if old != nil {
		lostConfig := f.remove(old)
		change.Configs = change.Configs || lostConfig
	}
	f.nodes[node.Name] = next
	f.addToPools(next)
	f.movedIn = nil
	return change
}

// DeleteNode removes a node. It returns nil if there was none.
func (f *Fleet) DeleteNode(name string) *NodeChange {
	entry := f.nodes[name]
	if entry == nil {
		return nil
	}
	lostConfig := f.remove(entry)
	f.movedIn = nil
	return &NodeChange{Configs: lostConfig}
}

// countConfigs counts the configs that a node names, and reports whether one of them is new.
func (f *Fleet) countConfigs(node *Node) (gainedConfig bool) {
	for _, config := range []string{node.Current, node.Desired} {
		f.configUses[config]++
		if f.configUses[config] == 1 {
			gainedConfig = true
		}
	}
	return gainedConfig
}

// remove takes out a node, and reports whether it was the last to name some config.
func (f *Fleet) remove(entry *nodeEntry) (lostConfig bool) {
	node := entry.node
	for _, config := range []string{node.Current, node.Desired} {
		f.configUses[config]--
		if f.configUses[config] == 0 {
			delete(f.configUses, config)
			lostConfig = true
		}
	}
	delete(f.nodes, node.Name)
	for _, pool := range entry.pools {
		delete(f.byPool[pool], node.Name)
		delete(f.poolNodes, pool)
	}
	return lostConfig
}

func (f *Fleet) addToPools(entry *nodeEntry) {
	for _, pool := range entry.pools {
		if f.byPool[pool] == nil {
			f.byPool[pool] = map[string]*nodeEntry{}
		}
		f.byPool[pool][entry.node.Name] = entry
		delete(f.poolNodes, pool)
	}
}

// poolsFor returns the pool of a node with these labels, or the custom pools that contest
// the node. It goes by name, as MCO does: master beats one custom pool, which beats worker.
func poolsFor(selectors map[string]labels.Selector, set labels.Set) []string {
	if set[corev1.LabelOSStable] == string(corev1.Windows) {
		return nil
	}
	var custom []string
	var master, worker bool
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
	for _, entry := range f.nodes {
		if !yield(entry.node) {
			return
		}
	}
}

// PoolOf returns the pool that a node is a member of, or nil.
func (f *Fleet) PoolOf(node string) *mcv1.MachineConfigPool {
	if entry := f.nodes[node]; entry != nil && len(entry.pools) == 1 {
		return f.pools[entry.pools[0]]
	}
	return nil
}

// admissionIn returns a node's admission in a pool's status, or nil. The pool may be nil.
func admissionIn(pool *mcv1.MachineConfigPool, node string) *mcv1.Admission {
	if pool == nil {
		return nil
	}
	admitted := pool.Status.Progress.Admitted
	for i := range admitted {
		if admitted[i].Node == node {
			return &admitted[i]
		}
	}
	return nil
}

// InUse returns the rendered configs that a pool or node refers to.
func (f *Fleet) InUse() sets.Set[string] {
	used := f.admittedConfigs().Union(sets.KeySet(f.configUses))
	for _, pool := range f.pools {
		used.Insert(
			pool.Spec.Configuration.Name,
			pool.Status.TargetConfig,
			pool.Status.Configuration.Name,
			pool.Spec.Rollout.PinnedConfig,
			pool.Annotations[mcv1.PinAnnotation],
		)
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
