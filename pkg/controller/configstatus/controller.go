// Package configstatus says on each config CR what became of it.
//
// It reads the whole API, and is the only writer of a config CR's status.
package configstatus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=kubeletconfigs/status;containerruntimeconfigs/status,verbs=patch
// +kubebuilder:rbac:groups=config.openshift.io,resources=imagedigestmirrorsets/status;imagetagmirrorsets/status,verbs=patch

// A status waits for the other controllers, so that Success means that the pools' targets already
// include its CR. suffixPatience is longer than usual, because a write to a CR that has no suffix yet moves it
// behind the others that were created in the same second.
const suffixPatience = time.Minute

type controller struct {
	client client.Client
	fleet  *fleet.Tracker
	// waitingSince holds the CRs whose status is being put off.
	waitingSince map[types.UID]time.Time
	rest         pass.SkipUnchanged[task]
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

// task is all that a CR's status follows from.
type task struct {
	*evaluate.ConfigResult
	// allRun has a letter for each pool reached, which says whether its nodes all run its render.
	allRun string
}

func (c *controller) sync(ctx context.Context, _ string) (again time.Duration, err error) {
	var snapshot *evaluate.Snapshot
	reach := rollout.Reach{}
	if err := c.fleet.Read(ctx, func(w *evaluate.Snapshot, f *rollout.Fleet) {
		snapshot = w
		for _, pool := range w.Pools {
			reach[pool.Object.Name] = &rollout.PoolReach{Pool: pool.Object, AllRun: f.AllRun(pool.Object.Name, pool.Name)}
		}
	}); err != nil {
		return 0, err
	}
	moving := map[*evaluate.Pool]bool{}
	for _, pool := range snapshot.Pools {
		target, err := c.fleet.View.Target(ctx, pool)
		if err != nil {
			return 0, err
		}
		reach[pool.Object.Name].Render, moving[pool] = rollout.RenderOf(pool, target), target.Moving
	}
	now := metav1.Now()
	var tasks []task
	for _, config := range c.due(snapshot.Configs, moving, now.Time) {
		tasks = append(tasks, newTask(config, reach))
	}
	if len(tasks) < len(snapshot.Configs) {
		again = pass.Patience
	}
	return again, c.rest.Each(tasks, func(t task) (rests bool, err error) {
		return true, c.write(ctx, t.ConfigResult.CR, statusOf(t.ConfigResult, reach, now))
	})
}

func newTask(config *evaluate.ConfigResult, reach rollout.Reach) task {
	var allRun []byte
	for _, pool := range config.Reaches {
		allRun = append(allRun, strconv.FormatBool(reach[pool.Object.Name].AllRun)[0])
	}
	return task{config, string(allRun)}
}

// due leaves out the CRs that other controllers are still working on, until patience runs out.
func (c *controller) due(configs []*evaluate.ConfigResult, moving map[*evaluate.Pool]bool, now time.Time) (due []*evaluate.ConfigResult) {
	before := c.waitingSince
	c.waitingSince = map[types.UID]time.Time{}
	for _, config := range configs {
		if !config.Done() || slices.ContainsFunc(config.Reaches, func(pool *evaluate.Pool) bool { return moving[pool] }) {
			uid := config.CR.GetUID()
			c.waitingSince[uid] = cmp.Or(before[uid], now)
			if waited := now.Sub(c.waitingSince[uid]); waited < pass.Patience || config.Work.Allocates && waited < suffixPatience {
				continue
			}
		}
		due = append(due, config)
	}
	return due
}

func (c *controller) write(ctx context.Context, config mcv1.Config, status mcv1.ConfigStatus) error {
	if equality.Semantic.DeepEqual(&status, config.ConfigStatus()) {
		return nil
	}
	next := config.DeepCopyObject().(mcv1.Config)
	*next.ConfigStatus() = status
	var options []client.SubResourcePatchOption
	if evaluate.ObjectKinds()[next.ConfigKind()].Optional { // or the manager's cache would start to watch it, for good
		options = append(options, client.DisableReadYourWritesConsistency)
	}
	if err := c.client.Status().Patch(ctx, next, pass.From(config), options...); err != nil {
		return fmt.Errorf("write the status of %s: %w", next.GetName(), err)
	}
	return nil
}
