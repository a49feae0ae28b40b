package installer

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/renameio/v2"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/templates"
)

// Install makes the host run a release, or else the one that it ran before. It restarts
// no other service. An update in progress goes on, from the state that the agent has saved.
func (h Host) Install(ctx context.Context, next Release) error {
	present, errPresent := h.load(active)
	fallback, errFallback := h.load(previous)
	if err := errors.Join(errPresent, errFallback); err != nil {
		return err
	}
	if err := h.enable(); err != nil {
		return err
	}
	// A fallback that is already there is from a trial that was cut short. It is still the last good agent.
	trialWasCut := len(fallback.Program) > 0
	if !trialWasCut && present.equal(next) && h.System.Running(ctx, templates.AgentUnitName) {
		klog.InfoS("The agent is up to date")
		return nil
	}
	isInstalled := len(present.Program) > 0 && len(present.Unit) > 0
	if !trialWasCut && isInstalled && !present.equal(next) {
		fallback = present
		if err := h.store(ctx, previous, fallback); err != nil {
			return err
		}
	}
	failure := h.try(ctx, next)
	switch {
	case failure == nil:
		klog.InfoS("Installed the agent")
		return h.delete(previous.program, previous.unit)
	case len(fallback.Program) == 0:
		return fmt.Errorf("the agent did not start: %w", failure)
	}
	// A pod that is being stopped must not leave an unproven agent behind either.
	if err := h.start(context.WithoutCancel(ctx), fallback); err != nil {
		return fmt.Errorf("the new agent did not start: %w; nor did the previous one: %w", failure, err)
	}
	failure = fmt.Errorf("the new agent did not start, so the previous one runs again: %w", failure)
	return errors.Join(failure, h.delete(previous.program, previous.unit))
}

func (h Host) enable() error {
	if link, err := h.read(enableLink); err != nil || link.Kind == disk.Link {
		return err
	}
	return h.create(enableLink, func(outside string) error { return renameio.Symlink(active.unit, outside) })
}

func (h Host) try(ctx context.Context, r Release) error {
	if err := h.start(ctx, r); err != nil {
		return err
	}
	return h.System.AwaitHealthy(ctx, []system.Service{{Unit: templates.AgentUnitName}})
}

func (h Host) start(ctx context.Context, r Release) error {
	if err := h.store(ctx, active, r); err != nil {
		return err
	}
	if err := h.reloadUnits(ctx); err != nil {
		return err
	}
	return h.restart(ctx)
}
