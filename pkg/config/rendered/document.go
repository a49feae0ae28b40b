package rendered

import (
	"errors"
	"fmt"
)

// The limits of a YAML or JSON file whose keys Laminate reads: a file in mergeFiles,
// or a kubelet drop-in.
const (
	MaxDocumentSize  = 1 << 20
	maxDocumentDepth = 64
)

// Why such a file is not read.
var (
	ErrDocumentSize = fmt.Errorf("it is larger than %d MiB", MaxDocumentSize>>20)
	ErrAliasedSize  = fmt.Errorf("%w with its aliases", ErrDocumentSize)
	ErrNotAnObject  = errors.New("it is not a YAML or JSON object")
)

// CheckDocumentDepth fails if a decoded file nests too deep.
func CheckDocumentDepth(object map[string]any) error {
	if nestsDeeper(object, maxDocumentDepth) {
		return fmt.Errorf("it nests more than %d levels deep", maxDocumentDepth)
	}
	return nil
}

func nestsDeeper(value any, levels int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if levels > 0 && nestsDeeper(item, levels-1) {
				return true
			}
		}
		return levels == 0
	case []any:
		for _, item := range value {
			if levels > 0 && nestsDeeper(item, levels-1) {
				return true
			}
		}
		return levels == 0
	}
	return false
}
