package view

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Target returns the target of a pool.
func (v *View) Target(ctx context.Context, pool *evaluate.Pool) (evaluate.Target, error) {
	return pool.Target(func(pin string) error {
		stored := pool.StoredConfig(pin)
		if stored == nil {
			return rendered.NotFound(pin)
		}
		return v.Verify(ctx, stored)
	})
}

// Verify checks a stored rendered config against its name. A rendered config cannot
// change, so one that has passed the check is not fetched again.
func (v *View) Verify(ctx context.Context, stored *mcv1.MachineConfig) error {
	if _, known := v.verified.Get(stored.UID); known {
		return nil
	}
	_, err := v.Fetch(ctx, stored.Name)
	return err
}

// MarkVerified spares Verify the check of a rendered config that this process has created.
func (v *View) MarkVerified(stored *mcv1.MachineConfig) { v.verified.Add(stored.UID, nil) }

// Fetch reads a rendered config from the API server and checks it against its name.
func (v *View) Fetch(ctx context.Context, name string) (*rendered.Config, error) {
	var object mcv1.MachineConfig
	if err := v.live.Get(ctx, client.ObjectKey{Name: name}, &object); err != nil {
		return nil, fmt.Errorf("get %s: %w", name, err)
	}
	config, err := rendered.Open(&object)
	if err != nil {
		return nil, err
	}
	v.MarkVerified(&object)
	return config, nil
}
