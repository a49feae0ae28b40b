// Package memo carries results from one run of a computation to the next. It is pure.
package memo

// Table holds the results of one run, which may take them from the run before.
// A result that a run does not ask for is forgotten. A Table is for one goroutine.
type Table[K comparable, V any] struct {
	earlier, current map[K]V
}

// After starts a run. The earlier results may be nil, and are never written.
func After[K comparable, V any](earlier map[K]V) Table[K, V] {
	return Table[K, V]{earlier: earlier, current: make(map[K]V, len(earlier))}
}

// Get returns the result for a key. The key must cover all that compute reads.
func (t Table[K, V]) Get(key K, compute func() V) V {
	if value, known := t.current[key]; known {
		return value
	}
	value, known := t.earlier[key]
	if !known {
		value = compute()
	}
	t.current[key] = value
	return value
}

// Results ends a run, and returns what to give to After for the next.
func (t Table[K, V]) Results() map[K]V { return t.current }
