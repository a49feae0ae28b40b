package update

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Run takes the update in progress, if any, to its commit or through its rollback.
// After an error it is still in progress, and Run should be called again.
func (e *Engine) Run(ctx context.Context) error {
	return e.runWhile(ctx, func(actions.Action) bool { return true })
}

// Settle is the part of Run that waits for no service, and so can come before the
// services start at boot. They then never see half of a config.
func (e *Engine) Settle(ctx context.Context) error {
	return e.runWhile(ctx, func(step actions.Action) bool { return step == writeFiles || step == daemonReload })
}

func (e *Engine) runWhile(ctx context.Context, allowed func(actions.Action) bool) error {
	for e.state.Update != nil && allowed(e.state.Update.Steps[e.state.Update.Next]) {
		u := *e.state.Update
		var err error
		if u.Failure == "" {
			if err = e.forward(ctx, u); err != nil && ctx.Err() == nil {
				err = e.turnBack(*e.state.Update, err)
			}
		} else {
			err = e.backward(ctx, u)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) forward(ctx context.Context, u store.Update) error {
	if err := e.step(ctx, &u); err != nil {
		return err
	}
	if u.Next++; u.Next < len(u.Steps) {
		return e.advance(u)
	}
	next := e.state
	next.Current, next.Paths = u.Target, e.pathsAfter(u)
	return e.finish(next, store.Result{Attempt: u.Attempt, State: mcv1.StateDone})
}

// advance saves progress. The state is as large as the update, so within a long run of
// actions on units it is saved only now and then, and an interruption repeats a few.
func (e *Engine) advance(u store.Update) error {
	const mostSaves = 16
	done, next := u.Steps[u.Next-1], u.Steps[u.Next]
	if done.Unit == "" || next.Unit == "" || slices.Contains(system.NodeServices, done.Unit) || u.Next%(len(u.Steps)/mostSaves+1) == 0 {
		return e.saveUpdate(u)
	}
	e.state.Update = &u
	return nil
}

func (e *Engine) finish(next store.State, result store.Result) error {
	next.Update, next.Result = nil, result
	if err := e.save(next); err != nil {
		return err
	}
	klog.InfoS("Finished an update", "config", next.Current, "state", result.State, "reason", result.Reason)
	e.collect()
	return nil
}

// turnBack makes an update its own rollback, which repeats only what may have had an effect.
func (e *Engine) turnBack(u store.Update, cause error) error {
	klog.ErrorS(cause, "Rolling back", "config", u.Target)
	boot, _, err := e.system.Boot()
	if err := errors.Join(err, e.store.Release()); err != nil {
		return err
	}
	reached, rebooted := u.Steps[:u.Next+1], boot != u.Boot
	acted := slices.ContainsFunc(reached, func(s actions.Action) bool { return s != writeFiles && s != setKernelArguments })
	var steps []actions.Action
	for _, step := range u.Steps {
		switch {
		case step == reboot && !rebooted && slices.Contains(reached, clearKubeletState):
			steps = append(steps, daemonReload, restart(actions.Kubelet))
		case step == reboot && !rebooted:
		case step == setKernelArguments && !slices.Contains(reached, step):
		case step == writeFiles || step == setKernelArguments || step == verify || acted || rebooted:
			steps = append(steps, step)
		}
	}
	// What was not running before is not the rollback's to bring back.
	u.Verify = slices.DeleteFunc(slices.Clone(u.Verify), func(unit string) bool {
		return !slices.Contains(u.Running, unit) && !slices.Contains(e.state.Result.Unhealthy, unit)
	})
	u.Steps, u.Next, u.RebootFrom, u.Failure = steps, 0, "", cause.Error()
	return e.saveUpdate(u)
}

// backward insists on files and kernel arguments. A service that fails must not
// keep the others from coming back, and the last step judges them all.
func (e *Engine) backward(ctx context.Context, u store.Update) error {
	step := u.Steps[u.Next]
	failure := e.step(ctx, &u)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	// With no reboot, it was the boot tool that failed, and it has changed nothing.
	case failure != nil && (step == writeFiles || step == setKernelArguments && slices.Contains(u.Steps, reboot)):
		return fmt.Errorf("%s; the rollback cannot go on: %w", u.Failure, failure)
	case failure != nil:
		klog.ErrorS(failure, "A step of the rollback failed", "step", step)
	}
	if u.Next++; u.Next < len(u.Steps) {
		return e.advance(u)
	}
	result := store.Result{Attempt: u.Attempt, State: mcv1.StateDegraded, Reason: "rolled back from " + u.Target + ": " + u.Failure}
	if failure != nil {
		result.Reason, result.Unhealthy = result.Reason+"; after the rollback: "+failure.Error(), u.Verify
	}
	return e.finish(e.state, result)
}

func (e *Engine) step(ctx context.Context, u *store.Update) error {
	step := u.Steps[u.Next]
	klog.InfoS("Running a step", "step", step, "config", u.Target, "rollback", u.Failure != "")
	switch step {
	case writeFiles:
		return e.writeFiles(ctx, *u)
	case setKernelArguments:
		change, err := e.argumentChange(*u)
		if err != nil {
			return err
		}
		return e.system.SetKernelArguments(ctx, change)
	case clearKubeletState:
		return e.clearKubeletState(ctx)
	case reboot:
		return e.reboot(ctx, u)
	case verify:
		return e.verify(ctx, *u)
	}
	ended, err := e.act(ctx, *u, step)
	if err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	if ended {
		u.Verify = slices.DeleteFunc(slices.Clone(u.Verify), func(unit string) bool { return unit == step.Unit })
	}
	return nil
}

// act carries out a plan's action, and reports whether its unit has rightly ended instead.
func (e *Engine) act(ctx context.Context, u store.Update, action actions.Action) (ended bool, err error) {
	if action.Type == mcv1.ActionRestart && disables(u, action.Unit) && !slices.Contains(system.NodeServices, action.Unit) {
		if stopped, err := e.system.StopUnwanted(ctx, action.Unit); stopped || err != nil {
			return stopped, err
		}
	}
	err = e.system.Do(ctx, action)
	if errors.Is(err, system.ErrNoUnit) && (u.Failure != "" || slices.Contains(u.Optional, action.Unit)) {
		return true, nil
	}
	return false, err
}

// disables reports whether the update or, after a failure, its rollback removes a link that enabled the unit.
func disables(u store.Update, unit string) bool {
	return slices.ContainsFunc(u.Writes, func(write store.Write) bool {
		from, to := write.Before, write.After
		if u.Failure != "" {
			from, to = to, from
		}
		return from.Kind == disk.Link && to.Kind == disk.Absent && path.Base(write.Path) == unit && path.Dir(path.Dir(write.Path)) == rendered.UnitDir
	})
}

func (e *Engine) argumentChange(u store.Update) (system.KernelArguments, error) {
	from, errFrom := e.Current()
	to, errTo := e.config(u.Target)
	if err := errors.Join(errFrom, errTo); err != nil {
		return system.KernelArguments{}, err
	}
	if u.Failure != "" {
		from, to = to, from
	}
	return system.KernelArguments{Host: e.state.HostKernelArguments, Old: kernelArguments(from), New: kernelArguments(to)}, nil
}

func (e *Engine) clearKubeletState(ctx context.Context) error {
	if err := e.system.Do(ctx, clearKubeletState); err != nil {
		return fmt.Errorf("stop the kubelet: %w", err)
	}
	return e.deleteKubeletState()
}

func (e *Engine) deleteKubeletState() error {
	dir, err := disk.Resolve(e.host(nil).KubeletRootDir(), e.store.Disk.Stat)
	if err != nil {
		return err
	}
	return errors.Join(
		e.store.Disk.Write(path.Join(dir, "cpu_manager_state"), disk.Entry{}),
		e.store.Disk.Write(path.Join(dir, "memory_manager_state"), disk.Entry{}))
}

// reboot is done once the boot is another than the one in which it was first reached.
func (e *Engine) reboot(ctx context.Context, u *store.Update) error {
	boot, _, err := e.system.Boot()
	if err != nil || u.RebootFrom != "" && u.RebootFrom != boot {
		return err
	}
	u.RebootFrom = boot
	if err := e.saveUpdate(*u); err != nil {
		return err
	}
	if e.BeforeReboot != nil {
		e.BeforeReboot(ctx)
	}
	return e.system.Reboot(ctx)
}

// verify judges whether the config is in effect.
func (e *Engine) verify(ctx context.Context, u store.Update) error {
	if slices.Contains(u.Steps, setKernelArguments) {
		change, errChange := e.argumentChange(u)
		_, booted, errBoot := e.system.Boot()
		if err := errors.Join(errChange, errBoot); err != nil {
			return err
		}
		if !formats.HasKernelArguments(booted, change.New) {
			return errors.New("the kernel did not boot with the config's arguments; check that this host boots from the GRUB config that its tools write")
		}
	}
	if len(u.Verify) == 0 {
		return nil
	}
	services := make([]system.Service, len(u.Verify))
	for i, unit := range u.Verify {
		if services[i].Unit = unit; unit == actions.Kubelet {
			services[i].Healthz = e.host(nil).KubeletHealthz()
		}
	}
	if err := e.system.AwaitHealthy(ctx, services); err != nil {
		return err
	}
	if u.Failure != "" || !slices.Contains(u.Steps, restart(actions.Kubelet)) && !slices.Contains(u.Steps, reboot) {
		return nil
	}
	return e.host(e.pathsAfter(u)).CheckKubelet(e.system.CommandLine(ctx, actions.Kubelet))
}
