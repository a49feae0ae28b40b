package typecheck

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Convert copies any value into target, by way of JSON.
func Convert(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

// Fill is Convert for a value that a Checker has cleaned. It skips the JSON, which
// would be a sixth of the time that it takes to render a layer.
func Fill(checked, target any) error { return fill(checked, reflect.ValueOf(target).Elem()) }

func fill(value any, target reflect.Value) error {
	if value == nil {
		return nil
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if shapeOf(target.Type()).decodesItself {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return target.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(data)
	}
	if expected := mismatch(value, target.Type()); expected != "" {
		return fmt.Errorf("a value must be %s, not %s", expected, describe(value))
	}
	switch value := value.(type) {
	case map[string]any:
		return fillObject(value, target)
	case []any:
		target.Set(reflect.MakeSlice(target.Type(), len(value), len(value)))
		for i, item := range value {
			if err := fill(item, target.Index(i)); err != nil {
				return err
			}
		}
	default:
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
	}
	return nil
}

func fillObject(object map[string]any, target reflect.Value) error {
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMapWithSize(target.Type(), len(object)))
		for key, value := range object {
			entry := reflect.New(target.Type().Elem()).Elem()
			if err := fill(value, entry); err != nil {
				return err
			}
			target.SetMapIndex(reflect.ValueOf(key).Convert(target.Type().Key()), entry)
		}
		return nil
	}
	fields := shapeOf(target.Type()).fields
	for key, value := range object {
		member, known := fields[key]
		if !known {
			return fmt.Errorf("%s has no field %s", target.Type().Name(), key)
		}
		if err := fill(value, target.FieldByIndex(member.index)); err != nil {
			return err
		}
	}
	return nil
}
