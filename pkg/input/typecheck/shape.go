package typecheck

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"
)

// shape is how a type looks in JSON.
type shape struct {
	decodesItself bool
	// fields has the type of each field of a struct, by the field's JSON name.
	fields map[string]reflect.Type
}

// shapes caches a *shape for each reflect.Type.
var shapes sync.Map

func shapeOf(of reflect.Type) *shape {
	if cached, ok := shapes.Load(of); ok {
		return cached.(*shape)
	}
	unmarshaler := reflect.TypeFor[json.Unmarshaler]()
	result := &shape{decodesItself: reflect.PointerTo(of).Implements(unmarshaler)}
	if of.Kind() == reflect.Struct && !result.decodesItself {
		result.fields = fieldsOf(of)
	}
	shapes.Store(of, result)
	return result
}

// fieldsOf includes the fields of embedded structs.
func fieldsOf(structType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for declared := range structType.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case name == "" && declared.Anonymous:
			maps.Copy(fields, fieldsOf(declared.Type))
		case name != "" && name != "-":
			fields[name] = declared.Type
		}
	}
	return fields
}
