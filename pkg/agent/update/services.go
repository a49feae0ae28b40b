package update

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

func (e *Engine) daemonReload(ctx context.Context, _ *store.Update) error {
	return failureOf(actions.DaemonReload, e.system.Do(ctx, actions.DaemonReload))
}

// restartUnit stops, instead, a unit that has just been disabled and that nothing else wants.
func (e *Engine) restartUnit(ctx context.Context, u *store.Update) error {
	action := nextStep(u).Action
	if disables(*u, action.Unit) && !e.isNodeUnit(action.Unit) {
		stopped, err := e.system.StopUnwanted(ctx, action.Unit)
		if err != nil {
			return failureOf(action, err)
		}
		if stopped {
			stopVerifying(u, action.Unit)
			return nil
		}
	}
	return e.actOnUnit(ctx, u)
}

// actOnUnit restarts or reloads a unit. Any unit may be missing in a rollback, since the
// update may have brought the unit.
func (e *Engine) actOnUnit(ctx context.Context, u *store.Update) error {
	action := nextStep(u).Action
	err := e.system.Do(ctx, action)
	mayBeMissing := u.Direction() == store.Backward || slices.Contains(u.Optional, action.Unit)
	if errors.Is(err, system.ErrNoUnit) && mayBeMissing {
		stopVerifying(u, action.Unit)
		return nil
	}
	return failureOf(action, err)
}

func failureOf(action actions.Action, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

// stopVerifying is for a unit that has rightly ended.
func stopVerifying(u *store.Update, ended string) {
	u.Verify = slices.DeleteFunc(slices.Clone(u.Verify), func(unit string) bool { return unit == ended })
}

// disables reports whether an update, in its present direction, removes a link that enabled a unit.
func disables(u store.Update, unit string) bool {
	return slices.ContainsFunc(u.Writes, func(write store.Write) bool {
		if u.Direction() == store.Backward {
			write = reversed(write)
		}
		removesLink := write.Before.Kind == disk.Link && write.After.Kind == disk.Absent
		return removesLink && path.Base(write.Path) == unit && path.Dir(path.Dir(write.Path)) == rendered.UnitDir
	})
}

func (e *Engine) isNodeUnit(unit string) bool { return slices.Contains(e.profile.NodeUnits(), unit) }

// clearKubeletState adds the kubelet's unit itself. The stored step has none, because the
// first release recognises the step only without a unit.
func (e *Engine) clearKubeletState(ctx context.Context, _ *store.Update) error {
	stop := actions.Action{Type: actions.ActionClearKubeletState, Unit: e.profile.Kubelet.Unit}
	if err := e.system.Do(ctx, stop); err != nil {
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
