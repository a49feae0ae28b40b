package cli

import (
	"fmt"
	"strings"

	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/plan"
)

// maxComment keeps a plan within the 65,536 characters of a comment on GitHub.
const maxComment = 60_000

// markdown is a comment in the making. Whatever a user wrote goes into code spans and
// blocks, where it can neither end them nor become a link, a mention or HTML.
type markdown struct{ strings.Builder }

func (m *markdown) line(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

// fence returns a run of backticks that is longer than any in the text.
func fence(text string, least int) string {
	run := 0
	for i := range len(text) {
		if text[i] == '`' {
			run++
		} else {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	text = printable(text)
	if strings.HasPrefix(text, "`") || strings.HasSuffix(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

// block adds a diff under a list item.
func (m *markdown) block(lines []span) {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("  " + printable(line.text) + "\n")
	}
	m.line("  %[1]sdiff\n%[2]s  %[1]s", fence(text.String(), 3), text.String())
}

// detail is how much of each change a comment holds.
type detail int

const (
	withDiffs detail = iota
	withTitles
	withCounts
)

// planMarkdown gives up detail until the plan fits. What the nodes will do is given up last.
func planMarkdown(result planResult) (text string) {
	for level := withDiffs; level <= withCounts; level++ {
		var m markdown
		m.plan(result, level)
		text = m.String()
		if len(text) <= maxComment {
			return text
		}
	}
	// At the last level every line stands alone, so a cut leaves no block open.
	lastNewline := strings.LastIndexByte(text[:maxComment], '\n')
	return text[:lastNewline+1] + "\n_Cut short here._\n"
}

var verbs = map[actions.Op]string{actions.Added: "Add", actions.Changed: "Change", actions.Removed: "Remove"}

func (m *markdown) plan(result planResult, level detail) {
	m.line("## Laminate plan\n")
	if hasError(result.Problems) {
		m.line("**There is no plan, since the change has errors.**")
	} else {
		m.line("**%s**", planSummary(result))
	}
	if level > withDiffs {
		m.line("\n_Details are left out to fit a comment. Run `laminate plan` for all of them._")
	}
	objects := result.Objects
	if level == withCounts {
		objects = nil
	}
	if len(result.Problems) > 0 || len(objects) > 0 {
		m.line("")
	}
	for _, problem := range result.Problems {
		m.line("- %s", code(problem.String()))
	}
	for _, object := range objects {
		m.line("- %s %s", verbs[object.Op], code(object.String()))
	}
	for _, pool := range result.Pools {
		m.line("\n### %s\n", poolTitle(pool)) // a pool's name is a DNS name
		m.rollout(pool, rolloutOf(result.Report, pool))
		m.changes(pool, level)
	}
}

func (m *markdown) rollout(pool plan.Pool, rollout poolRollout) {
	for _, row := range configRows(pool) {
		m.line("- %s%s %s", strings.ToUpper(row.label[:1]), row.label[1:], code(row.config))
	}
	if rollout.heading != "" {
		m.line("- %s", rollout.heading)
	}
	for _, group := range rollout.groups {
		m.line("  - %s", code(group.String()+nodesSuffix(group.nodes)))
	}
	for _, note := range pool.Notes {
		m.line("- Note: %s", code(note))
	}
	for _, obstacle := range pool.Obstacles {
		m.line("- **In the way:** %s", code(obstacle.String()+nodesSuffix(obstacle.Nodes)))
	}
}

func (m *markdown) changes(pool plan.Pool, level detail) {
	if len(pool.Changes)+len(pool.Shifts) == 0 {
		return
	}
	if level == withCounts {
		m.line("- %s", count(len(pool.Changes), "change"))
		return
	}
	m.line("\n#### Changes\n")
	for _, change := range pool.Changes {
		text := verbs[change.Op] + " " + code(changeTitle(change))
		if cause := changeCause(change); cause != "" {
			text += " (" + code(cause) + ")"
		}
		m.line("- %s", text)
		if body := changeBody(change); len(body) > 0 && level == withDiffs {
			m.block(body)
		}
	}
	for _, shift := range pool.Shifts {
		m.line("- %s", shiftText(shift, code))
	}
}
