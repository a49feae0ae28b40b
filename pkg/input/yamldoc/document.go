// Package yamldoc splits YAML or JSON text into documents and reads each as
// kubectl does.
//
// The package is pure: it touches no cluster, disk or clock.
package yamldoc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Document is one YAML document or JSON value.
type Document struct {
	text   []byte
	isJSON bool
	// linesBefore is how many lines of the file precede the document.
	linesBefore int
}

// Warning is text that kubectl takes, but probably not as it was meant.
type Warning struct {
	Line    int
	Message string
	// Lossy says that text is damaged or ignored, and not just overridden. The
	// message then quotes nothing.
	Lossy bool
}

// Split returns the documents of a file, empty ones included.
func Split(file []byte) (documents []Document, warnings []Warning, err error) {
	text, _, err := transform.Bytes(utf.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, nil, err
	}
	if err := checkValueCount(text); err != nil {
		return nil, nil, err
	}
	if !utf8.Valid(text) {
		warnings = []Warning{{
			Line:    lineAt(text, bytes.IndexRune(text, utf8.RuneError)),
			Lossy:   true,
			Message: "the text is not UTF-8, so some characters are replaced; save it as UTF-8",
		}}
		text, _ = utf.UTF8.NewDecoder().Bytes(text) // the decoder replaces, and never fails
	}
	documents, end, err := splitJSON(text)
	if err != nil || end == len(text) {
		return documents, warnings, err
	}
	rest, err := splitYAML(text[end:], lineAt(text, end)-1)
	return append(documents, rest...), warnings, err
}

var newline = []byte("\n")

func lineAt(text []byte, offset int) int { return bytes.Count(text[:offset], newline) + 1 }

// splitJSON returns the JSON values that text starts with, and where they end. As in kubectl,
// the text may go on as YAML after one value, but not after two or more.
func splitJSON(text []byte) (documents []Document, end int, err error) {
	if !utilyaml.IsJSONBuffer(text) {
		return nil, 0, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	lines := 0
	for {
		err := decoder.Decode(new(skipped))
		switch {
		case errors.Is(err, io.EOF):
			return documents, len(text), nil
		case err != nil && len(documents) > 1:
			start := len(text) - len(bytes.TrimLeft(text[end:], " \t\r\n"))
			return nil, 0, &SyntaxError{
				Line:    lineAt(text, start),
				Message: fmt.Sprint("in the value that starts here: ", err),
			}
		case err != nil:
			return documents, end + firstLineSpace(text[end:]), nil
		}
		chunk := text[end:decoder.InputOffset()]
		documents = append(documents, Document{text: chunk, isJSON: true, linesBefore: lines})
		lines += bytes.Count(chunk, newline)
		end += len(chunk)
	}
}

// firstLineSpace is the length of the white space that text starts with, up to the end of its line.
func firstLineSpace(text []byte) int {
	line := text[:bytes.IndexByte(text, '\n')+1]
	if len(line) == 0 {
		line = text
	}
	return len(line) - len(bytes.TrimLeftFunc(line, unicode.IsSpace))
}

func splitYAML(text []byte, lines int) (documents []Document, err error) {
	// The reader loses a last line that just fills its buffer, so the buffer exceeds the text.
	reader := utilyaml.NewYAMLReader(bufio.NewReaderSize(bytes.NewReader(text), len(text)+1))
	for {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, &SyntaxError{
				Line: lines + 1,
				Message: "this document ends in a line that starts with --- and goes on; " +
					"put the separator on a line of its own",
			}
		}
		documents = append(documents, Document{text: chunk, linesBefore: lines})
		lines += bytes.Count(chunk, newline) + 1 // the reader drops the separator
	}
}

// skipped is a decoder's target that takes any value without building the value.
type skipped struct{ hasValue bool }

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (s *skipped) UnmarshalYAML(func(any) error) error {
	s.hasValue = true
	return nil
}
