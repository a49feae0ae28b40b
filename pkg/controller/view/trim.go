package view

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Trim drops from an object, as it enters the cache, what no controller reads: the second
// copy that kubectl keeps, the spec of a rendered config, and most of a node. Cached objects
// are therefore patched, never updated whole, generated MachineConfigs aside.
func Trim(item any) (any, error) {
	if object, ok := item.(client.Object); ok {
		object.SetManagedFields(nil)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	switch object := item.(type) {
	case *corev1.Node:
		*object = *rollout.TrimNode(object)
	case *mcv1.MachineConfig:
		if _, isRendered := mcv1.RenderedPool(object.Name); isRendered {
			object.Spec = mcv1.MachineConfigSpec{}
		}
	}
	return item, nil
}

// objectPage is small, since a rendered config may take a megabyte.
const objectPage = 100

// NewInformer is the cache's constructor of informers. Where the API server cannot
// stream a list, an informer decodes all of it before its transform sees any, and
// that would be the controller's peak of memory. So lists are trimmed page by page.
func NewInformer(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	whole := toolscache.ToListerWatcherWithContext(source)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := whole.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := Trim(item)
			return err
		})
	})
	pages.PageSize, pages.FullListIfExpired = objectPage, false
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: whole.WatchWithContext,
		// The informer's options are left out: a list at a resource version ignores the limit.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		},
	}, object, resync, indexers)
}
