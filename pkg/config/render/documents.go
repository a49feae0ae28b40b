package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// parseDocuments reads the files that the layer lists in mergeFiles.
func (c *Content) parseDocuments() {
	if len(c.spec.MergeFiles) == 0 {
		return
	}
	byPath := map[string]int{}
	for i, file := range c.files {
		byPath[file.Path] = i
	}
	for i, listed := range c.spec.MergeFiles {
		index, found := byPath[listed]
		if !found || c.files[index].Contents == nil {
			at := specPath.Child("mergeFiles").Index(i)
			c.Findings.Errorf(at, "this layer has no file %.256q with contents", listed)
			continue
		}
		if file := &c.files[index]; file.document == nil {
			c.parseDocument(file, storagePath.Child("files").Index(index).Child("contents"))
		}
	}
}

func (c *Content) parseDocument(file *layerFile, at *field.Path) {
	keys, err := ParseDocument(file.Contents)
	if err != nil {
		c.Findings.Errorf(at, "cannot be merged key by key: %v", err)
		return
	}
	file.document = keys
	if known := kinds.DocumentAt(file.Path); known != nil && known.CheckLayer != nil {
		c.Findings = append(c.Findings, known.CheckLayer(runtime.DeepCopyJSON(keys), at)...)
	}
}

// ParseDocument reads the one YAML or JSON object of a merged file. The merge is written
// to nodes in place of the text, so ParseDocument refuses whatever it would lose of the
// text. Its errors never quote the text.
func ParseDocument(text []byte) (map[string]any, error) {
	if len(text) > rendered.MaxDocumentSize {
		return nil, rendered.ErrDocumentSize
	}
	documents, warnings, err := yamldoc.Split(text)
	if err := refusal(warnings, err); err != nil {
		return nil, err
	}
	var result map[string]any
	size := len(text)
	for _, document := range documents {
		size += document.Aliased()
		if size > rendered.MaxDocumentSize {
			return nil, rendered.ErrAliasedSize
		}
		value, warnings, err := document.Decode()
		if err := refusal(warnings, err); err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		object, isObject := value.(map[string]any)
		if !isObject {
			return nil, rendered.ErrNotAnObject
		}
		if result != nil {
			return nil, errors.New("it holds more than one document")
		}
		if err := rendered.CheckDocumentDepth(object); err != nil {
			return nil, err
		}
		if hasInexactNumber(object) {
			return nil, errors.New("it has a number that is too large to keep exactly; put that in quotes")
		}
		result = object
	}
	if result == nil {
		return map[string]any{}, nil
	}
	return result, nil
}

// refusal makes an error of any loss of text, and takes the text out of a syntax error.
func refusal(warnings []yamldoc.Warning, err error) error {
	if syntax, ok := errors.AsType[*yamldoc.SyntaxError](err); ok {
		return fmt.Errorf("it is neither YAML nor JSON at its line %d", syntax.Line)
	}
	for _, warning := range warnings {
		if warning.Lossy {
			return fmt.Errorf("at its line %d, %s", warning.Line, warning.Message)
		}
	}
	return err
}

func hasInexactNumber(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasInexactNumber)
	case []any:
		return slices.ContainsFunc(value, hasInexactNumber)
	case float64:
		return math.Abs(value) >= math.MaxInt64
	}
	return false
}

// EncodeDocument writes a merged file with sorted keys: as YAML if its name says
// so, and otherwise as JSON, which YAML readers take too.
func EncodeDocument(filePath string, object map[string]any) ([]byte, error) {
	if known := kinds.DocumentAt(filePath); known != nil {
		object = maps.Clone(object)
		maps.Copy(object, known.Header)
	}
	if extension := path.Ext(filePath); extension == ".yaml" || extension == ".yml" {
		return yamldoc.YAML(object)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(object)
	return text.Bytes(), err
}
