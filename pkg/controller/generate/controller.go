// Package generate gives each config CR its MachineConfigs.
//
// It reads config CRs, pools and MachineConfigs. It writes generated MachineConfigs,
// and the suffix annotation and finalizers of config CRs. It holds a pool whose mirror
// sets were lost with their CRD.
package generate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=kubeletconfigs;containerruntimeconfigs,verbs=get;patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=create;update;delete
// +kubebuilder:rbac:groups=config.openshift.io,resources=imagedigestmirrorsets;imagetagmirrorsets,verbs=get

type controller struct {
	client client.Client
	live   client.Reader
	view   *view.View
	events pass.Events
}

// Setup adds the controller to a manager. One pass covers a whole kind, since its
// CRs share one sequence of suffixes.
func Setup(mgr manager.Manager, v *view.View) error {
	c := &controller{client: mgr.GetClient(), live: mgr.GetAPIReader(), view: v, events: pass.NewEvents(mgr, "Generate")}
	kinds := []string{generate.Registries.Kind}
	for _, kind := range generate.Kinds {
		kinds = append(kinds, kind.Kind)
	}
	named := pass.Controller(mgr, "generate", len(kinds))
	return v.WatchInputs(named, pass.Enqueue(kinds...)).Complete(pass.Reconciler(c.sync))
}

func (c *controller) sync(ctx context.Context, kind string) (time.Duration, error) {
	snapshot, err := c.view.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	plan := snapshot.Plans[slices.IndexFunc(snapshot.Plans, func(plan *generate.Plan) bool { return plan.Kind.Kind == kind })]
	if plan.Kind == generate.Registries {
		return 0, c.syncShared(ctx, plan)
	}
	var jobs []*job
	for _, outcome := range plan.Outcomes {
		if !outcome.Work.Done() {
			jobs = append(jobs, &job{Work: outcome.Work, config: outcome.CR.DeepCopyObject().(mcv1.Config)})
		}
	}
	allocation := c.allocate(ctx, plan, jobs)
	confirmPools := sync.OnceValue(func() error { return c.view.ConfirmPools(ctx, snapshot) })
	return 0, errors.Join(allocation,
		pass.Each(jobs, func(job *job) error { return c.report(job.config, c.finish(ctx, job, confirmPools)) }),
		pass.Each(plan.Leftovers, func(object *generate.Object) error { return c.removeLeftover(ctx, plan.Kind, object) }),
	)
}

// job is the work on one CR, and the CR as last written.
type job struct {
	generate.Work
	config mcv1.Config
}

// allocate records new suffixes one after another, so that an interruption cannot
// put an older CR above a newer one.
func (c *controller) allocate(ctx context.Context, plan *generate.Plan, jobs []*job) error {
	if !slices.ContainsFunc(jobs, func(job *job) bool { return job.Allocates }) {
		return nil
	}
	if err := c.confirmNextRank(ctx, plan); err != nil {
		return err
	}
	var errs []error
	for _, job := range jobs {
		if !job.Allocates {
			continue
		}
		err := c.mark(ctx, job.config, job.Record)
		if errs = append(errs, c.report(job.config, err)); err == nil {
			job.Allocates, job.Record = false, nil
		} else if !isRefusal(err) { // a CR that may not be written must not hold up the rest
			break
		}
	}
	return errors.Join(errs...)
}

func (c *controller) finish(ctx context.Context, job *job, confirmPools func() error) error {
	if job.Allocates {
		return nil
	}
	// Two watches together can show a CR that selects nothing where it never ceased to.
	// The pools come first: a CR that is unchanged afterwards was so at that moment too.
	if len(job.Delete) > 0 && job.config.GetDeletionTimestamp() == nil {
		if err := confirmPools(); err != nil {
			return err
		}
	}
	// An edit or a restore may have made a deletion wrong, and an adoption would defeat --cascade=orphan.
	if job.Adopts || len(job.Delete) > 0 {
		if err := c.view.ConfirmUnchanged(ctx, job.config); err != nil {
			return err
		}
	}
	if err := c.mark(ctx, job.config, job.Record); err != nil {
		return err
	}
	if err := c.store(ctx, &job.Work); err != nil {
		return err
	}
	return client.IgnoreNotFound(c.mark(ctx, job.config, job.Release))
}

// syncShared does the work of the mirror sets, which carry no marks.
func (c *controller) syncShared(ctx context.Context, plan *generate.Plan) error {
	if err := pass.Each(plan.Dropped, func(set finding.Object) error { return c.confirmDropped(ctx, set) }); err != nil {
		return err
	}
	if err := pass.Each(plan.PoolsLosingMirrors, func(pool *mcv1.MachineConfigPool) error { return pass.HoldForLostObjects(ctx, c.client, pool) }); err != nil {
		return err
	}
	err := c.store(ctx, &plan.Shared)
	for _, outcome := range plan.Outcomes {
		_ = c.report(outcome.CR, err)
	}
	return err
}

func (c *controller) store(ctx context.Context, work *generate.Work) error {
	return errors.Join(
		pass.Each(work.Write, func(object *generate.Object) error { return c.write(ctx, object) }),
		pass.Each(work.Delete, func(object *generate.Object) error { return c.remove(ctx, object) }),
	)
}

func (c *controller) mark(ctx context.Context, config mcv1.Config, marks *generate.MetadataPatch) error {
	if marks == nil {
		return nil
	}
	patch := pass.From(config.DeepCopyObject().(client.Object))
	marks.ApplyTo(config)
	if err := c.client.Patch(ctx, config, patch); err != nil {
		return fmt.Errorf("record the suffix and finalizers of %s: %w", config.GetName(), err)
	}
	// Later marks are made from the cached annotations, and must not undo the rest.
	_, err := view.Trim(config)
	return err
}

func (c *controller) write(ctx context.Context, object *generate.Object) (err error) {
	if next := object.DeepCopy(); next.ResourceVersion == "" {
		err = c.client.Create(ctx, next)
	} else {
		err = c.client.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", object.Name, err)
	}
	klog.FromContext(ctx).Info("Generated", "machineConfig", object.Name, "from", object.Annotations[mcv1.SourceAnnotation])
	return nil
}

// remove deletes exactly the version that was planned on, so that an object that
// has been orphaned since is spared.
func (c *controller) remove(ctx context.Context, object *generate.Object) error {
	target := &mcv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: object.Name, UID: object.UID}}
	err := c.client.Delete(ctx, target, client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", object.Name, err)
	}
	klog.FromContext(ctx).Info("Removed", "machineConfig", object.Name, "from", object.Annotations[mcv1.SourceAnnotation])
	return nil
}

// report tells the admin, on the CR, of a write that the API server refused.
func (c *controller) report(config mcv1.Config, err error) error {
	if isRefusal(err) {
		c.events.Warn(config, "WriteRefused", err.Error())
	}
	return err
}
