package render

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/view"
	"github.com/laminate-project/laminate/pkg/generate"
)

// confirmations are what a pass asks the API server, at most once, before it drops a layer.
type confirmations struct{ api, wanted func() error }

// drops fails if next lacks a layer of the current target, or might, for a wrong reason: its
// CRD is going, or it is a generated object that a CR wants, unknown to the cache.
func (c *confirmations) drops(current, next mcv1.Configuration) error {
	dropped := sets.New(current.Source...).Delete(next.Source...).UnsortedList()
	unknown := len(current.Source) == 0 && current.Name != "" && current.Name != next.Name
	switch {
	case unknown || slices.ContainsFunc(dropped, func(layer corev1.ObjectReference) bool { return generate.IsGeneratedName(layer.Name) }):
		return pass.Each([]func() error{c.api, c.wanted}, func(confirm func() error) error { return confirm() })
	case len(dropped) > 0:
		return c.api()
	}
	return nil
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
