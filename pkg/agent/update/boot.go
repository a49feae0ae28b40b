package update

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// saveKernelArguments returns the arguments that Laminate has set so far.
func (e *Engine) saveKernelArguments(context.Context, store.Step) (any, error) {
	return e.kernelArgumentsOf(e.state.Current)
}

func (e *Engine) setKernelArguments(ctx context.Context, u *store.Update) error {
	before, after, err := e.kernelArgumentChange(*u, nextStep(u))
	if err != nil {
		return err
	}
	change := system.KernelArguments{Host: e.state.HostKernelArguments, Old: before, New: after}
	return e.system.SetKernelArguments(ctx, change)
}

func (e *Engine) restoreKernelArguments(ctx context.Context, u *store.Update) error {
	before, after, err := e.kernelArgumentChange(*u, nextStep(u))
	if err != nil {
		return err
	}
	change := system.KernelArguments{Host: e.state.HostKernelArguments, Old: after, New: before}
	return e.system.SetKernelArguments(ctx, change)
}

// kernelArgumentChange returns Laminate's arguments before and after an update. The first
// release stored neither list in the step, so a missing list comes from its config.
func (e *Engine) kernelArgumentChange(u store.Update, step store.Step) (before, after []string, err error) {
	var errBefore, errAfter error
	if step.Saved != nil {
		errBefore = json.Unmarshal(step.Saved, &before)
	} else {
		before, errBefore = e.kernelArgumentsOf(e.state.Current)
	}
	if step.Args != nil {
		after = step.Args
	} else {
		after, errAfter = e.kernelArgumentsOf(u.Target)
	}
	return before, after, errors.Join(errBefore, errAfter)
}

func (e *Engine) kernelArgumentsOf(config string) ([]string, error) {
	stored, err := e.config(config)
	if err != nil {
		return nil, err
	}
	return kernelArguments(stored), nil
}

func kernelArguments(stored *store.Rendered) []string {
	return rendered.SplitKernelArguments(stored.Config.KernelArguments...)
}

// reboot is done once the host is in another boot than the one in which the step was first reached.
func (e *Engine) reboot(ctx context.Context, u *store.Update) error {
	boot, _, err := e.system.Boot()
	if err != nil {
		return err
	}
	if u.RebootFrom != "" && u.RebootFrom != boot {
		return nil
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
