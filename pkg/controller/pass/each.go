package pass

import (
	"context"
	"errors"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Each runs do for all items, several at a time. One failure stops no other item.
func Each[T any](items []T, do func(T) error) error {
	const atOnce = 8
	var mutex sync.Mutex // guards errs
	var errs []error
	workqueue.ParallelizeUntil(context.Background(), atOnce, len(items), func(i int) {
		err := do(items[i])
		mutex.Lock()
		defer mutex.Unlock()
		errs = append(errs, err)
	})
	return errors.Join(errs...)
}
