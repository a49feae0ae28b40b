package update

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/store"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Run takes the update in progress, if any, to its commit or through its rollback.
// After an error the update is still in progress, and Run should be called again.
func (e *Engine) Run(ctx context.Context) error {
	return e.runWhile(ctx, func(actions.Traits) bool { return true })
}

// RunBeforeServices is the part of Run that waits for no service, and so can come before
// the services start at boot. The services then never see half of a config.
func (e *Engine) RunBeforeServices(ctx context.Context) error {
	return e.runWhile(ctx, func(traits actions.Traits) bool { return traits.BeforeServices })
}

func (e *Engine) runWhile(ctx context.Context, allowed func(actions.Traits) bool) error {
	for e.state.Update != nil {
		u := *e.state.Update
		step := nextStep(&u)
		how, traits, err := lookUp(step)
		if err != nil {
			return err
		}
		if !allowed(traits) {
			return nil
		}
		klog.InfoS("Running a step",
			"step", logged(step), "config", u.Target, "rollback", u.Direction() == store.Backward)
		switch u.Direction() {
		case store.Forward:
			err = e.forward(ctx, u, how)
			if err != nil && ctx.Err() == nil {
				err = e.turnBack(*e.state.Update, err)
			}
		case store.Backward:
			err = e.backward(ctx, u, how)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logged leaves out a step's data, which may hold a secret.
func logged(step store.Step) actions.Action { return actions.Action{Type: step.Type, Unit: step.Unit} }

// forward does the next step, and commits the update after the last.
func (e *Engine) forward(ctx context.Context, u store.Update, how handler) error {
	if err := e.saveForUndo(ctx, &u, how); err != nil {
		return err
	}
	if err := how.do(e, ctx, &u); err != nil {
		return err
	}
	u.Next++
	if u.Next < len(u.Steps) {
		return e.advance(u)
	}
	next := e.state
	next.Current = u.Target
	next.Paths = e.pathsAfter(u)
	return e.finish(next, store.Result{Attempt: u.Attempt, State: mcv1.StateDone})
}

// saveForUndo asks the host only once: a step that is repeated after an interruption
// would otherwise take its own work for what the host had before.
func (e *Engine) saveForUndo(ctx context.Context, u *store.Update, how handler) error {
	step := nextStep(u)
	if how.save == nil || step.Saved != nil {
		return nil
	}
	data, err := how.save(e, ctx, step)
	if err != nil {
		return err
	}
	if step.Saved, err = json.Marshal(data); err != nil {
		return err
	}
	u.Steps = slices.Clone(u.Steps)
	u.Steps[u.Next] = step
	return e.saveUpdate(*u)
}

// backward undoes the next step, and ends the rollback after the last. It passes over most
// failures: one service must not keep the others from coming back, and the last step judges all.
func (e *Engine) backward(ctx context.Context, u store.Update, how handler) error {
	failure := how.undo(e, ctx, &u)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure != nil {
		if how.mustUndo != nil && how.mustUndo(u) {
			return fmt.Errorf("%s; the rollback cannot go on: %w", u.Failure, failure)
		}
		klog.ErrorS(failure, "A step of the rollback failed", "step", logged(nextStep(&u)))
	}
	u.Next++
	if u.Next < len(u.Steps) {
		return e.advance(u)
	}
	result := store.Result{
		Attempt: u.Attempt,
		State:   mcv1.StateDegraded,
		Reason:  "rolled back from " + u.Target + ": " + u.Failure,
	}
	if failure != nil {
		result.Reason += "; after the rollback: " + failure.Error()
		result.Unhealthy = u.Verify
	}
	return e.finish(e.state, result)
}

// advance saves progress. The state is as large as the update, so within a long run of
// actions on units it is saved only now and then, and an interruption repeats a few.
func (e *Engine) advance(u store.Update) error {
	const mostSaves = 16
	done, next := u.Steps[u.Next-1], u.Steps[u.Next]
	withinRun := done.Unit != "" && next.Unit != ""
	isDue := u.Next%(len(u.Steps)/mostSaves+1) == 0
	if !withinRun || isDue || e.isNodeUnit(done.Unit) {
		return e.saveUpdate(u)
	}
	e.state.Update = &u
	return nil
}

func (e *Engine) finish(next store.State, result store.Result) error {
	next.Update = nil
	next.Result = result
	if err := e.save(next); err != nil {
		return err
	}
	klog.InfoS("Finished an update", "config", next.Current, "state", result.State, "reason", result.Reason)
	e.collect()
	return nil
}
