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

	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// The limits of a merged file.
const (
	maxDepth        = 64
	maxDocumentSize = 1 << 20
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
			c.Findings.Errorf(specPath.Child("mergeFiles").Index(i), "this layer has no file %.256q with contents", listed)
			continue
		}
		file, at := &c.files[index], storagePath.Child("files").Index(index).Child("contents")
		if file.document != nil {
			continue
		}
		var err error
		if file.document, err = ParseDocument(file.Contents); err != nil {
			c.Findings.Errorf(at, "cannot be merged key by key: %v", err)
		} else if listed == rendered.KubeletFile {
			c.Findings = append(c.Findings, kubelet.Clean(runtime.DeepCopyJSON(file.document), at)...)
		}
	}
}

// ParseDocument reads one YAML or JSON object. Its errors never quote the text.
func ParseDocument(text []byte) (map[string]any, error) {
	if len(text) > maxDocumentSize {
		return nil, errDocumentSize
	}
	documents, warnings, err := yamldoc.Split(text)
	if err := refusal(warnings, err); err != nil {
		return nil, err
	}
	var result map[string]any
	size := len(text)
	for _, candidate := range documents {
		if size += candidate.Aliased(); size > maxDocumentSize {
			return nil, fmt.Errorf("%w with its aliases", errDocumentSize)
		}
		value, warnings, err := candidate.Decode()
		if err := refusal(warnings, err); err != nil {
			return nil, err
		}
		switch object, isObject := value.(map[string]any); {
		case value == nil:
		case !isObject:
			return nil, errors.New("it is not a YAML or JSON object")
		case result != nil:
			return nil, errors.New("it holds more than one document")
		default:
			if err := checkValue(object, 1); err != nil {
				return nil, err
			}
			result = object
		}
	}
	if result == nil {
		result = map[string]any{}
	}
	return result, nil
}

var errDocumentSize = fmt.Errorf("it is larger than %d MiB", maxDocumentSize>>20)

// refusal makes an error of any loss, since the result is written to nodes.
func refusal(warnings []yamldoc.Warning, err error) error {
	if syntax, ok := errors.AsType[*yamldoc.SyntaxError](err); ok {
		return fmt.Errorf("it is neither YAML nor JSON at its line %d", syntax.Line)
	}
	if i := slices.IndexFunc(warnings, func(doubt yamldoc.Warning) bool { return doubt.Lossy }); i >= 0 {
		return fmt.Errorf("at its line %d, %s", warnings[i].Line, warnings[i].Message)
	}
	return err
}

func checkValue(value any, depth int) error {
	var items []any
	switch value := value.(type) {
	case map[string]any:
		items = slices.Collect(maps.Values(value))
	case []any:
		items = value
	case float64:
		if math.Abs(value) >= math.MaxInt64 {
			return errors.New("it has a number that is too large to keep exactly; put that in quotes")
		}
		return nil
	default:
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("it nests more than %d levels deep", maxDepth)
	}
	for _, item := range items {
		if err := checkValue(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// EncodeDocument writes a merged file with sorted keys: as YAML if its name says
// so, and otherwise as JSON, which YAML readers take too.
func EncodeDocument(filePath string, object map[string]any) ([]byte, error) {
	if filePath == rendered.KubeletFile {
		object = maps.Clone(object)
		maps.Copy(object, kubelet.Header)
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
