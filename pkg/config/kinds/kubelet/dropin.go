package kubelet

import (
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// ParseDropIn reads a kubelet config file or drop-in as the kubelet does, header included.
// Whole numbers are int64. An empty file gives an empty map.
func ParseDropIn(text []byte) (map[string]any, error) {
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, err
	}
	var settings map[string]any
	if err := utiljson.Unmarshal(data, &settings); err != nil {
		return nil, err
	}
	if settings == nil {
		settings = map[string]any{}
	}
	return settings, nil
}
