package update

import (
	"context"
	"errors"
	"fmt"

	"github.com/laminate-project/laminate/pkg/agent/store"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// stepFunc carries out the update's next step. It is safe to repeat, and may change the update.
type stepFunc func(e *Engine, ctx context.Context, u *store.Update) error

// handler is how the agent does and undoes one type of step. The step's place in the
// order and its cost are in the table of package actions, which has the same types.
type handler struct {
	// save is optional. It returns what undo needs to know of the host, which is stored as
	// the step's Saved before do first runs. If save itself fails, undo finds no Saved.
	save func(e *Engine, ctx context.Context, step store.Step) (any, error)
	do   stepFunc
	// undo runs in a rollback. A rollback keeps the update's order, so the old files are
	// back before any later phase is undone.
	undo stepFunc
	// inRollback returns what takes the step's place in the rollback of an update.
	inRollback func(step store.Step, failed progress) []store.Step
	// mustUndo is optional. If it holds, a failed undo is tried again and not passed over.
	mustUndo func(store.Update) bool
}

var handlers = map[mcv1.ActionType]handler{
	mcv1.ActionDrain: {
		do:         refuseDrain,
		undo:       refuseDrain,
		inRollback: never,
	},
	actions.ActionWriteFiles: {
		do:         (*Engine).writeNewFiles,
		undo:       (*Engine).restoreOldFiles,
		inRollback: always,
		mustUndo:   func(store.Update) bool { return true },
	},
	actions.ActionSetKernelArguments: {
		save:       (*Engine).saveKernelArguments,
		do:         (*Engine).setKernelArguments,
		undo:       (*Engine).restoreKernelArguments,
		inRollback: ifReached,
		// A rollback with no reboot means that the boot tool failed, and so changed nothing.
		mustUndo: func(u store.Update) bool { return hasStep(u.Steps, mcv1.ActionReboot) },
	},
	mcv1.ActionDaemonReload: {
		do:         (*Engine).daemonReload,
		undo:       (*Engine).daemonReload,
		inRollback: ifExposed,
	},
	mcv1.ActionReload: {
		do:         (*Engine).actOnUnit,
		undo:       (*Engine).actOnUnit,
		inRollback: ifExposed,
	},
	mcv1.ActionRestart: {
		do:         (*Engine).restartUnit,
		undo:       (*Engine).restartUnit,
		inRollback: ifExposed,
	},
	actions.ActionClearKubeletState: {
		do:         (*Engine).clearKubeletState,
		undo:       (*Engine).clearKubeletState,
		inRollback: ifExposed,
	},
	mcv1.ActionReboot: {
		do:         (*Engine).reboot,
		undo:       (*Engine).reboot,
		inRollback: ifRebooted,
	},
	actions.ActionVerify: {
		do:         (*Engine).verifyUpdate,
		undo:       (*Engine).verifyRollback,
		inRollback: always,
	},
}

// refuseDrain is never reached by an update that this agent planned.
func refuseDrain(*Engine, context.Context, *store.Update) error {
	return errors.New("a drain is the controller's work, and comes before an update is saved")
}

// lookUp finds a step in both tables.
func lookUp(step store.Step) (handler, actions.Traits, error) {
	traits, err := step.Traits()
	if err != nil {
		return handler{}, traits, err
	}
	found, known := handlers[step.Type]
	if !known {
		return handler{}, traits, fmt.Errorf("%w %q: the agent cannot carry it out", actions.ErrUnknown, step.Type)
	}
	return found, traits, nil
}

func nextStep(u *store.Update) store.Step { return u.Steps[u.Next] }

func findStep(steps []store.Step, kind mcv1.ActionType) (step store.Step, found bool) {
	for _, step := range steps {
		if step.Type == kind {
			return step, true
		}
	}
	return store.Step{}, false
}

func hasStep(steps []store.Step, kind mcv1.ActionType) bool {
	_, found := findStep(steps, kind)
	return found
}
