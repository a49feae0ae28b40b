package update

import (
	"context"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Begin saves a prepared update, after which Run must see it through. If it
// fails, the host is as it was.
func (e *Engine) Begin(ctx context.Context, p *Prepared) error {
	next, u := e.state, p.update
	next.Update = &u
	var err error
	if u.Boot, _, err = e.system.Boot(); err != nil {
		return err
	}
	if current := e.configs[next.Current]; slices.Contains(u.Steps, setKernelArguments) && len(current.Config.KernelArguments) == 0 {
		if next.HostKernelArguments, err = e.system.NextKernelArguments(ctx); err != nil {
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
	const perPath = 8 << 10
	size := 64<<10 + len(next.Paths)<<10
	for _, write := range u.Writes {
		size += len(write.Before.Data) + perPath
	}
	if err := e.store.Reserve(size); err != nil {
		return err
	}
	return e.save(next)
}

func kernelArguments(stored *store.Rendered) []string {
	return rendered.SplitKernelArguments(stored.Config.KernelArguments...)
}
