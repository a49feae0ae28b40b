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
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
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

// count writes a number and its noun, such as "1 error" or "2 errors".
func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return strconv.Itoa(number) + " " + noun
}
