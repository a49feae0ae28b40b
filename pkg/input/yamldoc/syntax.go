package yamldoc

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode"
)

// SyntaxError is text that cannot be parsed. Its message may quote the text.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.{0,200})`)

func (d Document) syntaxError(err error) error {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // some errors have no line
	line = max(line, 1)
	message := match[2]
	if lines := bytes.SplitN(d.text, newline, line+1); line <= len(lines) {
		message += slip(lines[line-1])
	}
	if at := bytes.IndexFunc(d.text, isInvisible); at >= 0 && d.text[at] == 0 {
		message += "; if the file is UTF-16, save it as UTF-8 or with a byte order mark"
	} else if at >= 0 {
		name := "a control character"
		if bytes.HasPrefix(d.text[at:], []byte("\u00a0")) {
			name = "a non-breaking space"
		}
		message += fmt.Sprintf("; line %d has %s", d.linesBefore+lineAt(d.text, at), name)
	}
	return &SyntaxError{Line: d.linesBefore + line, Message: message}
}

func isInvisible(r rune) bool { return r == '\u00a0' || unicode.IsControl(r) && !unicode.IsSpace(r) }

// slip names what a reader would not see in a line that YAML refuses.
func slip(line []byte) string {
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		return "; indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("```")):
		return "; remove the Markdown fence"
	case bytes.HasPrefix(line, []byte("%")):
		return "; kubectl takes no % directives, so remove the line"
	}
	return ""
}
