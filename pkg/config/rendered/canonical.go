package rendered

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// canonical returns a value's JSON with sorted keys, and without any key whose value is an
// empty object. The result depends on neither the order nor the number of a struct's fields,
// and is the form in which the API server returns what was stored.
//
// Rendered names are hashes of these bytes, so the bytes must never change.
func canonical(value any) []byte {
	decoder := json.NewDecoder(bytes.NewReader(mustMarshal(value)))
	decoder.UseNumber() // a float64 would round large integers
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		panic(fmt.Sprintf("decode the JSON of %T: %v", value, err))
	}
	dropEmptyObjects(tree)
	return mustMarshal(tree) // encoding/json sorts the keys of a map
}

// mustMarshal panics only on a type that has no JSON, such as a channel, whatever the input.
func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return data
}

// dropEmptyObjects keeps an empty object that is an entry of a list.
func dropEmptyObjects(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, entry := range tree {
			dropEmptyObjects(entry)
		}
	case map[string]any:
		for key, value := range tree {
			dropEmptyObjects(value)
			if object, isObject := value.(map[string]any); isObject && len(object) == 0 {
				delete(tree, key)
			}
		}
	}
}
