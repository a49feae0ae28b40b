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

	memories  map[types.UID]*memory
	unchanged pass.SkipUnchanged[inputs]
}

// memory is what is kept of a pool between passes. Losing it costs only time.
type memory struct {
	name string
	// movingSince is when the pool was first seen to wait for the render controller, or zero.
	movingSince time.Time
	// wake is when time alone could change the last decision, or zero.
	wake time.Time
	// wakeups counts the passes that found the wake time reached.
	wakeups int
	// planner has the transitions that were worked out while the target was plannerTarget.
	planner       rollout.Planner
	plannerTarget string
}

// Setup adds the controller to a manager. One pass covers all pools, so that they
// are decided on one picture of a node that moves between them.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	c := &controller{client: mgr.GetClient(), fleet: tracker, events: pass.NewEvents(mgr, "RollOut")}
	onlyExhausted := builder.WithPredicates(predicate.Funcs{UpdateFunc: isOrWasExhausted})
	named := pass.Controller(mgr, "rollout", 1).
		WatchesRawSource(tracker.Source(func(*rollout.NodeChange) string { return job })).
		Watches(&rbacv1.ClusterRole{}, pass.Enqueue(job)).
		Watches(&policyv1.PodDisruptionBudget{}, pass.Enqueue(job), onlyExhausted)
	return tracker.View.WatchInputs(named, pass.Enqueue(job)).Complete(pass.Reconciler(c.sync))
}

func isOrWasExhausted(update event.UpdateEvent) bool {
	return rollout.Exhausted(update.ObjectOld.(*policyv1.PodDisruptionBudget)) ||
		rollout.Exhausted(update.ObjectNew.(*policyv1.PodDisruptionBudget))
}

// shared is what all pools may ask for in one pass. Each answer is worked out once.
type shared struct {
	renderedConfigs func() map[string]*mcv1.MachineConfig
	blockers        func() (map[string]*rollout.Blocker, error)
}

// inputs are what a pool's decision follows from. A pass skips a pool whose inputs equal
// those of the last pass, unless that pass set task.readsMore.
type inputs struct {
	members *rollout.Members
	// evaluated is nil for a pool that is being deleted.
	evaluated *evaluate.Pool
	// wakeups is a copy of memory.wakeups. The clock cannot be an input, since it differs in
	// every pass. This count differs only once the pool's wake time has come.
	wakeups int
}

// task is one pool's part of a pass.
type task struct {
	inputs
	pool   *mcv1.MachineConfigPool
	shared *shared
	memory *memory
	// readsMore says that more than the inputs could change what is to be done:
	// a disruption budget, the nodes' right to read a config, or a config that is missing.
	readsMore bool
}

func (c *controller) sync(ctx context.Context, _ string) (again time.Duration, err error) {
	common := &shared{
		blockers: sync.OnceValues(func() (map[string]*rollout.Blocker, error) { return c.fleet.Blockers(ctx) }),
	}
	var all []inputs
	err = c.fleet.Read(ctx, func(snapshot *evaluate.Snapshot, f *rollout.Fleet) {
		common.renderedConfigs = sync.OnceValue(snapshot.RenderedConfigs)
		for _, pool := range snapshot.Objects.Pools {
			all = append(all, inputs{members: f.Members(pool.Name), evaluated: snapshot.Pool(pool.Name)})
		}
	})
	if err != nil {
		return 0, err
	}
	tasks := c.newTasks(common, all)

	err = c.unchanged.Each(slices.Collect(maps.Keys(tasks)), func(in inputs) (maySkip bool, err error) {
		t := tasks[in]
		err = c.events.Failed(ctx, t.pool, "RolloutError", c.syncPool(ctx, t))
		return !t.readsMore, err
	})
	return c.untilFirstWake(), err
}

// newTasks makes each pool's task with its memory, and forgets the pools that are gone.
func (c *controller) newTasks(common *shared, all []inputs) map[inputs]*task {
	now := time.Now()
	tasks := make(map[inputs]*task, len(all))
	unclaimed := c.memories
	c.memories = make(map[types.UID]*memory, len(all))
	for _, in := range all {
		pool := in.members.Pool
		kept := unclaimed[pool.UID]
		if kept == nil {
			kept = &memory{name: pool.Name}
		}
		delete(unclaimed, pool.UID)
		c.memories[pool.UID] = kept

		if !kept.wake.IsZero() && !kept.wake.After(now) {
			kept.wakeups++
		}
		in.wakeups = kept.wakeups
		tasks[in] = &task{inputs: in, pool: pool, shared: common, memory: kept}
	}
	for _, gone := range unclaimed {
		forgetMetrics(gone.name)
	}
	return tasks
}

