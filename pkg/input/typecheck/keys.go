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

// resolve returns the field of a struct that a key stands for, reporting a key
// that is not spelt exactly like one.
func (c *Checker) resolve(object map[string]any, key string, want reflect.Type, at *field.Path) (name string, known bool) {
	fields := shapeOf(want).fields
	if _, ok := fields[key]; ok {
		return key, true
	}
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
		return nearest, true
	default:
		c.Findings.Warnf(at.Child(key), "unknown key, which has no effect%s", advice)
	}
	return "", false
}

// Nearest returns the candidate that word is most likely a misspelling of, if any.
func Nearest(word string, candidates []string) string {
	const longestWord = 80
	if len(word) > longestWord {
		return ""
	}
	nearest, least := "", max(2, utf8.RuneCountInString(word)/3)+1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
