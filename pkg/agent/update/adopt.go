package update

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Adopt begins an update that takes over what Ignition wrote at first boot, on a
// host that has no config yet. It adds missing wiring, and restarts a service only
// if the service started too early to see the wiring.
func (e *Engine) Adopt(ctx context.Context) error {
	if e.state.Current != "" || e.state.Update != nil {
		return nil
	}
	name, err := disk.Resolve(rendered.FirstBootFile, e.store.Disk.Stat)
	if err != nil {
		return err
	}
	file, err := e.store.Disk.Read(name)
	if err != nil || file.Kind == disk.Absent {
		return err
	}
	first, err := store.Parse(file.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", rendered.FirstBootFile, err)
	}
	if len(e.state.Paths) == 0 {
		if err := e.claim(ctx, first); err != nil {
			return err
		}
	}
	layout, err := e.host(e.state.Paths).Build(ctx, first.Config)
	if err != nil {
		return err
	}
	p := newPrepared("", first)
	rewiring, err := e.planWrites(p, layout, nil)
	if err != nil {
		return err
	}
	rewiring = slices.DeleteFunc(rewiring, func(action actions.Action) bool {
		return action.Unit != "" && !e.system.StartedBeforeAgent(ctx, e.profile.Unit(action.Unit))
	})
	if err := e.planSteps(ctx, &p.update, rewiring); err != nil {
		return err
	}
	return e.Begin(ctx, p)
}

// claim records Ignition's paths as Laminate's. The record is saved by itself, so that the
// paths are never taken for the host's originals even if the rest cannot be done.
func (e *Engine) claim(ctx context.Context, first *store.Rendered) error {
	found, err := e.host(nil).Provisioned(first.Config)
	if err != nil {
		return err
	}
	next := e.state
	if next.HostKernelArguments, err = e.system.NextKernelArguments(ctx); err != nil {
		return err
	}
	next.HostKernelArguments = slices.DeleteFunc(next.HostKernelArguments, func(argument string) bool {
		return slices.Contains(kernelArguments(first), argument)
	})
	p := newPrepared("", first)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		want := found[name]
		p.add(store.Write{Path: name, Record: &want.Managed}, want)
	}
	next.Paths = e.pathsAfter(p.update)
	if err := e.store.PutBlobs(p.blobs); err != nil {
		return err
	}
	return e.save(next)
}
