//go:build corpus

package corpus

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// object is a manifest, read loosely and without Laminate's code.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Config                    ign.Config
		KernelArguments           []string
		MachineConfigPoolSelector struct {
			MatchLabels      map[string]any
			MatchExpressions []metav1.LabelSelectorRequirement
		}
	}
	raw map[string]any
}

func readObjects(t *testing.T, text []byte) (objects []object) {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for {
		var next object
		err := decoder.Decode(&next.raw)
		if errors.Is(err, io.EOF) {
			return objects
		}
		harness.Must(t, err)
		if next.raw != nil {
			expandInline(next.raw)
			convert(t, next.raw, &next)
			objects = append(objects, next)
		}
	}
}

// expandInline makes plain Ignition of contents.inline.
func expandInline(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			expandInline(item)
		}
	case map[string]any:
		if text, ok := value["inline"].(string); ok {
			delete(value, "inline")
			value["source"] = dataurl.EncodeBytes([]byte(text))
		}
		for _, item := range value {
			expandInline(item)
		}
	}
}

func convert(t *testing.T, from, to any) {
	text, err := json.Marshal(from)
	harness.Must(t, errors.Join(err, json.Unmarshal(text, to)))
}

// checkContents requires every file, unit, drop-in and kernel argument of the objects
// in the rendered config, with the text that one of the objects gave it.
func checkContents(t *testing.T, objects []object, rendered *v1.MachineConfig) {
	var result ign.Config
	convert(t, rendered.Spec.Config, &result)
	got := texts(t, result)
	given := map[string][]string{}
	for _, object := range objects {
		for name, text := range texts(t, object.Spec.Config) {
			given[name] = append(given[name], text)
		}
		for _, argument := range object.Spec.KernelArguments {
			if !slices.Contains(rendered.Spec.KernelArguments, argument) && strings.TrimSpace(argument) != "" {
				t.Errorf("the kernel argument %q is lost", argument)
			}
		}
	}
	for name, candidates := range given {
		if text, present := got[name]; !present || !slices.Contains(candidates, text) {
			t.Errorf("%s is lost or changed", name)
		}
	}
}

func texts(t *testing.T, config ign.Config) map[string]string {
	result := map[string]string{}
	for _, file := range config.Storage.Files {
		decoded, err := dataurl.DecodeString(ptr.Deref(file.Contents.Source, "data:,"))
		harness.Must(t, err)
		if ptr.Deref(file.Contents.Compression, "") == "gzip" {
			reader, err := gzip.NewReader(bytes.NewReader(decoded.Data))
			harness.Must(t, err)
			decoded.Data, err = io.ReadAll(reader)
			harness.Must(t, err)
		}
		result[file.Path] = string(decoded.Data)
	}
	for _, unit := range config.Systemd.Units {
		result[unit.Name] = ptr.Deref(unit.Contents, "")
		for _, dropin := range unit.Dropins {
			result[unit.Name+".d/"+dropin.Name] = ptr.Deref(dropin.Contents, "")
		}
	}
	return result
}
