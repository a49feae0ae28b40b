package yamldoc

import (
	"bytes"
	"errors"
	"io"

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

// decodeYAML parses twice. kubectl's library gives the value, but tells neither of a
// repeated key nor of text after the document's end.
func (d Document) decodeYAML() (value any, warnings []Warning, err error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(d.text))
	decoder.SetStrict(true)
	err = decoder.Decode(new(any))
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	_, repeatsKey := errors.AsType[*yamlv2.TypeError](err)
	if err != nil && !repeatsKey {
		return nil, nil, d.syntaxError(err)
	}
	value, err = d.decodeAsKubectl()
	if err != nil {
		return nil, nil, d.syntaxError(err)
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
