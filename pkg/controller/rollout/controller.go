// Package rollout moves each pool's nodes to its target.
//
// It reads the whole API, the nodes, disruption budgets and the nodes' ClusterRole.
// It is the only writer of a pool's status, of a node's desiredConfig and
// desiredAttempt, and of a rendered config's rolled-out annotation. It also takes the
// unconfigured taint off new nodes.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigpools/status,verbs=patch

const job = "pools"

type controller struct {
	client client.Client
	fleet  *fleet.Tracker
	events pass.Events

	pools map[types.UID]*memory
	rest  pass.SkipUnchanged[inputs]
}

// memory is what is kept of a pool between passes. Losing it costs only time.
type memory struct {
	name        string
	movingSince time.Time
	// wake is when time alone could change the last decision, or zero. alarms counts how often it has come.
	wake   time.Time
	alarms int
	// planner holds the plans towards one target.
	planner rollout.Planner
	target  string
}

// Setup adds the controller to a manager. One pass covers all pools, so that they
// are decided on one picture of a node that moves between them.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	c := &controller{client: mgr.GetClient(), fleet: tracker, events: pass.NewEvents(mgr, "RollOut")}
	named := pass.Controller(mgr, "rollout", 1).
		WatchesRawSource(tracker.Source(func(*rollout.NodeChange) string { return job })).
		Watches(&rbacv1.ClusterRole{}, pass.Enqueue(job)).
		Watches(&policyv1.PodDisruptionBudget{}, pass.Enqueue(job), builder.WithPredicates(predicate.Funcs{UpdateFunc: touchesBlockers}))
	return tracker.View.WatchInputs(named, pass.Enqueue(job)).Complete(pass.Reconciler(c.sync))
}

func touchesBlockers(update event.UpdateEvent) bool {
	return rollout.Exhausted(update.ObjectOld.(*policyv1.PodDisruptionBudget)) || rollout.Exhausted(update.ObjectNew.(*policyv1.PodDisruptionBudget))
}

// snapshot is what all pools share in one pass.
type snapshot struct {
	snapshot *evaluate.Snapshot
	rendered func() map[string]*mcv1.MachineConfig
	blockers func() (map[string]*rollout.Blocker, error)
}

// inputs are what a pool's decision follows from, unless it waits for something else.
type inputs struct {
	*rollout.Members
	// evaluated is nil for a pool that is being deleted.
	evaluated *evaluate.Pool
	// era stands for the time. It changes with memory.alarms.
	era int
}

// task is one pool's part of a pass.
type task struct {
	*snapshot
	inputs
	*memory
	// waits says that more than the inputs could change what is to be done:
	// a disruption budget, the nodes' right to read a config, or another pool's config.
	waits bool
}

func (c *controller) sync(ctx context.Context, _ string) (again time.Duration, err error) {
	shared := &snapshot{}
	shared.rendered = sync.OnceValue(func() map[string]*mcv1.MachineConfig { return shared.snapshot.RenderedConfigs() })
	shared.blockers = sync.OnceValues(func() (map[string]*rollout.Blocker, error) { return c.fleet.Blockers(ctx) })
	var all []inputs
	if err := c.fleet.Read(ctx, func(snapshot *evaluate.Snapshot, f *rollout.Fleet) {
		shared.snapshot = snapshot
		for _, pool := range snapshot.Objects.Pools {
			all = append(all, inputs{Members: f.Members(pool.Name), evaluated: snapshot.Pool(pool.Name)})
		}
	}); err != nil {
		return 0, err
	}
	tasks := c.recall(shared, all)

	err = c.rest.Each(slices.Collect(maps.Keys(tasks)), func(in inputs) (rests bool, err error) {
		t := tasks[in]
		err = c.events.Failed(ctx, t.Pool, "RolloutError", c.syncPool(ctx, t))
		return !t.waits, err
	})
	for _, t := range tasks {
		if wait := max(time.Until(t.wake), time.Millisecond); !t.wake.IsZero() && (again == 0 || wait < again) {
			again = wait
		}
	}
	return again, err
}

