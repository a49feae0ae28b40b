package formats

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// This file reads systemd's syntax. go-systemd's parser and shell splitting would
// misread working hosts: they differ on comments among continued lines, on CRLF, on
// long lines and on backslashes.

const (
	byteOrderMark = "\ufeff"
	blanks        = " \t\r\n"
)

// Unit is a systemd unit's settings, with those of its drop-ins.
type Unit []setting

type setting struct{ section, name, value string }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\n\r", "\n", "\r", "\n", "\x00", "\n")

// ParseUnit reads a unit file and its drop-ins, in the order in which they apply.
func ParseUnit(files ...[]byte) (unit Unit, err error) {
	for _, file := range files {
		section := ""
		for _, line := range joinedLines(string(file)) {
			name, value, assigns := strings.Cut(line, "=")
			switch {
			case strings.HasPrefix(line, "[") && !strings.HasSuffix(line, "]"):
				return nil, errors.New("it or one of its drop-ins has a section header that does not end in ]")
			case strings.HasPrefix(line, "["):
				section = line[1 : len(line)-1]
			case assigns:
				unit = append(unit, setting{section, strings.Trim(name, blanks), strings.Trim(value, blanks)})
			}
		}
	}
	return unit, nil
}

// joinedLines drops comments, which neither continue a line nor end one, and joins the rest.
func joinedLines(text string) (lines []string) {
	var pending strings.Builder
	for line := range strings.SplitSeq(lineEnds.Replace(strings.TrimPrefix(text, byteOrderMark))+"\n", "\n") {
		switch start := strings.TrimLeft(line, blanks); {
		case strings.HasPrefix(start, "#") || strings.HasPrefix(start, ";"):
		case isContinued(line):
			pending.WriteString(line[:len(line)-1] + " ")
		default:
			lines = append(lines, strings.Trim(pending.String()+line, blanks))
			pending.Reset()
		}
	}
	return lines
}

// isContinued reports whether a line ends in a backslash that is not itself escaped.
func isContinued(line string) bool {
	backslashes := len(line) - len(strings.TrimRight(line, `\`))
	return backslashes%2 == 1
}

// values lists the values of a setting. An empty one resets the list.
func (u Unit) values(section, name string) (values []string) {
	for _, s := range u {
		if s.section != section || s.name != name {
			continue
		}
		if s.value == "" {
			values = nil
		} else {
			values = append(values, s.value)
		}
	}
	return values
}

// Install lists the names in a setting of the [Install] section.
func (u Unit) Install(name string) (names []string) {
	for _, value := range u.values("Install", name) {
		names = append(names, unitNames.split(value)...)
	}
	return names
}

// syntax is one of the ways in which systemd splits text into words.
type syntax int

const (
	unitNames     syntax = iota // a backslash stays, as part of the name
	assignments                 // C escapes, of which an unknown one ends the list
	commandLine                 // C escapes, of which an unknown one stays
	variableValue               // a backslash quotes the next byte, and a quote may stay open
)

// split returns the words before the first one that is malformed.
func (s syntax) split(text string) (words []string) {
	for text = strings.TrimLeft(text, blanks); text != ""; text = strings.TrimLeft(text, blanks) {
		var word strings.Builder
		var quote byte
		for text != "" && (quote != 0 || strings.IndexByte(blanks, text[0]) < 0) {
			part, rest := text[:1], text[1:]
			switch c := text[0]; {
			case quote != 0 && c == quote:
				part, quote = "", 0
			case quote == 0 && (c == '"' || c == '\''):
				part, quote = "", c
			case c == '\\':
				var known bool
				part, rest, known = s.unescape(text)
				if !known && s == assignments {
					return words
				}
			}
			word.WriteString(part)
			text = rest
		}
		if quote != 0 && s != variableValue {
			return words
		}
		words = append(words, word.String())
	}
	return words
}

// unescape takes the escape sequence off the start of a text.
func (s syntax) unescape(text string) (part, rest string, known bool) {
	pair := text[:min(2, len(text))]
	switch {
	case s == unitNames:
		return text[:1], text[1:], true
	case s == variableValue || pair == `\"` || pair == `\'`:
		return pair[1:], text[len(pair):], true
	case pair == `\s`:
		return " ", text[2:], true
	}
	value, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil || value == 0:
		return pair, text[len(pair):], false
	case multibyte:
		return string(value), rest, true
	default:
		return string([]byte{byte(value)}), rest, true
	}
}

// An environment file's value is quoted pieces, which may span lines, and then the
// rest of the line, in which quotes are plain text.
const quotedPiece = `[ \t]*(?:'([^']*)'?|"((?:[^"\\]|\\.?)*)"?)`

var (
	environmentLine = regexp.MustCompile(`(?s)[#;][^\r\n]*|(?P<name>[^ \t\r\n][^=\r\n]*)` +
		`(?:(?P<sign>=)(?P<quoted>(?:` + quotedPiece + `)*)[ \t]*(?P<plain>(?:[ \t]*(?:[^ \t\r\n\\]|\\.?))*))?`)
	quotedPieces = regexp.MustCompile(`(?s)` + quotedPiece)
	plainEscape  = regexp.MustCompile(`(?s)\\(?:[\r\n]|(.?))`)
	quotedEscape = strings.NewReplacer("\\\n", "", `\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
)

// parseEnvironment adds the variables of an environment file. As from systemd 254,
// a comment ends with its line even after a backslash.
func parseEnvironment(data []byte, variables map[string]string) {
	text, _, _ := strings.Cut(string(data), "\x00")
	for _, match := range environmentLine.FindAllStringSubmatch(text, -1) {
		group := func(name string) string { return match[environmentLine.SubexpIndex(name)] }
		if group("sign") == "" {
			continue
		}
		var value strings.Builder
		for _, piece := range quotedPieces.FindAllStringSubmatch(group("quoted"), -1) {
			value.WriteString(piece[1] + quotedEscape.Replace(piece[2]))
		}
		value.WriteString(plainEscape.ReplaceAllString(group("plain"), "$1"))
		variables[strings.TrimRight(group("name"), blanks)] = value.String()
	}
}
