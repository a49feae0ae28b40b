package render

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// confirmations are what a pass asks the API server, at most once, before it drops a layer.
type confirmations struct {
	api, pools func() error
	// unseen has, for each API kind of config CR, the CRs that the snapshot does not know as they are.
	unseen map[string]func() ([]metav1.Object, error)
}

func (c *controller) newConfirmations(ctx context.Context, snapshot *evaluate.Snapshot) *confirmations {
	confirm := &confirmations{
		api:    sync.OnceValue(func() error { return c.confirmAPI(ctx) }),
		pools:  sync.OnceValue(func() error { return c.view.ConfirmPools(ctx, snapshot) }),
		unseen: map[string]func() ([]metav1.Object, error){},
	}
	for _, kind := range generate.AllKinds {
		for _, api := range kind.Descriptor.APIs {
			name := api.Name()
			confirm.unseen[name] = sync.OnceValues(func() ([]metav1.Object, error) {
				return c.view.UnseenConfigs(ctx, snapshot, name)
			})
		}
	}
	return confirm
}

// droppedLayers fails if a target would lose a layer for a wrong reason. Either the layer's
// CRD is going, or someone deleted a generated object that a CR wants, and the view has not
// yet shown that CR.
func (c *confirmations) droppedLayers(current, next mcv1.Configuration) error {
	dropped := droppedPart(current, next)
	if dropped.Name == "" && len(dropped.Source) == 0 { // no layer goes
		return nil
	}
	var checks []func() error
	for _, kind := range generate.AllKinds {
		if !dropped.MayHaveLayer(kind.Generates) {
			continue
		}
		checks = append(checks, c.pools)
		for _, api := range kind.Descriptor.APIs {
			checks = append(checks, func() error { return c.unwanted(dropped, kind, api.Name()) })
		}
	}
	checks = append(checks, c.api)
	return pass.Each(checks, func(check func() error) error { return check() })
}

// droppedPart returns the layers of current that next lacks. A pin, or a target of very many
// layers, lists none. Such a target is returned whole if it changes, since any layer may go.
func droppedPart(current, next mcv1.Configuration) mcv1.Configuration {
	if len(current.Source) == 0 && current.Name != next.Name {
		return current
	}
	return mcv1.Configuration{Source: sets.New(current.Source...).Delete(next.Source...).UnsortedList()}
}

// unwanted fails if a CR that the snapshot does not know may want one of the dropped layers.
func (c *confirmations) unwanted(dropped mcv1.Configuration, kind *generate.Kind, apiKind string) error {
	configs, err := c.unseen[apiKind]()
	for _, config := range configs {
		if dropped.MayHaveLayer(func(layer string) bool { return kind.MayWant(config, layer) }) {
			return pass.ErrStale
		}
	}
	return err
}

// confirmAPI fails while a required CRD is being removed. The generator sees to the optional CRDs.
func (c *controller) confirmAPI(ctx context.Context) error {
	return pass.Each(view.Required(), func(kind string) error { return c.view.ConfirmInstalled(ctx, kind) })
}

func (c *controller) holdOnRemoval(ctx context.Context, pool *mcv1.MachineConfigPool, cause error) error {
	if !errors.Is(cause, view.ErrRemoved) {
		return nil
	}
	return pass.HoldForLostObjects(ctx, c.client, pool)
}
