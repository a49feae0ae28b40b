// Package lists has what several folders need of a slice and the standard library lacks.
package lists

import (
	"fmt"
	"slices"
	"strings"
)

// Distinct returns the first of each value, in a new slice.
func Distinct[S ~[]T, T comparable](values S) S {
	seen := make(map[T]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}

// FirstFew joins the start of a list that may be as long as the fleet, and counts the
// rest. A rest of one is shown too, since counting it would save nothing.
func FirstFew[T any](items []T, shown int, separator string, text func(T) string) string {
	if len(items) <= shown+1 {
		shown = len(items)
	}
	parts := make([]string, 0, shown+1)
	for _, item := range items[:shown] {
		parts = append(parts, text(item))
	}
	if rest := len(items) - shown; rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(parts, separator)
}

// FewNames is FirstFew for names that share a terminal's line with other text.
func FewNames(names []string) string {
	return FirstFew(names, 3, ", ", func(name string) string { return name })
}
