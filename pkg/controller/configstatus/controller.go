// Package configstatus says on each config CR what became of it.
//
// It reads the whole API, and is the only writer of a config CR's status.
package configstatus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// suffixPatience is how long the status of a CR with no suffix yet is put off. It is longer
// than pass.Patience, because any write to such a CR moves the CR behind the others that
// were created in the same second, and so changes the suffix that it gets.
const suffixPatience = time.Minute

type controller struct {
	client client.Client
	fleet  *fleet.Tracker
	// waitingSince holds the CRs whose status is being put off.
	waitingSince map[types.UID]time.Time
	unchanged    pass.SkipUnchanged[task]
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	c := &controller{client: mgr.GetClient(), fleet: tracker}
	named := pass.Controller(mgr, "configstatus", 1).
		WatchesRawSource(tracker.Source(onNodeDone))
	return tracker.View.WatchInputs(named, pass.Enqueue("configs")).Complete(pass.Reconciler(c.sync))
}

// onNodeDone skips the changes of a node that cannot make a CR applied. The pool's
// status reports the rest.
func onNodeDone(change *rollout.NodeChange) string {
	if change.New != nil && !change.New.Runs(change.New.Desired) {
		return ""
	}
	return "configs"
}

// task is all that a CR's status follows from, and so the key by which a CR is skipped.
// The ConfigResult counts by its address.
type task struct {
	*evaluate.ConfigResult
	// poolsDone names the pools, of those reached, whose nodes all run the pool's render.
	// The names are joined with spaces, since a task must be comparable.
	poolsDone string
}

func newTask(config *evaluate.ConfigResult, reach rollout.Reach) task {
	var done []string
	for _, pool := range config.Reaches {
		if reach[pool.Object.Name].AllRun {
			done = append(done, pool.Object.Name)
		}
	}
	return task{ConfigResult: config, poolsDone: strings.Join(done, " ")}
}

func (c *controller) sync(ctx context.Context, _ string) (again time.Duration, err error) {
	var snapshot *evaluate.Snapshot
	reach := rollout.Reach{}
	err = c.fleet.Read(ctx, func(current *evaluate.Snapshot, nodes *rollout.Fleet) {
		snapshot = current
		for _, pool := range snapshot.Pools {
			name := pool.Object.Name
			reach[name] = &rollout.PoolReach{Pool: pool.Object, AllRun: nodes.AllRun(name, pool.Name)}
		}
	})
	if err != nil {
		return 0, err
	}
	moving := map[*evaluate.Pool]bool{}
	for _, pool := range snapshot.Pools {
		target, err := c.fleet.View.Target(ctx, pool)
		if err != nil {
			return 0, err
		}
		reach[pool.Object.Name].Render = rollout.RenderOf(pool, target)
		moving[pool] = target.Moving
	}
	now := metav1.Now()
	var tasks []task
	for _, config := range c.due(snapshot.Configs, moving, now.Time) {
		tasks = append(tasks, newTask(config, reach))
	}
	if len(tasks) < len(snapshot.Configs) {
		again = pass.Patience
	}
	return again, c.unchanged.Each(tasks, func(t task) (skipNext bool, err error) {
		return true, c.write(ctx, t.CR, statusOf(t.ConfigResult, reach, now))
	})
}

// due leaves out the CRs that other controllers are still working on, until patience runs
// out. Success then means that the pools' targets already include the CR.
func (c *controller) due(
	configs []*evaluate.ConfigResult, moving map[*evaluate.Pool]bool, now time.Time,
) (due []*evaluate.ConfigResult) {
	isMoving := func(pool *evaluate.Pool) bool { return moving[pool] }
	waitingSince := map[types.UID]time.Time{}
	for _, config := range configs {
		if config.Done() && !slices.ContainsFunc(config.Reaches, isMoving) {
			due = append(due, config)
			continue
		}
		uid := config.CR.GetUID()
		waitingSince[uid] = cmp.Or(c.waitingSince[uid], now)
		patience := pass.Patience
		if config.Work.Allocates {
			patience = max(patience, suffixPatience)
		}
		if now.Sub(waitingSince[uid]) >= patience {
			due = append(due, config)
		}
	}
	c.waitingSince = waitingSince
	return due
}

func (c *controller) write(ctx context.Context, config mcv1.Config, status mcv1.ConfigStatus) error {
	if equality.Semantic.DeepEqual(&status, config.ConfigStatus()) {
		return nil
	}
	next := config.DeepCopyObject().(mcv1.Config)
	*next.ConfigStatus() = status
	var options []client.SubResourcePatchOption
	if evaluate.ObjectKinds()[next.ConfigKind()].Optional {
		// The manager's cache would otherwise start to watch the kind, and go on if its CRD went.
		options = append(options, client.DisableReadYourWritesConsistency)
	}
	if err := c.client.Status().Patch(ctx, next, pass.From(config), options...); err != nil {
		return fmt.Errorf("write the status of %s: %w", next.GetName(), err)
	}
	return nil
}