// recall makes each pool's task with its memory, and forgets the pools that are gone.
func (c *controller) recall(shared *snapshot, all []inputs) map[inputs]*task {
	gone, tasks, now := c.pools, make(map[inputs]*task, len(all)), time.Now()
	c.pools = make(map[types.UID]*memory, len(all))
	for _, in := range all {
		t := &task{snapshot: shared, inputs: in, memory: gone[in.Pool.UID]}
		if t.memory == nil {
			t.memory = &memory{name: t.Pool.Name}
		}
		if !t.wake.IsZero() && !t.wake.After(now) {
			t.alarms++
		}
		t.era = t.alarms
		tasks[t.inputs], c.pools[t.Pool.UID] = t, t.memory
		delete(gone, t.Pool.UID)
	}
	for _, pool := range gone {
		forgetMetrics(pool.name)
	}
	return tasks
}

func (c *controller) syncPool(ctx context.Context, t *task) error {
	t.wake = time.Time{}
	in := rollout.Input{Members: t.Members, Target: t.Pool.Status.TargetConfig, Render: rollout.Render{Pending: true}, Now: time.Now()}
	if pool := t.evaluated; pool != nil {
		target, err := c.fleet.View.Target(ctx, pool)
		if err != nil || t.putOff(target.Moving, in.Now) {
			return err
		}
		in.Target, in.Render = target.Name, rollout.RenderOf(pool, target)
	}
	decision, err := c.decide(ctx, t, in)
	if err != nil {
		return err
	}
	t.wake, t.waits = decision.Wake, t.waits || len(decision.Deliver)+len(decision.Untaint) > 0
	recordMetrics(t.Pool.Name, decision)

	if err := c.markRolledOut(ctx, t, decision); err != nil {
		return err
	}
	stored, err := c.writeStatus(ctx, t.Pool, decision)
	if err != nil {
		return err
	}
	return errors.Join(c.deliver(ctx, t, decision, stored), pass.Each(decision.Untaint, func(node string) error { return c.untaint(ctx, node) }))
}

func (t *task) putOff(moving bool, now time.Time) bool {
	if !moving {
		t.movingSince = time.Time{}
		return false
	}
	if t.movingSince.IsZero() {
		t.movingSince = now
	}
	t.wake = t.movingSince.Add(pass.Patience)
	return now.Before(t.wake)
}

// decide supplies the look-ups of a decision, and throws it away if one of them failed.
func (c *controller) decide(ctx context.Context, t *task, in rollout.Input) (*rollout.Decision, error) {
	var errs []error
	if t.target != in.Target {
		t.planner, t.target = rollout.Planner{}, in.Target
	}
	t.planner.Load = func(name string) *rendered.Config {
		config, err := c.load(ctx, t, name)
		errs = append(errs, err)
		return config
	}
	in.Transitions = &t.planner
	in.Blocker = func(node string) *rollout.Blocker {
		t.waits = true
		blockers, err := t.blockers()
		if err != nil {
			errs = []error{err}
		}
		return blockers[node]
	}
	decision := rollout.Decide(in)

	t.planner.Load = nil                           // it would keep this pass's snapshot alive
	t.waits = t.planner.ForgetGuesses() || t.waits // what was missing may appear
	return decision, errors.Join(errs...)
}

// load returns nil, and no error, for a config that does not exist or is forged.
func (c *controller) load(ctx context.Context, t *task, name string) (*rendered.Config, error) {
	if t.rendered()[name] == nil {
		return nil, nil
	}
	if pool := t.evaluated; pool != nil && pool.Name == name {
		return pool.Config, nil
	}
	config, err := c.fleet.View.Fetch(ctx, name)
	if rendered.IsUnusable(err) {
		return nil, nil
	}
	return config, err
}

func (c *controller) writeStatus(ctx context.Context, pool *mcv1.MachineConfigPool, decision *rollout.Decision) (stored bool, err error) {
	if equality.Semantic.DeepEqual(&pool.Status, &decision.Status) {
		return false, nil
	}
	next := pool.DeepCopy()
	decision.Status.DeepCopyInto(&next.Status)
	if err := c.client.Status().Patch(ctx, next, pass.From(pool)); err != nil {
		return false, fmt.Errorf("write the status of pool %s: %w", pool.Name, err)
	}
	c.announce(pool, decision)
	return true, nil
}
