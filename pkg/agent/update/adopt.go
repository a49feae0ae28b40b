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
// if that started too early to see it.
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
	p := &Prepared{target: first, update: store.Update{Target: first.Name}, blobs: map[string][]byte{}}
	rewired, err := e.planWrites(ctx, p, nil)
	if err != nil {
		return err
	}
	e.planSteps(ctx, &p.update, slices.DeleteFunc(actions.Order(rewired), func(action actions.Action) bool {
		// A simulated host stands for one that boots in the right order.
		return action.Unit != "" && (e.system.Facts().Simulated || !e.system.Running(ctx, action.Unit))
	}), false)
	return e.Begin(ctx, p)
}

// claim records Ignition's paths as Laminate's. It is saved by itself, so that they
// are never taken for the host's originals even if the rest cannot be done.
func (e *Engine) claim(ctx context.Context, rendered *store.Rendered) error {
	found, err := e.host(nil).Provisioned(rendered.Config)
	if err != nil {
		return err
	}
	next := e.state
	if next.HostKernelArguments, err = e.system.NextKernelArguments(ctx); err != nil {
		return err
	}
	next.HostKernelArguments = slices.DeleteFunc(next.HostKernelArguments, func(argument string) bool {
		return slices.Contains(kernelArguments(rendered), argument)
	})
	p := &Prepared{blobs: map[string][]byte{}}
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
