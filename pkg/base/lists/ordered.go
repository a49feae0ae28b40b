// Package lists treats a slice as a set whose order matters.
package lists

import "slices"

// Distinct returns the first of each value, in a new slice.
func Distinct[S ~[]T, T comparable](values S) S {
	seen := make(map[T]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}
