package kubelet

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// ParseDropIn is ParseConfig for a file from a layer, which has the limits of a merged file.
func ParseDropIn(text []byte) (map[string]any, error) {
	if err := checkSize(text); err != nil {
		return nil, err
	}
	settings, err := ParseConfig(text)
	if err != nil {
		return nil, err
	}
	if err := rendered.CheckDocumentDepth(settings); err != nil {
		return nil, err
	}
	return settings, nil
}

// ParseConfig reads a kubelet config file or drop-in as the kubelet does: only the first
// document counts, and the last value of a repeated key. It has no limits of its own, so
// it takes every file on a host that the kubelet takes.
//
// The header is included, whole numbers are int64, and an empty file gives an empty map.
// Errors never quote the text, which may be secret.
func ParseConfig(text []byte) (map[string]any, error) {
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, withoutText(err)
	}
	var settings map[string]any
	if err := utiljson.Unmarshal(data, &settings); err != nil {
		return nil, rendered.ErrNotAnObject
	}
	if settings == nil {
		return map[string]any{}, nil
	}
	return settings, nil
}

// checkSize counts aliases as if written out, since reading the text writes them out.
func checkSize(text []byte) error {
	if len(text) > rendered.MaxDocumentSize {
		return rendered.ErrDocumentSize
	}
	mayHaveAliases := bytes.ContainsRune(text, '&') && bytes.ContainsRune(text, '*')
	if !mayHaveAliases {
		return nil
	}
	documents, _, err := yamldoc.Split(text)
	if err != nil {
		return errors.New("the size of its aliases cannot be told; put each --- on a line of its own")
	}
	size := len(text)
	for _, document := range documents {
		size += document.Aliased()
		if size > rendered.MaxDocumentSize {
			return rendered.ErrAliasedSize
		}
	}
	return nil
}

var syntaxErrorLine = regexp.MustCompile(`^yaml: line ([0-9]+):`)

// withoutText keeps only the line number of an error from the YAML library.
func withoutText(err error) error {
	if match := syntaxErrorLine.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("it is neither YAML nor JSON at its line %s", match[1])
	}
	return errors.New("it is neither YAML nor JSON")
}
