package typecheck

import (
	"encoding/json"
	"reflect"
	"strconv"
	"unicode/utf8"
)

// Canonical returns what encoding/json would, but with sorted keys and no field that
// is an empty object. So it depends on neither the order nor the number of a struct's
// fields, and is the form in which the API server returns what was stored.
//
// It takes structs, slices, pointers, strings, booleans and signed integers. Rendered
// names are hashes of these bytes, so they never change.
func Canonical(value any) []byte { return appendValue(nil, reflect.ValueOf(value)) }

func appendValue(text []byte, value reflect.Value) []byte {
	switch kind := value.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Slice) && value.IsNil():
		return append(text, "null"...)
	case kind == reflect.Pointer:
		return appendValue(text, value.Elem())
	case kind == reflect.Struct:
		return appendObject(text, value)
	case kind == reflect.Slice:
		text = append(text, '[')
		for i := range value.Len() {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendValue(text, value.Index(i))
		}
		return append(text, ']')
	case kind == reflect.String:
		return appendString(text, value.String())
	case kind == reflect.Bool:
		return strconv.AppendBool(text, value.Bool())
	default:
		return strconv.AppendInt(text, value.Int(), 10)
	}
}

func appendObject(text []byte, object reflect.Value) []byte {
	text = append(text, '{')
	first := len(text)
	for _, member := range shapeOf(object.Type()).sorted {
		value, start := object.FieldByIndex(member.index), len(text)
		if member.omitEmpty && isEmpty(value) || member.omitZero && value.IsZero() {
			continue
		}
		if start > first {
			text = append(text, ',')
		}
		text = append(append(append(text, '"'), member.name...), '"', ':')
		valueStart := len(text)
		if text = appendValue(text, value); string(text[valueStart:]) == "{}" {
			text = text[:start]
		}
	}
	return append(text, '}')
}

func isEmpty(value reflect.Value) bool {
	if value.Kind() == reflect.Slice {
		return value.Len() == 0
	}
	return value.Kind() != reflect.Struct && value.IsZero()
}

// appendString leaves all escaping to encoding/json.
func appendString(text []byte, value string) []byte {
	for i := range len(value) {
		if c := value[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			if !utf8.ValidString(value) {
				value = string([]rune(value))
			}
			quoted, _ := json.Marshal(value) // a string always encodes
			return append(text, quoted...)
		}
	}
	return append(append(append(text, '"'), value...), '"')
}
