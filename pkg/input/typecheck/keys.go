package typecheck

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// reportUnknownKey reports a key that is not spelt exactly like one of a struct's fields.
// It returns the field that the key is read as all the same, or "" if there is none.
func (c *Checker) reportUnknownKey(
	object map[string]any, key string, fields map[string]reflect.Type, at *field.Path,
) string {
	nearest := Nearest(key, slices.Sorted(maps.Keys(fields)))
	advice := ""
	if nearest != "" {
		advice = "; did you mean " + nearest + "?"
	}
	_, taken := object[nearest]
	switch {
	case !c.Lenient:
		c.Findings.Errorf(at.Child(key), "unknown field%s", advice)
	case strings.EqualFold(key, nearest) && !taken:
		c.Findings.Warnf(at.Child(key), "is read as %s; spell it that way", nearest)
		return nearest
	default:
		c.Findings.Warnf(at.Child(key), "unknown key, which has no effect%s", advice)
	}
	return ""
}

// Nearest returns the candidate that word is most likely a misspelling of, if any.
func Nearest(word string, candidates []string) string {
	const longestWord = 80
	if len(word) > longestWord {
		return ""
	}
	nearest := ""
	mostEdits := max(2, utf8.RuneCountInString(word)/3)
	for _, candidate := range candidates {
		edits := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if edits <= mostEdits {
			nearest = candidate
			mostEdits = edits - 1 // only a nearer candidate replaces this one
		}
	}
	return nearest
}
