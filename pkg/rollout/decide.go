package rollout

import (
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Render is what became of a pool's objects.
type Render struct {
	// Name is the rendered config that the objects give. It is empty if they give none.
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

// Input is all that a decision rests on. Transitions and Blocker are look-ups and not
// values, because their answers may cost requests and most decisions need few of them.
type Input struct {
	*Members
	// Target is the rendered config that the pool's nodes should run, pins resolved.
	Target string
	Render Render
	// Transitions says what it takes to move a node.
	Transitions Transitions
	// Blocker says which disruption budget forbids draining a node, if any does. It
	// is called only when a drain is due.
	Blocker func(node string) (*Blocker, error)
	Now     time.Time
}

// isPinned reports whether the target is a pin. Nothing that is wrong with the pool's
// objects then stops the rollout, or a rollback would fail when it is needed.
func (in *Input) isPinned() bool { return in.Pool.Pin() != "" && in.Pool.Pin() == in.Target }

// completedConfig is the last target that every node reached. It may be empty.
func (in *Input) completedConfig() string { return in.Pool.Status.Configuration.Name }

// isOwnConfig reports whether a name is that of one of this pool's rendered configs.
func (in *Input) isOwnConfig(name string) bool { return poolOfConfig(name) == in.Pool.Name }

// Decision is what to do about a pool. Status must be stored first, by a write
// that fails if the pool has changed. Only then may nodes be told.
type Decision struct {
	Status mcv1.MachineConfigPoolStatus
	// Deliver lists the admissions to write to their nodes.
	Deliver []mcv1.Admission
	// Untaint lists the new nodes that have their first config.
	Untaint []string
	// NodeStatuses has an entry for each member, in the order in which they update.
	NodeStatuses []NodeStatus
	// Problems are those of the pool as a whole that a person should know of.
	Problems []Reason
	// Budget is maxUnavailable as a number of nodes.
	Budget int
	// Wake is when the passing of time alone could change the decision, or zero.
	Wake time.Time
}

// Decide returns the next step of a pool's rollout, and its status. It fails only if one
// of the input's look-ups does.
func Decide(in Input) (*Decision, error) {
	found, err := assess(&in)
	if err != nil {
		return nil, err
	}
	return decide(found)
}

// assessment is where a pool and its nodes stand. assess makes it before any node is
// admitted, and each step of decide brings it up to date.
type assessment struct {
	in     *Input
	policy *policy.Policy
	// members are in the order in which they update.
	members []*member
	// progress is that of the new status.
	progress *mcv1.Progress
	gates    *gates
	alarm    *alarm
}

func assess(in *Input) (*assessment, error) {
	rules := policy.Read(in.Pool)
	alarm := &alarm{now: in.Now}
	members := observe(in, rules, alarm)
	progress := nextProgress(in, members)
	if err := findNeeds(in, members, progress); err != nil {
		return nil, err
	}
	return &assessment{
		in:       in,
		policy:   rules,
		members:  members,
		progress: progress,
		gates:    newGates(in, rules, members, progress),
		alarm:    alarm,
	}, nil
}

// decide admits nodes, picks the admissions to deliver, and reports on the result.
func decide(a *assessment) (*Decision, error) {
	admitter := newAdmitter(a)
	if err := admitter.admitAll(); err != nil {
		return nil, err
	}
	deliver, err := pickDeliveries(a, admitter.budget.roomToTell())
	if err != nil {
		return nil, err
	}
	recordAdmissions(a.progress, a.in, a.members)
	setPhases(a)
	a.progress.BlockedSince = blockedSince(a)
	a.alarm.add(blockedDeadline(a))

	status := newStatus(a, admitter.budget.maxUnavailable)
	return &Decision{
		Status:       status,
		Deliver:      deliver,
		Untaint:      toUntaint(a.in, a.members),
		NodeStatuses: nodeStatuses(a.members),
		Problems:     poolProblems(a, status.Progress.HaltedBy),
		Budget:       admitter.budget.maxUnavailable,
		Wake:         a.alarm.first,
	}, nil
}

// alarm finds the first time at which a deadline passes or a wait ends.
type alarm struct {
	now time.Time
	// first is zero if there is no such time.
	first time.Time
}

// add ignores a time that is zero or has already come.
func (a *alarm) add(t time.Time) {
	if t.After(a.now) && (a.first.IsZero() || t.Before(a.first)) {
		a.first = t
	}
}
