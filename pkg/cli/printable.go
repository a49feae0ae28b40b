package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// printLine writes one line in which nothing that a user typed can steer the terminal.
func printLine(out io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(out, printable(fmt.Sprintf(format, args...))) // there is nowhere else to say it
}

// printable escapes control and formatting characters, tabs aside.
func printable(text string) string {
	if !strings.ContainsFunc(text, isBeyondPrintableASCII) {
		return text
	}
	var result strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsGraphic(r) {
			result.WriteRune(r)
		} else {
			result.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return result.String()
}

// steersTerminal finds control and formatting characters, newlines and tabs aside.
func steersTerminal(r rune) bool {
	return isBeyondPrintableASCII(r) && r != '\n' && r != '\t' && !unicode.IsGraphic(r)
}

func isBeyondPrintableASCII(r rune) bool { return r < ' ' || r > '~' }
