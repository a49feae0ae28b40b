package view

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/evaluate"
)

// Most writes are guarded by the resourceVersion of the object written. Those that rest on
// other objects ask the API server, because each kind's watch is late by its own amount.

// KindNode is the one kind for EachLive that is not among evaluate.Kinds.
const KindNode = "Node"

// EachLive visits the metadata of a kind's objects, as the API server has them at the version returned.
func (v *View) EachLive(ctx context.Context, kind string, visit func(metav1.Object)) (version string, err error) {
	apiVersion := evaluate.Kinds()[kind].APIVersion
	if kind == KindNode {
		apiVersion = corev1.SchemeGroupVersion.String()
	}
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind+"List"))
		if err := v.live.List(ctx, page, client.Limit(metadataPage), client.Continue(next)); err != nil {
			return "", fmt.Errorf("list %s: %w", kind, err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return page.ResourceVersion, nil
		}
	}
}

const metadataPage = 500

// ConfirmPools fails if a pool exists, or has labels, that the world does not know of.
func (v *View) ConfirmPools(ctx context.Context, world *evaluate.World) error {
	return confirm(ctx, v, mcv1.KindMachineConfigPool, world.Objects.Pools, func(known, live metav1.Object) bool {
		return maps.Equal(known.GetLabels(), live.GetLabels())
	})
}

// ConfirmWanted fails unless the world knows all that decides which generated objects are
// wanted: each pool's labels, and each config CR's spec and suffix.
func (v *View) ConfirmWanted(ctx context.Context, world *evaluate.World) error {
	return pass.Each(kinds(), func(kind string) error {
		switch {
		case kind == mcv1.KindMachineConfigPool:
			return v.ConfirmPools(ctx, world)
		case kind == mcv1.KindMachineConfig || slices.Contains(world.Objects.Missing, kind):
			return nil
		}
		return confirm(ctx, v, kind, world.Objects.Configs, func(known, live metav1.Object) bool {
			return mcv1.SameSpec(known, live) && known.GetAnnotations()[mcv1.SuffixAnnotation] == live.GetAnnotations()[mcv1.SuffixAnnotation]
		})
	})
}

func confirm[T metav1.Object](ctx context.Context, v *View, kind string, objects []T, same func(known, live metav1.Object) bool) error {
	known := make(map[types.UID]metav1.Object, len(objects))
	for _, object := range objects {
		known[object.GetUID()] = object
	}
	stale := false
	_, err := v.EachLive(ctx, kind, func(live metav1.Object) {
		stale = stale || known[live.GetUID()] == nil || !same(known[live.GetUID()], live)
	})
	if stale {
		return fmt.Errorf("%w: %s", pass.ErrStale, kind)
	}
	return err
}

// ConfirmUnchanged fails unless the API server has the very version of an object.
func (v *View) ConfirmUnchanged(ctx context.Context, object client.Object) error {
	id := evaluate.IDOf(object)
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: evaluate.Kinds()[id.Kind].APIVersion, Kind: id.Kind}}
	if err := v.live.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return fmt.Errorf("get %s: %w", id, err)
	}
	if live.ResourceVersion != object.GetResourceVersion() {
		return pass.ErrStale
	}
	return nil
}
