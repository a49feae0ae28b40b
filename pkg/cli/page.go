package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// style is the parameter of a terminal's colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// span is text in one style.
type span struct {
	style style
	text  string
}

func (s style) of(format string, args ...any) span { return span{s, fmt.Sprintf(format, args...)} }

func (s span) width() int { return utf8.RuneCountInString(printable(s.text)) }

// line is a line of output, of any text: it is made safe when it is written.
type line []span

// page gathers a command's output.
type page []line

func (p *page) add(spans ...span) { *p = append(*p, spans) }

// gap separates two paragraphs.
func (p *page) gap() {
	if len(*p) > 0 && len((*p)[len(*p)-1]) > 0 {
		p.add()
	}
}

// table adds rows with their cells in columns. An empty cell at the end of a row takes no room.
func (p *page) table(indent string, rows []line) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], cell.width())
		}
	}
	for _, row := range rows {
		var spans line
		padding := indent // written only when a cell follows
		for i, cell := range row {
			if cell.text != "" {
				spans = append(spans, span{text: padding}, cell)
				padding = ""
			}
			padding += strings.Repeat(" ", widths[i]+2-cell.width())
		}
		p.add(spans...)
	}
}

func heading(titles ...string) (row line) {
	for _, title := range titles {
		row = append(row, span{bold, title})
	}
	return row
}

// terminalSize returns zeros for a pipe, a file, or a terminal that knows no control sequences.
func terminalSize(out io.Writer) (width, height int) {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0, 0
	}
	width, height, _ = term.GetSize(int(file.Fd())) // a terminal with no size counts as a pipe
	return width, height
}

func (p page) print(out io.Writer) error {
	_, err := io.WriteString(out, p.text(out))
	return err
}

func (p page) text(out io.Writer) string {
	width, _ := terminalSize(out)
	colour := width > 0 && os.Getenv("NO_COLOR") == ""
	var text strings.Builder
	for _, spans := range p {
		for _, span := range spans {
			if colour && span.style != plain {
				fmt.Fprintf(&text, "\x1b[%sm%s\x1b[0m", span.style, printable(span.text))
			} else {
				text.WriteString(printable(span.text))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// wrapped fits a page to a width. With no width it changes nothing, so that a pipe gets
// one line for each thing.
func (p page) wrapped(width int) (result page) {
	if width == 0 {
		return p
	}
	for _, spans := range p {
		result = append(result, spans.wrapped(width)...)
	}
	return result
}

// wrapped breaks a line at spaces. Later rows are indented to the start of the span in
// which the first break fell.
func (l line) wrapped(width int) (rows []line) {
	var row line
	column, indent := 0, 0
	for _, part := range l {
		partStart := column
		text := strings.ReplaceAll(printable(part.text), "\t", " ")
		for word := range strings.SplitAfterSeq(text, " ") {
			length := utf8.RuneCountInString(strings.TrimSuffix(word, " "))
			overflows := length > 0 && column+length >= width
			if overflows && column > indent {
				if indent == 0 {
					indent = min(max(partStart, 2), width/2)
				}
				rows = append(rows, row)
				row = line{{text: strings.Repeat(" ", indent)}}
				column = indent
			}
			row.extend(span{part.style, word})
			column += utf8.RuneCountInString(word)
		}
	}
	return append(rows, row)
}

// extend adds text to a line's last span if the style is the same, and as a new span otherwise.
func (l *line) extend(next span) {
	if last := len(*l) - 1; last >= 0 && (*l)[last].style == next.style {
		(*l)[last].text += next.text
		return
	}
	*l = append(*l, next)
}

// printProse is print for a page with no file contents, which may be wrapped.
func (p page) printProse(out io.Writer) error {
	width, _ := terminalSize(out)
	return p.wrapped(width).print(out)
}

// count writes a number and its noun, such as "1 error" or "2 errors".
func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return strconv.Itoa(number) + " " + noun
}
