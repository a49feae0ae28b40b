// Package typecheck goes between decoded JSON and Go types. Unlike a decoder, its check
// reports every problem, each with its path and, for a misspelt key, the right one.
package typecheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Checker checks values as k8s.io/apimachinery/pkg/util/json decodes them.
type Checker struct {
	// Lenient reads keys as Ignition does: an unknown one is only a warning, and
	// one in the wrong case takes effect.
	Lenient bool
	// Rewrite, if set, may replace each value before it is checked. Nil drops it.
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
		c.Findings.Errorf(at, "must be %s, not %s%s", expected, describe(value), quotingAdvice(value, want))
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		c.object(value, want, at)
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

func (c *Checker) object(object map[string]any, want reflect.Type, at *field.Path) {
	keys := make([]string, 0, 8) // most fit on the stack
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		value := object[key]
		if want.Kind() == reflect.Map {
			value = c.Check(value, want.Elem(), at.Key(key))
		} else {
			name, known := c.resolve(object, key, want, at)
			if name != key {
				delete(object, key)
			}
			if !known {
				continue
			}
			value, key = c.Check(value, shapeOf(want).fields[name].Type, at.Child(key)), name
		}
		if object[key] = value; value == nil {
			delete(object, key)
		}
	}
}

// decodeLeaf tries a type that decodes itself.
func decodeLeaf(value any, want reflect.Type) error {
	switch want {
	case reflect.TypeFor[runtime.RawExtension]():
		if _, isObject := value.(map[string]any); !isObject {
			return fmt.Errorf("must be an object, not %s", describe(value))
		}
		return nil
	case reflect.TypeFor[resource.Quantity](), reflect.TypeFor[resource.QuantityValue]():
		_, err := mcv1.Quantity(fmt.Sprint(value)).Parse()
		return err
	case reflect.TypeFor[mcv1.Quantity]():
		if _, isWhole := wholeNumber(value); isNumber(value) && !isWhole {
			return fmt.Errorf("must be a whole number or a string, not %s; put it in quotes", describe(value))
		}
	}
	err := Convert(value, reflect.New(want).Interface())
	if err != nil && want.Name() == "Duration" {
		return errors.New("must be a duration with a unit, such as 30s or 5m")
	}
	return err
}

// mismatch says what the value should have been, or nothing if it fits.
func mismatch(value any, want reflect.Type) string {
	var fits bool
	var expected string
	switch zero := reflect.Zero(want); {
	case want.Kind() == reflect.Struct || want.Kind() == reflect.Map:
		_, fits = value.(map[string]any)
		expected = "an object"
	case want.Kind() == reflect.Slice:
		_, fits = value.([]any)
		expected = "a list"
	case want.Kind() == reflect.String:
		_, fits = value.(string)
		expected = "a string"
	case want.Kind() == reflect.Bool:
		_, fits = value.(bool)
		expected = "true or false"
	case zero.CanFloat():
		fits, expected = isNumber(value), "a number"
	default:
		whole, isWhole := wholeNumber(value)
		if isWhole && (zero.CanInt() && want.OverflowInt(whole) || zero.CanUint() && (whole < 0 || want.OverflowUint(uint64(whole)))) {
			return "within the range of " + want.Kind().String()
		}
		fits, expected = isWhole, "a whole number"
	}
	if fits {
		return ""
	}
	return expected
}

func isNumber(value any) bool {
	switch value.(type) {
	case int64, float64:
		return true
	}
	return false
}

func wholeNumber(value any) (int64, bool) {
	if float, ok := value.(float64); ok {
		return int64(float), float == math.Trunc(float) && math.Abs(float) < 1<<53
	}
	whole, ok := value.(int64)
	return whole, ok
}

// describe never quotes a string, which may be the contents of a file.
func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return fmt.Sprint("the boolean ", value)
	}
	return fmt.Sprint("the number ", value)
}

func quotingAdvice(value any, want reflect.Type) string {
	_, isBool := value.(bool)
	if want.Kind() == reflect.String && (isBool || isNumber(value)) {
		return "; put it in quotes"
	}
	var unquoted any
	if text, ok := value.(string); ok && json.Unmarshal([]byte(text), &unquoted) == nil && mismatch(unquoted, want) == "" {
		return "; remove the quotes"
	}
	return ""
}
