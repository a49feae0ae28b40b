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

// nodePage answers one request for a list of so many untrimmed nodes.
func nodePage(nodes int, options metav1.ListOptions) *corev1.NodeList {
	page := &corev1.NodeList{}
	start, _ := strconv.Atoi(options.Continue)
	end := nodes
	if options.Limit > 0 {
		end = min(nodes, start+int(options.Limit))
	}
	for i := start; i < end; i++ {
		page.Items = append(page.Items, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)},
			Status:     corev1.NodeStatus{Images: make([]corev1.ContainerImage, 1)},
		})
	}
	if end < nodes {
		page.Continue = fmt.Sprint(end)
	}
	return page
}

func TestAPageIsTrimmedBeforeTheNextIsFetched(t *testing.T) {
	var pages []*corev1.NodeList
	source := trimmedByPage(&toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			for i, page := range pages {
				if page.Items[0].Status.Images != nil {
					t.Errorf("page %d is untrimmed when page %d is fetched", i, len(pages))
				}
			}
			page := nodePage(2*objectPage+1, options)
			pages = append(pages, page)
			return page, nil
		},
	})
	informersOptions := metav1.ListOptions{ResourceVersion: "0"}
	_, err := toolscache.ToListerWatcherWithContext(source).ListWithContext(t.Context(), informersOptions)
	if err != nil || len(pages) != 3 {
		t.Errorf("the list came in %d pages with error %v, want 3 pages", len(pages), err)
	}
}

// An informer whose continue token expires asks for the whole list at once, and takes the
// answer for the whole list even if it is only a page.
func TestAnExpiredPageLosesNoObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const nodes = 2*objectPage + 1
		expired := false
		informer := new(Stores).NewInformer(&toolscache.ListWatch{
			ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
				if options.Continue != "" && !expired {
					expired = true
					return nil, apierrors.NewResourceExpired("compacted")
				}
				return nodePage(nodes, options), nil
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
			t.Errorf("after an expiry (%v) the store holds %d nodes such as %v; want %d, trimmed",
				expired, len(listed), listed[0], nodes)
		}
	})
}
