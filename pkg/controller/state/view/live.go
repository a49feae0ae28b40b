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

// Most writes are guarded by the resource version of the object written. A write that rests on
// other objects is first confirmed with the API server, because each kind's watch is late by
// its own amount.

// KindNode is the one kind for EachLive that is not among evaluate.ObjectKinds.
const KindNode = "Node"

func apiVersionOf(kind string) string {
	if kind == KindNode {
		return corev1.SchemeGroupVersion.String()
	}
	return evaluate.ObjectKinds()[kind].APIVersion
}

// EachLive visits the metadata of a kind's objects, as the API server has them at the
// resource version returned.
func (v *View) EachLive(ctx context.Context, kind string, visit func(metav1.Object)) (version string, err error) {
	empty := &metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersionOf(kind), Kind: kind + "List"},
	}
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
	pools, err := unseen(ctx, v, mcv1.KindMachineConfigPool, snapshot.Objects.Pools, sameLabels)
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
	return unseen(ctx, v, kind, snapshot.Objects.Configs, sameSpecAndSuffix)
}

// ConfirmUnchanged fails unless the API server has an object at the same resource version.
func (v *View) ConfirmUnchanged(ctx context.Context, object client.Object) error {
	return v.confirm(ctx, object, sameVersion)
}

// ConfirmSpec fails unless the API server has an object with the same spec and annotations.
// The status may differ.
func (v *View) ConfirmSpec(ctx context.Context, object client.Object) error {
	return v.confirm(ctx, object, sameSpecAndAnnotations)
}

// comparison reports whether a cached object and the API server's are alike in what matters.
type comparison func(cached, live metav1.Object) bool

func sameVersion(cached, live metav1.Object) bool {
	return cached.GetResourceVersion() == live.GetResourceVersion()
}

func sameLabels(cached, live metav1.Object) bool {
	return maps.Equal(cached.GetLabels(), live.GetLabels())
}

func sameSpecAndSuffix(cached, live metav1.Object) bool {
	return mcv1.SameSpec(cached, live) &&
		cached.GetAnnotations()[mcv1.SuffixAnnotation] == live.GetAnnotations()[mcv1.SuffixAnnotation]
}

func sameSpecAndAnnotations(cached, live metav1.Object) bool {
	return mcv1.SameSpec(cached, live) && maps.Equal(cached.GetAnnotations(), live.GetAnnotations())
}

// unseen returns the API server's objects of a kind that are not among the cached ones, or differ.
func unseen[T metav1.Object](
	ctx context.Context, v *View, kind string, cached []T, same comparison,
) ([]metav1.Object, error) {
	byUID := make(map[types.UID]metav1.Object, len(cached))
	for _, object := range cached {
		byUID[object.GetUID()] = object
	}
	var found []metav1.Object
	_, err := v.EachLive(ctx, kind, func(live metav1.Object) {
		if object, known := byUID[live.GetUID()]; !known || !same(object, live) {
			found = append(found, live)
		}
	})
	return found, err
}

// confirm fails with pass.ErrStale if the API server's object differs from a cached one.
func (v *View) confirm(ctx context.Context, cached client.Object, same comparison) error {
	id := evaluate.IDOf(cached)
	live := &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersionOf(id.Kind), Kind: id.Kind},
	}
	if err := v.live.Get(ctx, client.ObjectKeyFromObject(cached), live); err != nil {
		return fmt.Errorf("get %s: %w", id, err)
	}
	trim(live) // as the cached object was
	if !same(cached, live) {
		return pass.ErrStale
	}
	return nil
}
