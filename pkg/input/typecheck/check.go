// Package typecheck checks decoded JSON against a Go type. Unlike a decoder, the check
// reports every problem, each with its path and, for a misspelt key, the right spelling.
//
// The package is pure: it touches no cluster, disk or clock.
package typecheck

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Checker checks values as k8s.io/apimachinery/pkg/util/json decodes them.
type Checker struct {
	// Lenient reads keys as Ignition does: an unknown one is only a warning, and
	// one in the wrong case takes effect.
	Lenient bool
	// Rewrite, if set, may replace each value before the check. A nil result drops the value.
	Rewrite func(value any, want reflect.Type, at *field.Path) any

	Findings finding.List
}

// Check cleans value in place and returns it. Nulls, unknown keys and values of
// the wrong type are dropped, so that what is left decodes into want.
func (c *Checker) Check(value any, want reflect.Type, at *field.Path) any {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if value != nil && c.Rewrite != nil {
		value = c.Rewrite(value, want, at)
	}
	if value == nil {
		return nil
	}
	if shapeOf(want).decodesItself {
		if err := decodeLeaf(value, want); err != nil {
			c.Findings.Errorf(at, "%v", err)
			return nil
		}
		return value
	}
	if expected := mismatch(value, want); expected != "" {
		advice := quotingAdvice(value, want)
		c.Findings.Errorf(at, "must be %s, not %s%s", expected, describe(value), advice)
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		c.checkObject(value, want, at)
	case []any:
		for i, item := range value {
			if item == nil {
				c.Findings.Errorf(at.Index(i), "is empty; remove the entry")
			}
			value[i] = c.Check(item, want.Elem(), at.Index(i))
		}
	}
	return value
}

// checkObject goes through the keys in order, so that findings have a stable order.
func (c *Checker) checkObject(object map[string]any, want reflect.Type, at *field.Path) {
	keys := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(keys)
	for _, key := range keys {
		value := object[key]
		if want.Kind() == reflect.Map {
			setOrDelete(object, key, c.Check(value, want.Elem(), at.Key(key)))
			continue
		}
		fields := shapeOf(want).fields
		name := key
		if fields[key] == nil {
			name = c.reportUnknownKey(object, key, fields, at)
			delete(object, key)
		}
		if name != "" {
			setOrDelete(object, name, c.Check(value, fields[name], at.Child(key)))
		}
	}
}

func setOrDelete(object map[string]any, key string, value any) {
	if value == nil {
		delete(object, key)
	} else {
		object[key] = value
	}
}
