package pass

import (
	"slices"
	"sync"
)

// SkipUnchanged lets a controller's passes leave out the items that need nothing. An item must hold all
// that the work on it reads, by values that never change, so that any change makes a new item.
// It is for one pass at a time, and forgetting it costs only time.
type SkipUnchanged[T comparable] struct{ resting map[T]bool }

// Each is the package's Each, but for the items that rested after the last pass.
func (r *SkipUnchanged[T]) Each(items []T, do func(T) (rests bool, err error)) error {
	before, now := r.resting, make(map[T]bool, len(items))
	r.resting = now
	awake := slices.DeleteFunc(slices.Clone(items), func(item T) bool { now[item] = before[item]; return before[item] })
	var mutex sync.Mutex
	return Each(awake, func(item T) error {
		rests, err := do(item)
		mutex.Lock()
		defer mutex.Unlock()
		now[item] = rests && err == nil
		return err
	})
}
