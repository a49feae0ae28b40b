package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/scripted"
)

const worker = mcv1.WorkerPool

// monday is noon on a Monday.
var monday = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func config(pool string, n int) string { return mcv1.RenderedName(pool, fmt.Sprintf("%032x", n)) }

var before, after = config(worker, 0), config(worker, 1)

// model is a cluster in memory. Its objects are replaced, never modified, and it
// keeps every version so that a cache can lag.
type model struct {
	now     time.Time
	pools   map[string]*mcv1.MachineConfigPool
	nodes   map[string]*corev1.Node
	log     []metav1.Object
	targets map[string]string

	render     Render
	transition Transition
	blockers   map[string]*Blocker

	transitionErr, blockerErr error
}

// newModel has a worker pool at rest on before, with nodes n0, n1 and so on.
func newModel(nodes int) *model {
	m := &model{
		now:     monday,
		pools:   map[string]*mcv1.MachineConfigPool{},
		nodes:   map[string]*corev1.Node{},
		targets: map[string]string{},
	}
	m.addPool(worker)
	for i := range nodes {
		m.addNode(fmt.Sprint("n", i), func(node *corev1.Node) { node.Annotations = scripted.Done(before) })
	}
	m.pass(worker)
	return m
}

func (m *model) store(object metav1.Object) {
	m.log = append(m.log, object)
	object.SetResourceVersion(strconv.Itoa(len(m.log)))
	switch object := object.(type) {
	case *corev1.Node:
		m.nodes[object.Name] = object
	case *mcv1.MachineConfigPool:
		m.pools[object.Name] = object
	}
}

func (m *model) addPool(name string) {
	pool := &mcv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{name: ""}}
	pool.Spec.Rollout.SettleTime = "0s"
	m.targets[name] = config(name, 0)
	m.store(pool)
}

func (m *model) addNode(name string, edits ...func(*corev1.Node)) {
	m.store(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:              name,
			CreationTimestamp: metav1.NewTime(m.now),
			Labels:            map[string]string{worker: ""},
		},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	})
	m.editNode(name, edits...)
}

func (m *model) editNode(name string, edits ...func(*corev1.Node)) {
	node := m.nodes[name].DeepCopy()
	for _, edit := range edits {
		edit(node)
	}
	m.store(node)
}

func (m *model) editPool(name string, edit func(*mcv1.MachineConfigPool)) {
	pool := m.pools[name].DeepCopy()
	edit(pool)
	m.store(pool)
}

func (m *model) limit(pool string, value intstr.IntOrString) {
	m.editPool(pool, func(pool *mcv1.MachineConfigPool) { pool.Spec.MaxUnavailable = ptr.To(value) })
}

func (m *model) retry(pool string) {
	m.editPool(pool, func(pool *mcv1.MachineConfigPool) {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, mcv1.RetryAnnotation, strconv.Itoa(len(m.log)))
	})
}

func note(key, value string) func(*corev1.Node) {
	return func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) }
}

func label(key, value string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Labels[key] = value }
}

func cordoned(node *corev1.Node) { node.Spec.Unschedulable = true }
func down(node *corev1.Node)     { node.Status.Conditions[0].Status = corev1.ConditionUnknown }
func up(node *corev1.Node)       { node.Status.Conditions[0].Status = corev1.ConditionTrue }

// cached returns the fleet as it was after so many writes, for nodes and for pools.
func (m *model) cached(nodesAt, poolsAt int) (*Fleet, map[string]*corev1.Node) {
	nodes, pools := map[string]*corev1.Node{}, map[string]*mcv1.MachineConfigPool{}
	for i, object := range m.log {
		if node, ok := object.(*corev1.Node); ok && i < nodesAt && m.nodes[node.Name] != nil {
			nodes[node.Name] = node
		} else if pool, ok := object.(*mcv1.MachineConfigPool); ok && i < poolsAt && m.pools[pool.Name] != nil {
			pools[pool.Name] = pool
		}
	}
	f := NewFleet(slices.Collect(maps.Values(pools)), nil)
	for _, node := range nodes {
		f.SetNode(node)
	}
	return f, nodes
}

func (m *model) fleet() *Fleet {
	f, _ := m.cached(len(m.log), len(m.log))
	return f
}

func (m *model) Between(from, to string) (Transition, error) {
	if from == to {
		return Transition{}, nil
	}
	return m.transition, m.transitionErr
}

func (m *model) Repair(string, string) (Transition, error) { return m.transition, m.transitionErr }

func (m *model) input(f *Fleet, pool string) Input {
	return Input{
		Members:     f.Members(pool),
		Target:      m.targets[pool],
		Render:      m.render,
		Transitions: m,
		Blocker:     func(node string) (*Blocker, error) { return m.blockers[node], m.blockerErr },
		Now:         m.now,
	}
}

func (m *model) decide(f *Fleet, pool string) *Decision {
	decision, err := Decide(m.input(f, pool))
	if err != nil {
		panic(err) // a test that makes a look-up fail calls Decide itself
	}
	return decision
}

// admit stores a decision's status, as a pass does that then dies.
func (m *model) admit(pool string) *Decision {
	decision := m.decide(m.fleet(), pool)
	m.editPool(pool, func(pool *mcv1.MachineConfigPool) { pool.Status = decision.Status })
	return decision
}

func (m *model) pass(pool string) *Decision {
	decision := m.admit(pool)
	for _, admission := range decision.Deliver {
		m.tell(admission)
	}
	return decision
}

func (m *model) tell(admission mcv1.Admission) {
	m.editNode(admission.Node,
		note(mcv1.DesiredConfigAnnotation, admission.Config),
		note(mcv1.DesiredAttemptAnnotation, admission.Attempt))
}

// step lets a node's agent make one write.
func (m *model) step(name string, behaviour scripted.Behaviour) {
	if next := behaviour.Step(m.nodes[name].Annotations); next != nil {
		m.editNode(name, func(node *corev1.Node) { node.Annotations = next })
	}
}

// summary has a word for each node, by name: "go" if it is told now, else its reason or phase.
func summary(decision *Decision) string {
	byName := func(a, b NodeStatus) int { return strings.Compare(a.Name, b.Name) }
	nodes := slices.SortedFunc(slices.Values(decision.NodeStatuses), byName)
	var words []string
	for _, node := range nodes {
		switch {
		case slices.ContainsFunc(decision.Deliver, func(a mcv1.Admission) bool { return a.Node == node.Name }):
			words = append(words, "go")
		case node.Reason != nil:
			words = append(words, node.Reason.Code)
		default:
			words = append(words, string(node.Phase))
		}
	}
	return strings.Join(words, " ")
}
