package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/plan"
)

func printPlan(streams Streams, output outputFlag, result planResult) error {
	switch {
	case output.structured():
		return output.print(streams.Out, result)
	case output.format == formatMarkdown:
		_, err := io.WriteString(streams.Out, planMarkdown(result))
		return err
	case printProblems(streams.Err, result.Problems):
		return nil
	}
	var p page
	for _, object := range result.Objects {
		p.add(signs[object.Op], plain.of(" %s", object.Object))
	}
	for _, pool := range result.Pools {
		p.poolChanges(pool)
		p.gap()
		p.poolRollout(pool, result.Offline)
	}
	p.gap()
	p.add(span{bold, planSummary(result)})
	return p.print(streams.Out)
}

func poolTitle(pool plan.Pool) string {
	return "Pool " + pool.Name + map[actions.Op]string{actions.Added: " (new)", actions.Removed: " (deleted)"}[pool.Op]
}

// configRows names the pool's rendered configs, before and after.
func configRows(pool plan.Pool) (rows [][2]string) {
	switch {
	case pool.Op == actions.Removed || pool.To == "":
	case pool.From == pool.To:
		rows = append(rows, [2]string{"stays on", pool.To})
	case pool.From == "":
		rows = append(rows, [2]string{"to", pool.To})
	default:
		rows = append(rows, [2]string{"from", pool.From}, [2]string{"to", pool.To})
	}
	if pool.Rendered != "" && pool.Rendered != pool.To {
		rows = append(rows, [2]string{"objects give", pool.Rendered})
	}
	return rows
}

func (p *page) poolChanges(pool plan.Pool) {
	p.gap()
	p.add(span{bold, poolTitle(pool)})
	var rows []line
	for _, row := range configRows(pool) {
		rows = append(rows, line{{faint, row[0]}, {plain, row[1]}})
	}
	p.table("  ", rows)
	p.gap()
	p.changes("  ", pool.Changes)
	p.gap()
	for _, shift := range pool.Shifts {
		p.add(yellow.of("  %s", shiftText(shift, func(text string) string { return text })))
	}
}

func shiftText(shift explain.Shift, quote func(string) string) string {
	if shift.By == (finding.Object{}) {
		return fmt.Sprintf("%s of %s comes back", quote(shift.String()), quote(shift.Object.String()))
	}
	return fmt.Sprintf("%s of %s is overridden by %s", quote(shift.String()), quote(shift.Object.String()), quote(shift.By.String()))
}

var disruptionStyles = map[string]style{actions.Drain.String(): yellow, actions.Reboot.String(): red, plan.Unknown: red}

func (p *page) poolRollout(pool plan.Pool, offline bool) {
	if text := rolloutText(pool, offline); text != "" {
		p.add(plain.of("  %s", text))
	}
	for _, group := range stepGroups(pool, offline) {
		p.add(span{text: "    "}, span{disruptionStyles[group.Disruption], group.String()}, faint.of("%s", nodesSuffix(group.nodes)))
	}
	for _, note := range pool.Notes {
		p.add(plain.of("  Note: %s", note))
	}
	for _, obstacle := range pool.Obstacles {
		p.add(yellow.of("  In the way: "), plain.of("%s", obstacle.Message), faint.of("%s", nodesSuffix(obstacle.Nodes)))
		if obstacle.Remedy != "" {
			p.add(cyan.of("    -> %s", obstacle.Remedy))
		}
	}
}

func nodesSuffix(nodes []string) string {
	if len(nodes) == 0 {
		return ""
	}
	return " (" + lists.FewNames(nodes) + ")"
}

// rolloutText introduces a pool's stepGroups.
func rolloutText(pool plan.Pool, offline bool) string {
	switch {
	case offline && pool.Step != nil:
		return "On each node:"
	case len(pool.Waves) > 0 && len(slices.Concat(pool.Waves...)) == len(pool.Nodes):
		return fmt.Sprintf("%s in %s:", count(len(pool.Nodes), "node"), count(len(pool.Waves), "wave"))
	case len(pool.Nodes) > 0:
		return count(len(pool.Nodes), "node") + ":"
	case pool.Op == actions.Removed || len(pool.Notes) > 0: // some of its nodes may be leaving
		return ""
	default:
		return "No node is touched."
	}
}

type stepGroup struct {
	plan.Step
	nodes []string
}

// stepGroups gathers the nodes that do the same.
func stepGroups(pool plan.Pool, offline bool) (groups []stepGroup) {
	if offline && pool.Step != nil {
		return []stepGroup{{Step: *pool.Step}}
	}
	index := map[string]int{}
	for _, node := range pool.Nodes {
		key := node.String()
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, stepGroup{Step: node.Step})
		}
		groups[index[key]].nodes = append(groups[index[key]].nodes, node.Name)
	}
	return groups
}

func planSummary(result planResult) string {
	objects := count(len(result.Objects), "object") + " to change"
	switch {
	case !result.Changed:
		return "No changes."
	case !result.TouchesNodes:
		return objects + ". No node is touched."
	}
	tally, total, noun := map[string]int{}, 0, "node"
	for _, pool := range result.Pools {
		for _, group := range stepGroups(pool, result.Offline) {
			tally[group.Disruption] += cmp.Or(len(group.nodes), 1)
			total += cmp.Or(len(group.nodes), 1)
		}
	}
	if result.Offline {
		noun = "pool"
	}
	var parts []string
	for _, kind := range [][2]string{
		{plan.Unknown, "with unknown actions"}, {actions.Reboot.String(), "with a reboot"}, {actions.Drain.String(), "with a drain"},
		{actions.Restart.String(), "with a service restart"}, {actions.Reload.String(), "with a reload"}, {actions.None.String(), "with no restart"},
	} {
		if n := tally[kind[0]]; n == total {
			return fmt.Sprintf("%s. %s to update, %s.", objects, count(total, noun), kind[1])
		} else if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind[1]))
		}
	}
	return fmt.Sprintf("%s. %s to update: %s.", objects, count(total, noun), strings.Join(parts, ", "))
}
