package view

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// Most writes are guarded by the resourceVersion of the object written. Those that rest on
// other objects ask the API server, because each kind's watch is late by its own amount.

// KindNode is the one kind for EachLive that is not among evaluate.Kinds.
const KindNode = "Node"

// EachLive visits the metadata of a kind's objects, as the API server has them at the version returned.
func (v *View) EachLive(ctx context.Context, kind string, visit func(metav1.Object)) (version string, err error) {
	apiVersion := evaluate.ObjectKinds()[kind].APIVersion
	if kind == KindNode {
		apiVersion = corev1.SchemeGroupVersion.String()
	}
	empty := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind + "List"}}
	err = pass.EachPage(ctx, v.live, empty, func(page *metav1.PartialObjectMetadataList) {
		version = page.ResourceVersion
		for i := range page.Items {
			visit(&page.Items[i])
		}
	})
	if err != nil {
		return "", fmt.Errorf("list %s: %w", kind, err)
	}
	return version, nil
}

// ConfirmPools fails if a pool exists, or has labels, that the snapshot does not know of.
func (v *View) ConfirmPools(ctx context.Context, snapshot *evaluate.Snapshot) error {
	pools, err := unseen(ctx, v, mcv1.KindMachineConfigPool, snapshot.Objects.Pools, func(known, live metav1.Object) bool {
		return maps.Equal(known.GetLabels(), live.GetLabels())
	})
	if len(pools) > 0 {
		return fmt.Errorf("%w: pool %s", pass.ErrStale, pools[0].GetName())
	}
	return err
}

// UnseenConfigs returns the metadata of a kind's CRs whose spec or suffix the snapshot does not know.
func (v *View) UnseenConfigs(ctx context.Context, snapshot *evaluate.Snapshot, kind string) ([]metav1.Object, error) {
	if slices.Contains(snapshot.Objects.Missing, kind) {
		return nil, nil
	}
	return unseen(ctx, v, kind, snapshot.Objects.Configs, func(known, live metav1.Object) bool {
		return mcv1.SameSpec(known, live) && known.GetAnnotations()[mcv1.SuffixAnnotation] == live.GetAnnotations()[mcv1.SuffixAnnotation]
	})
}

func unseen[T metav1.Object](ctx context.Context, v *View, kind string, objects []T, same func(known, live metav1.Object) bool) (found []metav1.Object, err error) {
	known := make(map[types.UID]metav1.Object, len(objects))
	for _, object := range objects {
		known[object.GetUID()] = object
	}
	_, err = v.EachLive(ctx, kind, func(live metav1.Object) {
		if known[live.GetUID()] == nil || !same(known[live.GetUID()], live) {
			found = append(found, live)
		}
	})
	return found, err
}

// ConfirmUnchanged fails unless the API server has the very version of an object.
func (v *View) ConfirmUnchanged(ctx context.Context, object client.Object) error {
	return v.confirm(ctx, object, func(live metav1.Object) bool { return live.GetResourceVersion() == object.GetResourceVersion() })
}

// ConfirmSpec is ConfirmUnchanged for an object's spec and annotations, while its status may move.
func (v *View) ConfirmSpec(ctx context.Context, object client.Object) error {
	return v.confirm(ctx, object, func(live metav1.Object) bool {
		return mcv1.SameSpec(object, live) && maps.Equal(object.GetAnnotations(), live.GetAnnotations())
	})
}

func (v *View) confirm(ctx context.Context, object client.Object, holds func(live metav1.Object) bool) error {
	id := evaluate.IDOf(object)
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: evaluate.ObjectKinds()[id.Kind].APIVersion, Kind: id.Kind}}
	if err := v.live.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return fmt.Errorf("get %s: %w", id, err)
	}
	if trim(live); !holds(live) {
		return pass.ErrStale
	}
	return nil
}
