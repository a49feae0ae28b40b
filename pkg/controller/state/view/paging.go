package view

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// objectPage is small, since a rendered config may take a megabyte.
const objectPage = 100

// trimmedByPage returns a source that trims each page of a list before it asks for the next.
// Where the API server cannot stream a list, an informer decodes the whole list before its
// transform sees any object, and the untrimmed list would be the controller's peak of memory.
func trimmedByPage(source toolscache.ListerWatcher) toolscache.ListerWatcher {
	untrimmed := toolscache.ToListerWatcherWithContext(source)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := untrimmed.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			trim(item)
			return nil
		})
	})
	pages.PageSize = objectPage
	pages.FullListIfExpired = false // the informer tries again, and gets pages again

	return &toolscache.ListWatch{
		WatchFuncWithContext: untrimmed.WatchWithContext,
		// The informer's options are left out: a list at a resource version ignores the limit.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		},
	}
}
