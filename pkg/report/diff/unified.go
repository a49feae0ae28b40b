package diff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/laminate-project/laminate/pkg/report/explain"
)

const (
	// maxCompared is the size of the largest file that is compared line by line.
	maxCompared = 1 << 20
	// maxDiff is the size of the longest diff that is shown.
	maxDiff = 32 << 10
)

// unified returns the hunks of a diff, or nothing if that would be of no use to a reader.
func unified(before, after []byte) string {
	if max(len(before), len(after)) > maxCompared || explain.IsBinary(before) || explain.IsBinary(after) {
		return ""
	}
	diff := udiff.Unified("a", "b", string(before), string(after))
	diff = strings.TrimPrefix(diff, "--- a\n+++ b\n")
	if len(diff) > maxDiff {
		return ""
	}
	return diff
}
