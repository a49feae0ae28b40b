package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// display shows a status that keeps changing: redrawn in place on a terminal, and
// anywhere else as a line for each thing that is new.
type display struct {
	out    io.Writer
	output outputFlag

	// last is the status on show, as JSON.
	last []byte
	// lastLines are the progressLines of the last status, when out is no terminal.
	lastLines map[string]bool
	// rowsDrawn is how many rows of a terminal the next status overwrites.
	rowsDrawn int
}

// sharing returns a writer whose messages stay on the screen when the display is redrawn.
func (d *display) sharing(messages io.Writer) io.Writer {
	return interruption{messages, d}
}

// interruption makes a display start afresh below whatever is written.
type interruption struct {
	io.Writer
	display *display
}

func (i interruption) Write(text []byte) (int, error) {
	i.display.rowsDrawn = 0
	return i.Writer.Write(text)
}

func (d *display) show(result statusResult) error {
	current, err := json.Marshal(result)
	if err != nil || bytes.Equal(d.last, current) {
		return err
	}
	d.last = current
	switch width, height := terminalSize(d.out); {
	case d.output.structured():
		if d.output.format == formatYAML {
			printLine(d.out, "---")
		}
		return d.output.print(d.out, result)
	case width > 0:
		return d.redraw(progressPage(result).wrapped(width), height)
	default:
		return d.log(result)
	}
}

// A terminal's control sequences.
const (
	eraseRowsAbove = "\x1b[%dF\x1b[J"
	wrappingOff    = "\x1b[?7l"
	wrappingOn     = "\x1b[?7h"
)

func (d *display) redraw(p page, height int) error {
	if height > 2 && len(p) >= height {
		shown := height - 2 // the count and the cursor take a row each
		p = append(p[:shown], line{faint.of("and %d more lines", len(p)-shown)})
	}
	var erase string
	if d.rowsDrawn > 0 {
		erase = fmt.Sprintf(eraseRowsAbove, d.rowsDrawn)
	}
	d.rowsDrawn = len(p)
	// With the terminal's own wrapping off, each line takes exactly one row.
	_, err := io.WriteString(d.out, erase+wrappingOff+p.text(d.out)+wrappingOn)
	return err
}

func (d *display) log(result statusResult) error {
	var p page
	lines := map[string]bool{}
	for _, text := range progressLines(result.Pools) {
		lines[text] = true
		if !d.lastLines[text] {
			p.add(plain.of("%s %s", time.Now().Format(time.TimeOnly), text))
		}
	}
	d.lastLines = lines
	return p.print(d.out)
}

// progressLines says where pools stand, in lines that each make sense alone.
func progressLines(pools []status.PoolStatus) (lines []string) {
	for _, pool := range pools {
		state := stateSpan(pool).text
		summary := fmt.Sprintf("%s: %s, %s nodes run %s", pool.Name, state, updatedFraction(pool), pool.Target)
		lines = append(lines, summary)
		groups := pool.Groups()
		for _, note := range ownNotes(pool, groups) {
			lines = append(lines, fmt.Sprintf("%s: %s", pool.Name, &note))
		}
		for _, group := range groups {
			nodes := lists.FewNames(group.Nodes)
			lines = append(lines, fmt.Sprintf("%s: %s: %s: %s", pool.Name, nodes, group.Phase, &group.Reason))
		}
	}
	return lines
}

func progressPage(result statusResult) (p page) {
	var nameWidth, fractionWidth int
	for _, pool := range result.Pools {
		nameWidth = max(nameWidth, len(pool.Name))
		fractionWidth = max(fractionWidth, len(updatedFraction(pool)))
	}
	for _, pool := range result.Pools {
		row := line{bold.of("%-*s  ", nameWidth, pool.Name)}
		row = append(row, bar(pool)...)
		row = append(row, plain.of("  %*s  ", fractionWidth, updatedFraction(pool)), stateSpan(pool))
		p.add(row...)
	}
	p.reasons(result)
	return p
}

const barWidth = 30

// barParts give each phase a character of its own, for when there is no colour.
var barParts = []struct {
	phase rollout.Phase
	cell  string
}{
	{rollout.Updated, "█"},
	{rollout.Updating, "▒"},
	{rollout.Failed, "✗"},
}

// bar gives each phase its share, and at least one cell if any node is in that phase.
func bar(pool status.PoolStatus) (spans line) {
	nodes := map[rollout.Phase]int{}
	for _, node := range pool.Nodes {
		nodes[node.Phase]++
	}
	total := max(len(pool.Nodes), 1)
	var nodesDrawn, cellsDrawn int
	for _, part := range barParts {
		nodesDrawn += nodes[part.phase]
		cells := max(nodesDrawn*barWidth/total-cellsDrawn, 0)
		if cells == 0 && nodes[part.phase] > 0 && cellsDrawn < barWidth {
			cells = 1
		}
		spans = append(spans, span{phaseSpan(part.phase).style, strings.Repeat(part.cell, cells)})
		cellsDrawn += cells
	}
	return append(spans, span{faint, strings.Repeat("·", barWidth-cellsDrawn)})
}
