package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Decode returns the document's value, in the types of k8s.io/apimachinery/pkg/util/json.
// The value of an empty document is nil. The caller must first bound Aliased.
func (d Document) Decode() (value any, warnings []Warning, err error) {
	if d.isJSON {
		return d.decodeJSON()
	}
	return d.decodeYAML()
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

func (d Document) decodeYAML() (value any, warnings []Warning, err error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(d.text))
	decoder.SetStrict(true)
	err = decoder.Decode(&value)
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	_, repeatsKey := errors.AsType[*yamlv2.TypeError](err)
	if err != nil && !repeatsKey {
		return nil, nil, d.syntaxError(err)
	}
	value, converted := asJSONValue(value)
	if repeatsKey || !converted {
		if value, err = d.decodeAsKubectl(); err != nil {
			return nil, nil, d.syntaxError(err)
		}
	}
	if repeatsKey {
		warnings = d.Locator().repeatedKeys()
	}
	if hasMoreText(decoder) {
		warnings = append(warnings, Warning{
			Line:  d.linesBefore + 1,
			Lossy: true,
			Message: "more text follows the end of the document that starts here, " +
				"and is ignored; part documents with a line of ---",
		})
	}
	return value, warnings, nil
}

func (d Document) decodeAsKubectl() (value any, err error) {
	data, err := yaml.YAMLToJSON(d.text)
	if err == nil {
		err = utiljson.Unmarshal(data, &value)
	}
	return value, err
}

// asJSONValue converts a YAML value, provided that a trip through JSON would change nothing in it.
//
// It spares most documents a second parse, in decodeAsKubectl. The first parse cannot go, since
// kubectl's library does not tell of text after a document's end. Parsing each document twice adds
// over a quarter to the CPU time of BenchmarkOfflineRender, which leaves no margin to its target
// of 0.25 s for 1,000 layers. FuzzLoad checks that both ways give the same values.
func asJSONValue(value any) (converted any, ok bool) {
	switch value := value.(type) {
	case map[any]any:
		return asJSONObject(value)
	case []any:
		for i, item := range value {
			value[i], ok = asJSONValue(item)
			if !ok {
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

func asJSONObject(mapping map[any]any) (object map[string]any, ok bool) {
	object = make(map[string]any, len(mapping))
	for key, item := range mapping {
		name, isText := key.(string)
		if !isText || !utf8.ValidString(name) {
			return nil, false
		}
		object[name], ok = asJSONValue(item)
		if !ok {
			return nil, false
		}
	}
	return object, true
}

// hasMoreText reports whether anything but empty documents follows the document that the
// decoder has read. kubectl drops such text unread.
func hasMoreText(decoder *yamlv2.Decoder) bool {
	for {
		var next skipped
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return false
		}
		if err != nil || next.hasValue {
			return true
		}
	}
}
