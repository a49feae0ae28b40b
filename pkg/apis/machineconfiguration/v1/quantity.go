package v1

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Quantity is a size as it was typed, such as 10G, 512Mi or a number of bytes.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Pattern=`^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$`
type Quantity string

// UnmarshalJSON accepts a string or a number.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	isNumber := len(data) > 0 && strings.IndexByte("-0123456789", data[0]) >= 0
	if isNumber {
		*q = Quantity(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(q))
}

// Arithmetic on a quantity such as 1e999999999 does not finish.
var hugeQuantity = regexp.MustCompile(`[eE][+-]?[0-9]{3}|.{64}`)

// Parse returns the value of the quantity.
func (q Quantity) Parse() (resource.Quantity, error) {
	if !hugeQuantity.MatchString(string(q)) {
		if value, err := resource.ParseQuantity(string(q)); err == nil {
			return value, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.64q is not a quantity; write it like 10G, 512Mi or 500m", string(q))
}
