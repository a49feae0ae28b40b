package update

import (
	"context"

	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Begin saves a prepared update, after which Run must see the update through. If Begin
// fails, the host is as it was.
func (e *Engine) Begin(ctx context.Context, p *Prepared) error {
	next, u := e.state, p.update
	next.Update = &u
	var err error
	if u.Boot, _, err = e.system.Boot(); err != nil {
		return err
	}
	if hasStep(u.Steps, actions.ActionSetKernelArguments) {
		if next.HostKernelArguments, err = e.hostKernelArguments(ctx); err != nil {
			return err
		}
	}
	if err := e.store.PutConfig(p.target); err != nil {
		return err
	}
	e.configs[p.target.Name] = p.target
	if err := e.store.PutBlobs(p.blobs); err != nil {
		return err
	}
	// A rollback needs room for the old contents, and for two copies of the state.
	const base, perManagedPath, perWrite = 64 << 10, 1 << 10, 8 << 10
	size := base + len(next.Paths)*perManagedPath
	for _, write := range u.Writes {
		size += len(write.Before.Data) + perWrite
	}
	if err := e.store.Reserve(size); err != nil {
		return err
	}
	return e.save(next)
}

// hostKernelArguments can ask the boot loader only while Laminate has set no arguments.
func (e *Engine) hostKernelArguments(ctx context.Context) ([]string, error) {
	current, err := e.Current()
	if err != nil {
		return nil, err
	}
	if len(current.Config.KernelArguments) > 0 {
		return e.state.HostKernelArguments, nil
	}
	return e.system.NextKernelArguments(ctx)
}
