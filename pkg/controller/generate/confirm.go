package generate

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// The methods in this file ask the API server, and not the view. Each returns pass.ErrStale
// if the view is behind, since an event then brings another pass.

func (w *apiWriter) ConfirmNextRank(plan *generate.Plan) error {
	return pass.Each([]string{plan.Kind.APIKind, mcv1.KindMachineConfig}, func(kind string) error {
		next := 0
		_, err := w.view.EachLive(w.ctx, kind, func(object metav1.Object) {
			if kind == mcv1.KindMachineConfig {
				next = max(next, plan.Kind.RankAboveName(object.GetName()))
			} else {
				next = max(next, plan.Kind.RankAbove(object))
			}
		})
		if next > plan.NextRank {
			return pass.ErrStale
		}
		return err
	})
}

func (w *apiWriter) ConfirmPools() error { return w.confirmPools() }

func (w *apiWriter) ConfirmUnchanged(config mcv1.Config) error {
	return w.view.ConfirmUnchanged(w.ctx, config)
}

func (w *apiWriter) ConfirmOwnerGone(kind *generate.Kind, leftover *generate.Object) error {
	err := w.live.Get(w.ctx, client.ObjectKey{Name: leftover.Owner}, kind.Descriptor.APIs[0].New())
	if err == nil {
		return pass.ErrStale
	}
	if !apierrors.IsNotFound(err) {
		return fmt.Errorf("get %s: %w", leftover.Owner, err)
	}
	return nil
}

func (w *apiWriter) ConfirmDropped(set finding.Object) error {
	current := generate.MirrorKinds[set.Kind]()
	err := w.live.Get(w.ctx, client.ObjectKey{Name: set.Name}, current)
	if err == nil && current.GetDeletionTimestamp() == nil {
		return pass.ErrStale
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("get %s: %w", set, err)
	}
	err = w.view.ConfirmInstalled(w.ctx, set.Kind)
	if errors.Is(err, view.ErrRemoved) {
		return pass.ErrStale
	}
	return err
}
