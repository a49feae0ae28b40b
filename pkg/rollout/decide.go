package rollout

import (
	"cmp"
	"slices"
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Render is what became of a pool's objects.
type Render struct {
	// Name is the rendered config that they give. It is empty if they give none.
	Name string
	// Findings are the errors and warnings of rendering.
	Findings finding.List
	// Pending says that the result is about to change.
	Pending bool
	// InvalidConfigs are the invalid config CRs that have no last good object.
	InvalidConfigs []finding.Object
}

// RenderOf returns what became of a pool's objects.
func RenderOf(pool *evaluate.Pool, target evaluate.Target) Render {
	return Render{
		Name:           pool.Name,
		Findings:       target.Findings,
		Pending:        pool.Pending || target.Moving,
		InvalidConfigs: pool.InvalidConfigs,
	}
}

// Input is all that a decision rests on.
type Input struct {
	*Members
	// Target is the rendered config that the pool should reach, pins resolved.
	Target string
	Render Render
	// Transitions says what it takes to move a node.
	Transitions Transitions
	// Blocker says which disruption budget forbids draining a node, if any does. It
	// is called only when a drain is due.
	Blocker func(node string) *Blocker
	Now     time.Time
}

// Phase is where a node stands.
type Phase string

// The phases.
const (
	Updated  Phase = "Updated"
	Waiting  Phase = "Waiting"
	Updating Phase = "Updating"
	Failed   Phase = "Failed"
)

// NodeStatus is one node's place in a rollout.
type NodeStatus struct {
	*Node
	Phase Phase
	// Reason is nil only for an updated node.
	Reason *Reason
	// Out says that the node counts against maxUnavailable.
	Out bool

	admission *mcv1.Admission
	failure   *Reason
	// wants is the config that the node is to be admitted to, if any.
	wants  string
	repair bool
	change Transition
}

// Decision is what to do about a pool. Status must be stored first, by a write
// that fails if the pool has changed. Only then may nodes be told.
type Decision struct {
	Status mcv1.MachineConfigPoolStatus
	// Deliver lists the admissions to write to their nodes.
	Deliver []mcv1.Admission
	// Untaint lists the new nodes that have their first config.
	Untaint []string
	// Nodes are all members, in the order in which they update.
	Nodes []NodeStatus
	// Problems are those of the pool as a whole that need a person.
	Problems []Reason
	// Budget is maxUnavailable as a number of nodes.
	Budget int
	// Wake is when the passing of time alone could change the decision, or zero.
	Wake time.Time
}

// decider holds the state of one call of Decide.
type decider struct {
	Input
	Decision
	policy   *policy.Policy
	progress *mcv1.Progress // of the new status
	retrying map[string]bool

	// out counts the nodes that are unavailable, flying those among them that
	// Laminate is updating, and joining the new nodes that it is configuring.
	out, flying, joining int
	// airborne counts the flying nodes that are seen to be out; the rest are yet to be told.
	airborne int
	// pool-wide answers, worked out once
	hold, invalid, unfit, halt, spent *Reason
	settle                            time.Duration
	opening                           time.Time
}

// Decide returns the next step of a pool's rollout, and its status.
func Decide(in Input) *Decision { return newDecider(in).decide() }

// newDecider works out where each node stands, and what it needs.
func newDecider(in Input) *decider {
	d := &decider{Input: in, policy: policy.Read(in.Pool)}
	d.Status = *in.Pool.Status.DeepCopy()
	d.progress = &d.Status.Progress
	if d.Target != d.Status.TargetConfig || d.Target != "" && d.progress.TargetSince == "" {
		d.Status.TargetConfig = d.Target
		d.progress.TargetSince = mcv1.NewTimestamp(d.Now)
		d.progress.Started, d.progress.HaltedBy, d.progress.BlockedSince = false, "", ""
	}
	d.observe()
	retry := d.takeRetry()
	d.noteFailures(retry)
	d.noteInherited(retry)
	d.survey()
	return d
}

func (d *decider) decide() *Decision {
	for i := range d.Nodes {
		d.consider(&d.Nodes[i])
	}
	d.record()
	d.report()
	return &d.Decision
}

// observe works out where each node stands before anything is decided.
func (d *decider) observe() {
	nodes := make([]NodeStatus, len(d.Members.Nodes))
	serving := 0
	for i, node := range d.Members.Nodes {
		s := &nodes[i]
		s.Node, s.admission = node, d.carry(node)
		s.failure = d.failure(s)
		s.Out = !node.Unconfigured && (s.admission != nil || node.out())
		serving += count(!node.Unconfigured)
		d.out += count(s.Out)
		d.flying += count(d.flies(s))
		d.airborne += count(d.flies(s) && node.out())
		d.joining += count(s.admission != nil && s.admission.Joining)
	}
	slices.SortStableFunc(nodes, func(a, b NodeStatus) int { return cmp.Compare(a.urgency(), b.urgency()) })
	d.Nodes, d.Budget = nodes, d.policy.MaxUnavailable(serving)
}

// urgency puts failed nodes first, and last those that may never answer.
func (s *NodeStatus) urgency() int {
	switch {
	case s.failure != nil:
		return 0
	case s.admission != nil:
		return 1
	case !s.Ready:
		return 4
	case s.Out:
		return 2
	default:
		return 3
	}
}

// need sets the config that a node should be admitted to.
func (d *decider) need(s *NodeStatus) {
	given := s.admission != nil && poolOfConfig(s.admission.Config) == d.Pool.Name
	switch {
	case s.Unconfigured && s.done(s.admission) && poolOfConfig(s.Current) == d.Pool.Name:
		d.Untaint = append(d.Untaint, s.Name)
	case s.failure != nil:
		if s.Desired != d.Target || d.retrying[s.Name] {
			s.wants = d.Target
		}
	case s.Unconfigured:
		// A joining node finishes what it was given. One that was never told starts over.
		if !given || !s.Has(s.admission) && !d.offered(s.admission) {
			s.wants = cmp.Or(d.Status.Configuration.Name, d.Target)
		}
	case s.admission != nil:
		if s.admission.Config != d.Target {
			s.wants = d.Target
		}
	case !s.Runs(d.Target):
		s.wants = d.Target
	case s.Drift != "" && d.Pool.Spec.Rollout.DriftPolicy == mcv1.DriftRepair:
		s.wants, s.repair = d.Target, true
	}
	switch {
	case s.repair:
		s.change = d.Transitions.Repair(s.wants, s.Drift)
	case s.wants != "":
		s.change = d.Transitions.Between(s.Current, s.wants)
	}
}

// consider admits a node if it needs a config and no gate is shut.
func (d *decider) consider(s *NodeStatus) {
	var shut *Reason
	if s.wants != "" {
		if shut = d.gate(s); shut == nil {
			d.admit(s)
		}
	}
	switch {
	case s.failure != nil:
		s.Phase, s.Reason = Failed, s.failure
	case s.Desired == d.Target && s.done(s.admission):
		s.Phase, s.Reason = Updated, shut // a repair may be waiting
	case s.admission != nil && !s.done(s.admission):
		s.Phase, s.Reason = Updating, d.activity(s)
	case d.Target == "":
		s.Phase, s.Reason = Waiting, d.noTarget()
	default:
		s.Phase, s.Reason = Waiting, cmp.Or(shut, &Reason{Code: ReasonNewNode, Message: "it has just had its first config"})
	}
}

// activity says what an admitted node is doing.
func (d *decider) activity(s *NodeStatus) *Reason {
	if s.asks(mcv1.DrainPrefix) {
		if why, opens := drainHold(d.Pool, d.policy, s.Node, s.admission, d.Now); why != nil {
			d.passed(opens)
			return why
		}
		if s.DrainBlocked != "" {
			return because(ReasonDrainBlocked, "%s", quoted(s.DrainBlocked))
		}
		return because(ReasonUpdating, "draining")
	}
	switch {
	case s.admission.Down:
		return because(ReasonUpdating, "not ready, and due to take %s", s.admission.Config).fix("bring it back or delete it")
	case s.Rebooting:
		return because(ReasonUpdating, "rebooting")
	default:
		return because(ReasonUpdating, "applying %s", s.admission.Config)
	}
}

// passed reports whether a time has come, and arranges to wake then if it has not.
func (d *decider) passed(t time.Time) bool {
	if !t.After(d.Now) {
		return true
	}
	if d.Wake.IsZero() || t.Before(d.Wake) {
		d.Wake = t
	}
	return false
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
