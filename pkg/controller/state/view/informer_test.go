package view

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// An informer whose continue token expires asks for all at once, and takes what it gets for all.
func TestAnExpiredPageLosesNoObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const nodes = 2*objectPage + 1
		expired := false
		informer := NewInformer(&toolscache.ListWatch{
			ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
				if options.Continue != "" && !expired {
					expired = true
					return nil, apierrors.NewResourceExpired("compacted")
				}
				page := &corev1.NodeList{}
				next, _ := strconv.Atoi(options.Continue)
				for ; next < nodes && (options.Limit == 0 || len(page.Items) < int(options.Limit)); next++ {
					page.Items = append(page.Items, corev1.Node{
						ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(next)}, Status: corev1.NodeStatus{Images: make([]corev1.ContainerImage, 1)},
					})
				}
				if next < nodes {
					page.Continue = fmt.Sprint(next)
				}
				return page, nil
			},
			WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
				if options.SendInitialEvents != nil {
					return nil, apierrors.NewBadRequest("this server streams no list")
				}
				return watch.NewFake(), nil
			},
		}, &corev1.Node{}, 0, nil)
		go informer.RunWithContext(t.Context())
		<-informer.HasSyncedChecker().Done()

		listed := informer.GetStore().List()
		if !expired || len(listed) != nodes || listed[0].(*corev1.Node).Status.Images != nil {
			t.Errorf("after an expiry (%v) it holds %d nodes such as %v; want %d, trimmed", expired, len(listed), listed[0], nodes)
		}
	})
}
