package update

import (
	"errors"
	"slices"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// progress is how far an update had come when it failed.
type progress struct {
	// reached are the steps that were done, and the one that failed.
	reached  []store.Step
	rebooted bool
	// exposed says that a service may have seen the new files.
	exposed     bool
	kubeletUnit string
}

// turnBack makes an update its own rollback, which undoes only what may have had an effect.
func (e *Engine) turnBack(u store.Update, cause error) error {
	klog.ErrorS(cause, "Rolling back", "config", u.Target)
	boot, _, err := e.system.Boot()
	if err := errors.Join(err, e.store.Release()); err != nil {
		return err
	}
	_, failedStep, err := lookUp(nextStep(&u))
	if err != nil {
		return err
	}
	failed := progress{reached: u.Steps[:u.Next+1], rebooted: boot != u.Boot, kubeletUnit: e.profile.Kubelet.Unit}
	reachedServices := failedStep.Phase >= actions.PhaseDaemonReload
	failed.exposed = failed.rebooted || reachedServices

	var steps []store.Step
	for _, step := range u.Steps {
		how, _, err := lookUp(step)
		if err != nil {
			return err
		}
		steps = append(steps, how.inRollback(step, failed)...)
	}
	// A unit that was not running before is not the rollback's to bring back.
	u.Verify = slices.DeleteFunc(slices.Clone(u.Verify), func(unit string) bool {
		return !slices.Contains(u.Running, unit) && !slices.Contains(e.state.Result.Unhealthy, unit)
	})
	return e.saveUpdate(u.TurnedBack(cause, steps))
}

func always(step store.Step, _ progress) []store.Step { return []store.Step{step} }

func never(store.Step, progress) []store.Step { return nil }

// ifReached is for a step whose own effect has to be undone.
func ifReached(step store.Step, failed progress) []store.Step {
	for _, reached := range failed.reached {
		if reached.Equal(step.Action) {
			return []store.Step{step}
		}
	}
	return nil
}

// ifExposed is for a step that makes a service read its files. Even if the step was not
// reached, the service may have read the new files by itself.
func ifExposed(step store.Step, failed progress) []store.Step {
	if failed.exposed {
		return []store.Step{step}
	}
	return nil
}

// ifRebooted spares the host a reboot that it never made. If the kubelet was stopped
// for that reboot, the rollback has to start the kubelet.
func ifRebooted(step store.Step, failed progress) []store.Step {
	switch {
	case failed.rebooted:
		return []store.Step{step}
	case hasStep(failed.reached, actions.ActionClearKubeletState):
		return []store.Step{{Action: actions.DaemonReload}, {Action: actions.RestartOf(failed.kubeletUnit)}}
	default:
		return nil
	}
}
