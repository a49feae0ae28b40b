package typecheck

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// shape is how a type looks in JSON.
type shape struct {
	decodesItself bool
	// fields are a struct's, by their JSON names, and sorted has them in the order of those.
	fields map[string]member
	sorted []member
}

// member is a field of a struct, or of one that it embeds.
type member struct {
	Type                reflect.Type
	name                string
	index               []int
	omitEmpty, omitZero bool
}

var shapes sync.Map

func shapeOf(of reflect.Type) *shape {
	if cached, ok := shapes.Load(of); ok {
		return cached.(*shape)
	}
	result := &shape{decodesItself: reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]())}
	if of.Kind() == reflect.Struct && !result.decodesItself {
		result.fields = membersOf(of)
		result.sorted = slices.SortedFunc(maps.Values(result.fields), func(a, b member) int { return strings.Compare(a.name, b.name) })
	}
	shapes.Store(of, result)
	return result
}

func membersOf(structType reflect.Type) map[string]member {
	members := map[string]member{}
	for declared := range structType.Fields() {
		switch tag := strings.Split(declared.Tag.Get("json"), ","); {
		case tag[0] == "" && declared.Anonymous:
			for name, inner := range membersOf(declared.Type) {
				inner.index = slices.Concat(declared.Index, inner.index)
				members[name] = inner
			}
		case tag[0] != "" && tag[0] != "-":
			members[tag[0]] = member{
				Type: declared.Type, name: tag[0], index: declared.Index,
				omitEmpty: slices.Contains(tag[1:], "omitempty"), omitZero: slices.Contains(tag[1:], "omitzero"),
			}
		}
	}
	return members
}
