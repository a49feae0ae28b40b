package agent

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/update"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// pass brings the host and the Node's annotations up to date with each other.
func (a *agent) pass(ctx context.Context) error {
	// An update in progress comes first, whatever the API server says or fails to say.
	stuck := a.engine.Run(ctx)
	annotations, err := a.client.Annotations(ctx)
	if apierrors.IsNotFound(err) {
		return stuck // the watch tells when the Node is back
	} else if err != nil {
		return errors.Join(stuck, err)
	}
	a.annotations = annotations
	if stuck != nil {
		return a.reportStuck(ctx, stuck)
	}
	attempt, desired := mcv1.Attempt(annotations), annotations[mcv1.DesiredConfigAnnotation]
	if desired != "" && a.engine.State().Result.Attempt != attempt {
		ended, err := a.attempt(ctx, attempt, desired)
		if !ended {
			return err
		}
	}
	return a.reportResult(ctx)
}

// attempt goes as far as it can. Once the attempt has ended, the engine holds its result.
func (a *agent) attempt(ctx context.Context, attempt, desired string) (ended bool, err error) {
	conclude := func(state string, reason error) (bool, error) {
		if ctx.Err() != nil {
			return false, ctx.Err() // an interruption is no verdict
		}
		klog.ErrorS(reason, "Cannot apply a config", "config", desired, "state", state)
		a.engine.Conclude(attempt, state, reason.Error())
		return true, nil
	}
	// The Node can know of a failure that the engine does not: the disk was too full to
	// save the result, or a rollback was reported while it was stuck.
	state := a.annotations[mcv1.StateAnnotation]
	hasFailed := state == mcv1.StateDegraded || state == mcv1.StateUnreconcilable
	if hasFailed && a.annotations[mcv1.LastAttemptAnnotation] == attempt {
		return conclude(state, errors.New(a.annotations[mcv1.ReasonAnnotation]))
	}

	target, err := a.config(ctx, desired)
	if errors.As(err, new(unavailable)) {
		return false, errors.Join(err, a.report(ctx, status{attempt: attempt, state: mcv1.StateWorking}))
	}
	if err != nil {
		return conclude(mcv1.StateUnreconcilable, err)
	}
	request := update.Request{Attempt: attempt, Target: target}
	_, asksForRepair := protocol.ReadRepair(a.annotations[mcv1.DesiredAttemptAnnotation])
	if asksForRepair && desired == a.engine.State().Current {
		a.refreshDrift()
		request.Repair = a.driftList()
	}
	prepared, err := a.engine.Prepare(ctx, request)
	if err != nil {
		return conclude(mcv1.StateUnreconcilable, err)
	}

	working := status{attempt: attempt, state: mcv1.StateWorking, drain: a.uncordonRequest()}
	if prepared.Drains {
		working.drain = mcv1.DrainPrefix + desired
	}
	if err := a.report(ctx, working); err != nil {
		return false, err
	}
	// The reply to the report may already bring another request, which wakes the loop.
	superseded := mcv1.Attempt(a.annotations) != attempt
	awaitsDrain := prepared.Drains && a.annotations[mcv1.LastAppliedDrainAnnotation] != working.drain
	if superseded || awaitsDrain {
		return false, nil
	}

	a.fetched = nil
	if err := a.engine.Begin(ctx, prepared); err != nil {
		return conclude(mcv1.StateDegraded, fmt.Errorf("nothing was changed: %w", err))
	}
	if err := a.engine.Run(ctx); err != nil {
		return false, a.reportStuck(ctx, err)
	}
	return true, nil
}

// unavailable is a failure to get a config, which time may cure.
type unavailable struct{ error }

func (a *agent) config(ctx context.Context, name string) (*store.Rendered, error) {
	if name == a.engine.State().Current {
		return a.engine.Current()
	}
	if a.fetched != nil && a.fetched.Name == name {
		return a.fetched, nil
	}
	if _, isRendered := mcv1.RenderedPool(name); !isRendered || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a rendered config", name)
	}
	data, err := a.client.Config(ctx, name)
	if err != nil {
		return nil, unavailable{fmt.Errorf("get %s: %w", name, err)}
	}
	a.fetched, err = store.Parse(data)
	return a.fetched, err
}
