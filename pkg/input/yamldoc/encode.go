package yamldoc

import (
	"bytes"
	"encoding/json"
	"slices"

	yamlv2 "go.yaml.in/yaml/v2"
)

// YAML writes a value as kubectl would. kubectl's library is not used: it parses the value's
// JSON as YAML on the way, and so refuses or alters characters such as U+007F and U+0085.
func YAML(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	if hasMergeKey(tree) {
		// The YAML encoder would leave the key << unquoted. JSON is YAML too.
		return append(data, '\n'), nil
	}
	return yamlv2.Marshal(tree)
}

func hasMergeKey(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if key == "<<" || hasMergeKey(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasMergeKey)
	}
	return false
}