// untilFirstWake is how soon some pool's wake time comes, or zero if no pool has one.
func (c *controller) untilFirstWake() (soonest time.Duration) {
	for _, kept := range c.memories {
		if kept.wake.IsZero() {
			continue
		}
		if wait := max(time.Until(kept.wake), time.Millisecond); soonest == 0 || wait < soonest {
			soonest = wait
		}
	}
	return soonest
}

func (c *controller) syncPool(ctx context.Context, t *task) error {
	t.memory.wake = time.Time{}
	in := rollout.Input{
		Members: t.members,
		Target:  t.pool.Status.TargetConfig,
		Render:  rollout.Render{Pending: true},
		Now:     time.Now(),
	}
	if t.evaluated != nil {
		target, err := c.fleet.View.Target(ctx, t.evaluated)
		if err != nil {
			return err
		}
		// A pool waits a little for the render controller, which saves a write of its status.
		if deadline := t.memory.waitForTarget(target.Moving, in.Now); in.Now.Before(deadline) {
			t.memory.wake = deadline
			return nil
		}
		in.Target = target.Name
		in.Render = rollout.RenderOf(t.evaluated, target)
	}
	decision, err := c.decide(ctx, t, in)
	if err != nil {
		return err
	}
	t.memory.wake = decision.Wake
	if len(decision.Deliver) > 0 || len(decision.Untaint) > 0 {
		t.readsMore = true
	}
	recordMetrics(t.pool.Name, decision)
	return c.carryOut(ctx, t, decision)
}

// waitForTarget returns until when to wait for a target that is about to change, counted
// from the first pass that found it so. It returns zero for a target that is still.
func (m *memory) waitForTarget(moving bool, now time.Time) (deadline time.Time) {
	if !moving {
		m.movingSince = time.Time{}
		return time.Time{}
	}
	if m.movingSince.IsZero() {
		m.movingSince = now
	}
	return m.movingSince.Add(pass.Patience)
}

// decide supplies the look-ups of a decision.
func (c *controller) decide(ctx context.Context, t *task, in rollout.Input) (*rollout.Decision, error) {
	if t.memory.plannerTarget != in.Target {
		t.memory.planner = rollout.Planner{}
		t.memory.plannerTarget = in.Target
	}
	planner := &t.memory.planner
	planner.Load = func(name string) (*rendered.Config, error) { return c.load(ctx, t, name) }
	in.Transitions = planner
	in.Blocker = func(node string) (*rollout.Blocker, error) {
		t.readsMore = true
		blockers, err := t.shared.blockers()
		return blockers[node], err
	}
	decision, err := rollout.Decide(in)

	planner.Load = nil // the function would keep this pass's snapshot alive
	hadGuessed := planner.ForgetGuesses()
	if hadGuessed {
		t.readsMore = true // the missing config may appear
	}
	return decision, err
}

// load returns nil, and no error, for a config that does not exist or is forged.
func (c *controller) load(ctx context.Context, t *task, name string) (*rendered.Config, error) {
	if t.shared.renderedConfigs()[name] == nil {
		return nil, nil
	}
	if t.evaluated != nil && t.evaluated.Name == name {
		return t.evaluated.Config, nil
	}
	config, err := c.fleet.View.Fetch(ctx, name)
	if rendered.IsUnusable(err) {
		return nil, nil
	}
	return config, err
}

// carryOut writes a decision. No node is told before the status has its admission.
func (c *controller) carryOut(ctx context.Context, t *task, decision *rollout.Decision) error {
	if err := c.markRolledOut(ctx, t, decision); err != nil {
		return err
	}
	isNewStatus := !equality.Semantic.DeepEqual(&t.pool.Status, &decision.Status)
	if isNewStatus {
		if err := c.writeStatus(ctx, t.pool, decision); err != nil {
			return err
		}
	}
	deliverErr := c.deliver(ctx, t, decision, isNewStatus)
	untaintErr := pass.Each(decision.Untaint, func(node string) error { return c.untaint(ctx, node) })
	return errors.Join(deliverErr, untaintErr)
}

func (c *controller) writeStatus(ctx context.Context, pool *mcv1.MachineConfigPool, decision *rollout.Decision) error {
	next := pool.DeepCopy()
	decision.Status.DeepCopyInto(&next.Status)
	if err := c.client.Status().Patch(ctx, next, pass.From(pool)); err != nil {
		return fmt.Errorf("write the status of pool %s: %w", pool.Name, err)
	}
	c.announce(pool, decision)
	return nil
}
