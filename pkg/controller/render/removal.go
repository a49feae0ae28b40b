package render

import (
	"context"
	"errors"
	"slices"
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
	// unseen has, for each kind of config CR, those that the snapshot does not know as they are.
	unseen map[string]func() ([]metav1.Object, error)
}

func (c *controller) newConfirmations(ctx context.Context, snapshot *evaluate.Snapshot) *confirmations {
	confirm := &confirmations{
		api:    sync.OnceValue(func() error { return c.confirmAPI(ctx) }),
		pools:  sync.OnceValue(func() error { return c.view.ConfirmPools(ctx, snapshot) }),
		unseen: map[string]func() ([]metav1.Object, error){},
	}
	for kind := range generate.KindOfConfig() {
		confirm.unseen[kind] = sync.OnceValues(func() ([]metav1.Object, error) { return c.view.UnseenConfigs(ctx, snapshot, kind) })
	}
	return confirm
}

// drops fails if a target would lose a layer for a wrong reason: its CRD is going, or it
// is a generated object that someone deleted while a CR wants it, unknown to the cache.
func (c *confirmations) drops(current, next mcv1.Configuration) error {
	var dropped []string
	for layer := range sets.New(current.Source...).Delete(next.Source...) {
		dropped = append(dropped, layer.Name)
	}
	// A pin, or a target of very many layers, does not list them.
	unlisted := len(current.Source) == 0 && current.Name != "" && current.Name != next.Name
	if len(dropped) == 0 && !unlisted {
		return nil
	}
	var checks []func() error
	for name, kind := range generate.KindOfConfig() {
		if !unlisted && !slices.ContainsFunc(dropped, kind.Generates) {
			continue
		}
		checks = append(checks, c.pools, func() error {
			configs, err := c.unseen[name]()
			for _, config := range configs {
				if unlisted || slices.ContainsFunc(dropped, func(layer string) bool { return kind.MayWant(config, layer) }) {
					return pass.ErrStale
				}
			}
			return err
		})
	}
	return pass.Each(append(checks, c.api), func(check func() error) error { return check() })
}

// confirmAPI fails while a required CRD is being removed. The generator sees to the optional ones.
func (c *controller) confirmAPI(ctx context.Context) error {
	return pass.Each(view.Required(), func(kind string) error { return c.view.ConfirmInstalled(ctx, kind) })
}

func (c *controller) holdOnRemoval(ctx context.Context, pool *mcv1.MachineConfigPool, cause error) error {
	if !errors.Is(cause, view.ErrRemoved) {
		return nil
	}
	return pass.HoldForLostObjects(ctx, c.client, pool)
}
