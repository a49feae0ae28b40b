package pass

import "sync"

// SkipUnchanged lets a controller's passes leave out the items that need no work.
//
// An item must contain everything that the work on it reads, as values or as pointers to values
// that never change. Any change of an input then makes a different item, which is not skipped.
//
// The zero value is ready for use, by one pass at a time. Losing its contents costs only time.
type SkipUnchanged[T comparable] struct {
	// upToDate holds the items of the last pass that need no more work.
	upToDate map[T]bool
}

// Each runs do for the items, several at a time, and skips those that were up to date after
// the last pass. An item is up to date once do has said so and returned no error. An item that
// is absent from a pass is forgotten.
func (s *SkipUnchanged[T]) Each(items []T, do func(T) (upToDate bool, err error)) error {
	wasUpToDate := s.upToDate
	s.upToDate = make(map[T]bool, len(items))

	var due []T
	for _, item := range items {
		if wasUpToDate[item] {
			s.upToDate[item] = true
		} else {
			due = append(due, item)
		}
	}

	var mutex sync.Mutex // guards s.upToDate
	return Each(due, func(item T) error {
		upToDate, err := do(item)
		mutex.Lock()
		defer mutex.Unlock()
		s.upToDate[item] = upToDate && err == nil
		return err
	})
}
