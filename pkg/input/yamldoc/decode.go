package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Decode returns the document as k8s.io/apimachinery/pkg/util/json would decode it
// once it was JSON, and nil for an empty one. The caller must first bound Aliased.
func (d Document) Decode() (value any, warnings []Warning, err error) {
	if d.isJSON {
		return d.decodeJSON()
	}
	decoder := yamlv2.NewDecoder(bytes.NewReader(d.text))
	decoder.SetStrict(true)
	err = decoder.Decode(&value)
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	repeats := errors.As(err, new(*yamlv2.TypeError))
	if err != nil && !repeats {
		return nil, nil, d.syntaxError(err)
	}
	value, isPlain := plain(value)
	if repeats || !isPlain {
		if value, err = d.decodeThroughJSON(); err != nil {
			return nil, nil, d.syntaxError(err)
		}
	}
	if repeats {
		warnings = d.Locator().repeatedKeys()
	}
	if goesOn(decoder) {
		warnings = append(warnings, Warning{Line: d.linesBefore + 1, Lossy: true,
			Message: "more text follows the end of the document that starts here, and is ignored; part documents with a line of ---"})
	}
	return value, warnings, nil
}

func (d Document) decodeJSON() (value any, warnings []Warning, err error) {
	repeats, err := strictjson.UnmarshalStrict(d.text, &value, strictjson.DisallowDuplicateFields)
	if err != nil {
		return nil, nil, d.syntaxError(err)
	}
	if len(repeats) > 0 {
		warnings = d.Locator().repeatedKeys()
	}
	return value, warnings, nil
}

// decodeThroughJSON is kubectl's own way, which reads the text three times.
func (d Document) decodeThroughJSON() (value any, err error) {
	data, err := yaml.YAMLToJSON(d.text)
	if err == nil {
		err = utiljson.Unmarshal(data, &value)
	}
	return value, err
}

// plain converts a YAML value, provided that a trip through JSON would change nothing in it.
func plain(value any) (converted any, ok bool) {
	switch value := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			name, isText := key.(string)
			if object[name], ok = plain(item); !ok || !isText || !utf8.ValidString(name) {
				return nil, false
			}
		}
		return object, true
	case []any:
		for i, item := range value {
			if value[i], ok = plain(item); !ok {
				return nil, false
			}
		}
		return value, true
	case string:
		return value, utf8.ValidString(value)
	case int:
		return int64(value), true
	case bool, nil:
		return value, true
	}
	return nil, false
}

// goesOn reports whether there is anything but empty documents after the first.
func goesOn(decoder *yamlv2.Decoder) bool {
	for {
		var more skipped
		if err := decoder.Decode(&more); err != nil || more {
			return !errors.Is(err, io.EOF)
		}
	}
}

func repeatedKey(name string, line int) Warning {
	return Warning{Line: line, Message: fmt.Sprintf("the key %.64q is repeated, and only its last value counts; is a --- missing?", name)}
}
