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
		message += lineAdvice(lines[line-1])
	}
	return &SyntaxError{Line: d.linesBefore + line, Message: message + d.characterAdvice()}
}

// characterAdvice names the document's first invisible character, if there is one.
func (d Document) characterAdvice() string {
	at := bytes.IndexFunc(d.text, isInvisible)
	if at < 0 {
		return ""
	}
	if d.text[at] == 0 {
		return "; if the file is UTF-16, save it as UTF-8 or with a byte order mark"
	}
	name := "a control character"
	if bytes.HasPrefix(d.text[at:], []byte("\u00a0")) {
		name = "a non-breaking space"
	}
	return fmt.Sprintf("; line %d has %s", d.linesBefore+lineAt(d.text, at), name)
}

func isInvisible(r rune) bool {
	return r == '\u00a0' || (unicode.IsControl(r) && !unicode.IsSpace(r))
}

// lineAdvice names what a reader would overlook in a line that YAML refuses.
func lineAdvice(line []byte) string {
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
