package explain

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxShown is the most bytes of one value that are shown.
const maxShown = 16 << 10

// Value is a setting's value as it may be shown: either Data, or why that is left out.
type Value struct {
	Data    any    `json:"value,omitempty"`
	Omitted string `json:"omitted,omitempty"`
}

// Show returns data as a Value, with a summary in place of what is binary or long.
func Show(data any) Value {
	text, isText := data.([]byte)
	switch {
	case data == nil:
		return Value{Omitted: "unset"}
	case isText && IsBinary(text):
		return Value{Omitted: Summary(text)}
	case isText:
		data = string(text)
	default:
		text = []byte(Value{Data: data}.String())
	}
	if len(text) > maxShown {
		return Value{Omitted: Summary(text)}
	}
	return Value{Data: data}
}

// String gives a string as it is, and other data as JSON.
func (v Value) String() string {
	if v.Omitted != "" {
		return "(" + v.Omitted + ")"
	}
	if text, _ := v.Data.(string); text != "" {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v.Data); err != nil {
		return fmt.Sprint(v.Data)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// IsBinary reports whether contents are no text.
func IsBinary(contents []byte) bool {
	return bytes.IndexByte(contents, 0) >= 0 || !utf8.Valid(contents)
}

// Summary describes contents in a few words.
func Summary(contents []byte) string {
	sum := sha256.Sum256(contents)
	kind := "text"
	if IsBinary(contents) {
		kind = "binary"
	}
	return fmt.Sprintf("%s, %d bytes, sha256 %x", kind, len(contents), sum[:6])
}
