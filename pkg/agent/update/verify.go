package update

import (
	"context"
	"errors"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// verifyUpdate judges whether the new config is in effect.
func (e *Engine) verifyUpdate(ctx context.Context, u *store.Update) error {
	if step, found := findStep(u.Steps, actions.ActionSetKernelArguments); found {
		_, after, err := e.kernelArgumentChange(*u, step)
		if err != nil {
			return err
		}
		if err := e.checkBootedWith(after); err != nil {
			return err
		}
	}
	if len(u.Verify) == 0 {
		return nil
	}
	if err := e.awaitHealthy(ctx, u.Verify); err != nil {
		return err
	}
	return e.checkKubeletHasSettings(ctx, *u)
}

// verifyRollback judges whether the host is as well as it was before the update.
func (e *Engine) verifyRollback(ctx context.Context, u *store.Update) error {
	if step, found := findStep(u.Steps, actions.ActionSetKernelArguments); found {
		before, _, err := e.kernelArgumentChange(*u, step)
		if err != nil {
			return err
		}
		if err := e.checkBootedWith(before); err != nil {
			return err
		}
	}
	if len(u.Verify) == 0 {
		return nil
	}
	return e.awaitHealthy(ctx, u.Verify)
}

func (e *Engine) checkBootedWith(arguments []string) error {
	_, booted, err := e.system.Boot()
	if err != nil {
		return err
	}
	if !formats.HasKernelArguments(booted, arguments) {
		return errors.New("the kernel did not boot with the config's arguments; " +
			"check that this host boots from the GRUB config that its tools write")
	}
	return nil
}

func (e *Engine) awaitHealthy(ctx context.Context, units []string) error {
	var services []system.Service
	for _, unit := range units {
		service := system.Service{Unit: unit, StaysUp: e.isNodeUnit(unit)}
		// One unit may run both.
		if unit == e.profile.Kubelet.Unit {
			service.Healthz = e.host(nil).KubeletHealthz()
		}
		if unit == e.profile.Containerd.Unit {
			service.ListPlugins = e.profile.Containerd.ListPlugins
		}
		services = append(services, service)
	}
	return e.system.AwaitHealthy(ctx, services)
}

// checkKubeletHasSettings looks at the flags of a kubelet that the update has started.
func (e *Engine) checkKubeletHasSettings(ctx context.Context, u store.Update) error {
	kubelet := e.profile.Kubelet
	startedAnew := slices.ContainsFunc(u.Steps, func(step store.Step) bool {
		return step.Type == mcv1.ActionReboot || step.Equal(actions.RestartOf(kubelet.Unit))
	})
	if !startedAnew || !kubelet.IsMainProcess {
		return nil
	}
	return e.host(e.pathsAfter(u)).CheckKubelet(e.system.CommandLine(ctx, kubelet.Unit))
}
