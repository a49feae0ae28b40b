package typecheck

import "encoding/json"

// Convert copies any value into target, by way of JSON.
func Convert(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}
