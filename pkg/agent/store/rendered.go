package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	strictjson "sigs.k8s.io/json"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Rendered is a rendered config whose hash has been checked.
type Rendered struct {
	Name   string
	Config *rendered.Config
	// JSON is the MachineConfig, as it was received.
	JSON []byte
}

// Parse opens a rendered MachineConfig. Its errors are worded for the Node's reason annotation.
func Parse(data []byte) (*Rendered, error) {
	var object mcv1.MachineConfig
	if json.Unmarshal(data, &object) != nil {
		return nil, errors.New("not a MachineConfig in JSON")
	}
	config, err := rendered.Open(&object)
	if err == nil {
		return &Rendered{Name: object.Name, Config: config, JSON: data}, nil
	}
	// A later release's field counts in the hash, but is lost when this release decodes the object.
	if field := unknownField(data, object.Spec); field != "" {
		return nil, fmt.Errorf("%s has the field %.200q, which this agent does not know; upgrade the agent",
			object.Name, field)
	}
	return nil, errors.New(strings.TrimPrefix(err.Error(), rendered.ErrForged.Error()+": "))
}

// unknownField returns the path of a field in an object's spec that this release does
// not know, or the empty string.
func unknownField(object []byte, spec mcv1.MachineConfigSpec) string {
	for _, field := range fieldsBeyond(object, new(mcv1.MachineConfig)) {
		if strings.HasPrefix(field, "spec.") {
			return field
		}
	}
	if spec.Config == nil {
		return ""
	}
	for _, field := range fieldsBeyond(spec.Config.Raw, new(ign.Config)) {
		// Layers have this field, and rendering takes it out. So it is no sign of a later release.
		if !strings.HasSuffix(field, ".inline") {
			return "spec.config." + field
		}
	}
	return ""
}

// fieldsBeyond lists the paths in a JSON document for which a type has no field.
func fieldsBeyond(data []byte, into any) (paths []string) {
	// A document that cannot be decoded gives no paths, and the caller reports that failure.
	problems, _ := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	for _, problem := range problems {
		if field, isField := errors.AsType[strictjson.FieldError](problem); isField {
			paths = append(paths, field.FieldPath())
		}
	}
	return paths
}
