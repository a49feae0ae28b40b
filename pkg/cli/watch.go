package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// display shows a status that keeps changing: redrawn in place on a terminal, and
// anywhere else as a line for each thing that is new.
type display struct {
	streams Streams
	output  outputFlag

	// last is the status on show, as JSON.
	last []byte
	// said has the lines that the last status gave, and drawn the rows that it takes on a terminal.
	said  map[string]bool
	drawn int
}

// sharing returns a writer whose messages stay on the screen when the display is redrawn.
func (d *display) sharing(messages io.Writer) io.Writer {
	return interruption{messages, d}
}

type interruption struct {
	io.Writer
	display *display
}

func (i interruption) Write(text []byte) (int, error) {
	i.display.drawn = 0
	return i.Writer.Write(text)
}

func (d *display) show(result statusResult) error {
	current, err := json.Marshal(result)
	if err != nil || bytes.Equal(d.last, current) {
		return err
	}
	d.last = current
	switch width, height := terminalSize(d.streams.Out); {
	case d.output.structured():
		if d.output.format == formatYAML {
			printLine(d.streams.Out, "---")
		}
		return d.output.print(d.streams.Out, result)
	case width > 0:
		return d.redraw(progressPage(result).wrapped(width), height)
	default:
		return d.log(result)
	}
}

func (d *display) redraw(p page, height int) error {
	if height > 2 && len(p) >= height {
		p = append(p[:height-2], line{faint.of("and %d more lines", len(p)-height+2)})
	}
	var up string
	if d.drawn > 0 {
		up = fmt.Sprintf("\x1b[%dF\x1b[J", d.drawn)
	}
	d.drawn = len(p)
	// With the terminal's own wrapping off, each line takes exactly one row.
	_, err := io.WriteString(d.streams.Out, up+"\x1b[?7l"+p.text(d.streams.Out)+"\x1b[?7h")
	return err
}

func (d *display) log(result statusResult) error {
	var p page
	said := map[string]bool{}
	for _, text := range progressLines(result.Pools) {
		if said[text] = true; !d.said[text] {
			p.add(plain.of("%s %s", time.Now().Format(time.TimeOnly), text))
		}
	}
	d.said = said
	return p.print(d.streams.Out)
}

// progressLines says where pools stand, in lines that each make sense alone.
func progressLines(pools []status.PoolStatus) (lines []string) {
	for _, pool := range pools {
		lines = append(lines, fmt.Sprintf("%s: %s, %s nodes run %s", pool.Name, poolState(pool).text, tally(pool), pool.Target))
		groups := pool.Groups()
		for _, note := range ownNotes(pool, groups) {
			lines = append(lines, fmt.Sprintf("%s: %s", pool.Name, &note))
		}
		for _, group := range groups {
			lines = append(lines, fmt.Sprintf("%s: %s: %s: %s", pool.Name, lists.FewNames(group.Nodes), group.Phase, &group.Why))
		}
	}
	return lines
}

func progressPage(result statusResult) (p page) {
	nameWidth, tallyWidth := 0, 0
	for _, pool := range result.Pools {
		nameWidth, tallyWidth = max(nameWidth, len(pool.Name)), max(tallyWidth, len(tally(pool)))
	}
	for _, pool := range result.Pools {
		p.add(slices.Concat(line{bold.of("%-*s  ", nameWidth, pool.Name)}, bar(pool), line{plain.of("  %*s  ", tallyWidth, tally(pool)), poolState(pool)})...)
	}
	p.reasons(result)
	return p
}

const barWidth = 30

// bar gives each phase its share, in a character of its own for when there is no colour.
func bar(pool status.PoolStatus) (spans line) {
	nodes := map[rollout.Phase]int{}
	for _, node := range pool.Nodes {
		nodes[node.Phase]++
	}
	total, counted, drawn := max(len(pool.Nodes), 1), 0, 0
	for _, part := range []struct {
		phase rollout.Phase
		cell  string
	}{{rollout.Updated, "█"}, {rollout.Updating, "▒"}, {rollout.Failed, "✗"}} {
		counted += nodes[part.phase]
		cells := max(counted*barWidth/total-drawn, 0)
		if cells == 0 && nodes[part.phase] > 0 && drawn < barWidth {
			cells = 1
		}
		spans, drawn = append(spans, span{phase(part.phase).style, strings.Repeat(part.cell, cells)}), drawn+cells
	}
	return append(spans, span{faint, strings.Repeat("·", barWidth-drawn)})
}
