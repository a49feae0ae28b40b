package generate

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Writer makes the writes of a plan: to the API server in the controller, and to memory in
// a preview. It modifies none of its arguments.
type Writer interface {
	// Patch changes a CR's metadata, and returns the CR as it then is.
	Patch(config mcv1.Config, patch *MetadataPatch) (mcv1.Config, error)
	// Write creates an object or, if the object has a resourceVersion, updates it.
	Write(object *Object) error
	// Delete removes an object.
	Delete(object *Object) error

	Cluster
}

// Cluster is what a Writer must add if plans are made from a cache that may be behind.
// Each Confirm method fails if the plan's input is out of date in that respect.
type Cluster interface {
	// ConfirmNextRank checks that no suffix from the plan's NextRank on is in use.
	ConfirmNextRank(plan *Plan) error
	// ConfirmPools checks that the pools are those that the plan was made from.
	ConfirmPools() error
	// ConfirmUnchanged checks that a CR is still as given.
	ConfirmUnchanged(config mcv1.Config) error
	// ConfirmOwnerGone checks that the CR of a leftover does not exist.
	ConfirmOwnerGone(kind *Kind, leftover *Object) error
	// ConfirmDropped checks that a mirror set is gone, and not because its CRD is going.
	ConfirmDropped(set finding.Object) error

	// Hold stops the rollout of a pool that loses mirror sets by accident.
	Hold(pool *mcv1.MachineConfigPool) error
	// Refused tells the admin that the API server refused a write for a CR.
	Refused(config mcv1.Config, err error)
	// Each calls do for 0 to count-1, perhaps at once, and joins the errors.
	Each(count int, do func(i int) error) error
}

// Offline is the Cluster of a Writer whose plans are never out of date.
type Offline struct{}

// ConfirmNextRank has nothing to check.
func (Offline) ConfirmNextRank(*Plan) error { return nil }

// ConfirmPools has nothing to check.
func (Offline) ConfirmPools() error { return nil }

// ConfirmUnchanged has nothing to check.
func (Offline) ConfirmUnchanged(mcv1.Config) error { return nil }

// ConfirmOwnerGone has nothing to check.
func (Offline) ConfirmOwnerGone(*Kind, *Object) error { return nil }

// ConfirmDropped has nothing to check.
func (Offline) ConfirmDropped(finding.Object) error { return nil }

// Hold has no rollout to stop.
func (Offline) Hold(*mcv1.MachineConfigPool) error { return nil }

// Refused has nobody to tell.
func (Offline) Refused(mcv1.Config, error) {}

// Each goes in order.
func (Offline) Each(count int, do func(i int) error) error {
	var errs []error
	for i := range count {
		errs = append(errs, do(i))
	}
	return errors.Join(errs...)
}

// CarryOut carries out every plan.
func (p Plans) CarryOut(w Writer) error {
	var errs []error
	for _, plan := range p.Suffixed {
		errs = append(errs, plan.CarryOut(w))
	}
	errs = append(errs, p.Mirrors.CarryOut(w))
	return errors.Join(errs...)
}

// CarryOut makes the plan's writes. A failure for one CR does not stop the other CRs.
// The writes may leave more to do, which the next plan shows.
func (p *Plan) CarryOut(w Writer) error {
	var jobs []*job
	for _, outcome := range p.planned {
		if !outcome.Work.Done() {
			jobs = append(jobs, &job{Work: outcome.Work, config: outcome.CR})
		}
	}
	allocating := p.recordSuffixes(w, jobs)
	finishing := each(w, jobs, func(job *job) error {
		err := job.finish(w)
		reportRefusal(w, job.config, err)
		return err
	})
	cleaning := each(w, p.Leftovers, func(leftover *Object) error {
		if err := w.ConfirmOwnerGone(p.Kind, leftover); err != nil {
			return err
		}
		return w.Delete(leftover)
	})
	return errors.Join(allocating, finishing, cleaning)
}

// job is the work that is left for one CR, and the CR as last written.
type job struct {
	Work
	config mcv1.Config
}

// recordSuffixes writes new suffixes one after another, so that an interruption cannot
// put an older CR above a newer one.
func (p *Plan) recordSuffixes(w Writer, jobs []*job) error {
	if !slices.ContainsFunc(jobs, func(job *job) bool { return job.Allocates }) {
		return nil
	}
	if err := w.ConfirmNextRank(p); err != nil {
		return err
	}
	var errs []error
	for _, job := range jobs {
		if !job.Allocates {
			continue
		}
		err := job.patch(w, job.Record)
		if err == nil {
			job.Allocates = false
			job.Record = nil
			continue
		}
		errs = append(errs, err)
		if !isRefusal(err) {
			break
		}
		// A CR that may not be written must not keep newer CRs waiting.
		w.Refused(job.config, err)
	}
	return errors.Join(errs...)
}

func (j *job) finish(w Writer) error {
	if j.Allocates { // the suffix could not be recorded
		return nil
	}
	if err := j.confirm(w); err != nil {
		return err
	}
	if err := j.patch(w, j.Record); err != nil {
		return err
	}
	if err := j.store(w); err != nil {
		return err
	}
	if err := j.patch(w, j.Release); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// confirm guards the writes that a later plan could not take back in time.
//
// CRs and pools come through separate watches, so a cache can show a pair that never existed:
//  1. An admin gives a pool a new label, and then moves the CR's selector to that label.
//  2. The cache gets the new CR, and still has the old pool.
//  3. The CR seems to select nothing, so the plan deletes its object.
//
// So confirm checks the pools first and the CR second. If the CR is unchanged at the second
// check, it was also unchanged at the first, and the pair did exist at that moment.
func (j *job) confirm(w Writer) error {
	deletes := len(j.Delete) > 0
	if deletes && j.config.GetDeletionTimestamp() == nil {
		if err := w.ConfirmPools(); err != nil {
			return err
		}
	}
	// An edit or a restore of the CR may have made a deletion wrong. An adoption would
	// defeat a deletion with --cascade=orphan that the cache has not shown.
	if deletes || j.Adopts {
		return w.ConfirmUnchanged(j.config)
	}
	return nil
}

func (j *job) patch(w Writer, patch *MetadataPatch) error {
	if patch == nil {
		return nil
	}
	patched, err := w.Patch(j.config, patch)
	if err != nil {
		return err
	}
	j.config = patched
	return nil
}

// CarryOut makes the plan's writes, once each pool that needs a hold has one.
func (p *MirrorPlan) CarryOut(w Writer) error {
	if err := each(w, p.Dropped, w.ConfirmDropped); err != nil {
		return err
	}
	if err := each(w, p.PoolsLosingMirrors, w.Hold); err != nil {
		return err
	}
	err := p.Work.store(w)
	for _, outcome := range p.Outcomes {
		reportRefusal(w, outcome.CR, err)
	}
	return err
}

func (work *Work) store(w Writer) error {
	writing := each(w, work.Write, w.Write)
	deleting := each(w, work.Delete, w.Delete)
	return errors.Join(writing, deleting)
}

func each[T any](w Writer, items []T, do func(T) error) error {
	return w.Each(len(items), func(i int) error { return do(items[i]) })
}

func reportRefusal(w Writer, config mcv1.Config, err error) {
	if isRefusal(err) {
		w.Refused(config, err)
	}
}

// isRefusal reports an error that is about one object, such as a policy's denial.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) ||
		apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err)
}
