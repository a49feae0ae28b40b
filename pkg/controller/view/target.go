package view

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/evaluate"
	"github.com/laminate-project/laminate/pkg/hostconfig"
)

// Target returns the target of a pool.
func (v *View) Target(ctx context.Context, pool *evaluate.Pool) (evaluate.Target, error) {
	return pool.Target(func(pin string) error {
		if pool.StoredConfig(pin) == nil {
			return apierrors.NewNotFound(schema.GroupResource{Group: mcv1.Group, Resource: "machineconfigs"}, pin)
		}
		_, err := v.Rendered(ctx, pin)
		return err
	})
}

// Rendered returns a rendered config. Its name covers its contents, so the answer
// may come from memory even if the object is gone.
func (v *View) Rendered(ctx context.Context, name string) (*hostconfig.Config, error) {
	if config, ok := v.rendered.Get(name); ok {
		return config.(*hostconfig.Config), nil
	}
	config, err := v.Fetch(ctx, name)
	if err == nil {
		v.rendered.Add(name, config)
	}
	return config, err
}

// Fetch reads a rendered config from the API server and checks it against its name.
func (v *View) Fetch(ctx context.Context, name string) (*hostconfig.Config, error) {
	var object mcv1.MachineConfig
	if err := v.live.Get(ctx, client.ObjectKey{Name: name}, &object); err != nil {
		return nil, fmt.Errorf("get %s: %w", name, err)
	}
	config, err := hostconfig.Open(&object)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", evaluate.ErrForged, err)
	}
	return config, nil
}
