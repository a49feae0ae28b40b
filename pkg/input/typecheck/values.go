package typecheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// decodeLeaf says why a type that decodes itself refuses a value, if it does.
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
			return fmt.Errorf("must be a whole number or a string, not %s; put it in quotes",
				describe(value))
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
	switch {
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
	case reflect.Zero(want).CanFloat():
		fits = isNumber(value)
		expected = "a number"
	default:
		whole, isWhole := wholeNumber(value)
		if isWhole && overflows(whole, want) {
			return "within the range of " + want.Kind().String()
		}
		fits = isWhole
		expected = "a whole number"
	}
	if fits {
		return ""
	}
	return expected
}

func overflows(whole int64, want reflect.Type) bool {
	zero := reflect.Zero(want)
	if zero.CanUint() {
		return whole < 0 || want.OverflowUint(uint64(whole))
	}
	return zero.CanInt() && want.OverflowInt(whole)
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
		isExact := math.Abs(float) < 1<<53
		return int64(float), isExact && float == math.Trunc(float)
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
	text, isText := value.(string)
	var unquoted any
	if !isText || json.Unmarshal([]byte(text), &unquoted) != nil {
		return ""
	}
	if mismatch(unquoted, want) == "" {
		return "; remove the quotes"
	}
	return ""
}
