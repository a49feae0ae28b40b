package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// The output formats.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatYAML     = "yaml"
	formatMarkdown = "markdown"
	formatIgnition = "ignition"
)

// outputFlag is -o. It refuses an unknown format while flags are parsed.
type outputFlag struct {
	format  string
	formats []string
}

// bind adds the flag. The first format is the default.
func (o *outputFlag) bind(command *cobra.Command, formats ...string) {
	o.format, o.formats = formats[0], formats
	command.Flags().VarP(o, "output", "o", "one of "+strings.Join(formats, ", "))
	completeFlag(command, "output", oneOf(formats...))
}

func (o *outputFlag) String() string { return o.format }
func (o *outputFlag) Type() string   { return "format" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("use one of %s", strings.Join(o.formats, ", "))
	}
	o.format = format
	return nil
}

// structured reports whether the format is one that print writes.
func (o *outputFlag) structured() bool { return o.format == formatJSON || o.format == formatYAML }

// print writes a value as YAML if that is the format, and otherwise as JSON.
func (o *outputFlag) print(out io.Writer, value any) error {
	encode := indentedJSON
	if o.format == formatYAML {
		encode = safeYAML
	}
	text, err := encode(value)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

// indentedJSON also escapes what encoding/json lets through and a terminal acts on.
func indentedJSON(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return escapeForTerminal(buffer.Bytes()), nil
}

// safeYAML gives JSON, which is YAML too, in the rare case that the YAML encoder
// leaves a character such as a direction override unescaped.
func safeYAML(value any) ([]byte, error) {
	text, err := yamldoc.YAML(value)
	if err != nil || bytes.ContainsFunc(text, steersTerminal) {
		return indentedJSON(value)
	}
	return text, nil
}

// escapeForTerminal writes each character that steers a terminal as JSON's \uXXXX.
func escapeForTerminal(text []byte) []byte {
	var escaped []byte
	for {
		i := bytes.IndexFunc(text, steersTerminal)
		if i < 0 {
			return append(escaped, text...)
		}
		escaped = append(escaped, text[:i]...)
		r, size := utf8.DecodeRune(text[i:])
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		text = text[i+size:]
	}
}
