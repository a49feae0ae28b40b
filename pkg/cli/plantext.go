package cli

import (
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
	}
	printProblems(streams.Err, result.Problems)
	if hasError(result.Problems) {
		return nil
	}
	var p page
	for _, object := range result.Objects {
		p.add(signs[object.Op], plain.of(" %s", object.Object))
	}
	for _, pool := range result.Pools {
		p.poolChanges(pool)
		p.gap()
		p.poolRollout(pool, rolloutOf(result.Report, pool))
	}
	p.gap()
	p.add(span{bold, planSummary(result)})
	return p.print(streams.Out)
}

func poolTitle(pool plan.Pool) string {
	switch pool.Op {
	case actions.Added:
		return "Pool " + pool.Name + " (new)"
	case actions.Removed:
		return "Pool " + pool.Name + " (deleted)"
	default:
		return "Pool " + pool.Name
	}
}

// configRow is the name of a rendered config, and its part in a plan.
type configRow struct{ label, config string }

// configRows names the pool's rendered configs, before and after.
func configRows(pool plan.Pool) (rows []configRow) {
	switch {
	case pool.Op == actions.Removed || pool.To == "":
	case pool.From == pool.To:
		rows = append(rows, configRow{"stays on", pool.To})
	case pool.From == "":
		rows = append(rows, configRow{"to", pool.To})
	default:
		rows = append(rows, configRow{"from", pool.From}, configRow{"to", pool.To})
	}
	if pool.Rendered != "" && pool.Rendered != pool.To {
		rows = append(rows, configRow{"objects give", pool.Rendered})
	}
	return rows
}

func (p *page) poolChanges(pool plan.Pool) {
	p.gap()
	p.add(span{bold, poolTitle(pool)})
	var rows []line
	for _, row := range configRows(pool) {
		rows = append(rows, line{{faint, row.label}, {plain, row.config}})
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
	setting := quote(shift.String())
	object := quote(shift.Object.String())
	if shift.By == (finding.Object{}) {
		return fmt.Sprintf("%s of %s comes back", setting, object)
	}
	return fmt.Sprintf("%s of %s is overridden by %s", setting, object, quote(shift.By.String()))
}

var disruptionStyles = map[string]style{
	actions.Drain.String():  yellow,
	actions.Reboot.String(): red,
	plan.Unknown:            red,
}

func (p *page) poolRollout(pool plan.Pool, rollout poolRollout) {
	if rollout.heading != "" {
		p.add(plain.of("  %s", rollout.heading))
	}
	for _, group := range rollout.groups {
		step := span{disruptionStyles[group.Disruption], group.String()}
		p.add(span{text: "    "}, step, span{faint, nodesSuffix(group.nodes)})
	}
	for _, note := range pool.Notes {
		p.add(plain.of("  Note: %s", note))
	}
	for _, obstacle := range pool.Obstacles {
		p.add(yellow.of("  In the way: "), span{plain, obstacle.Message}, span{faint, nodesSuffix(obstacle.Nodes)})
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

// poolRollout is what the nodes of a pool do.
type poolRollout struct {
	heading string
	groups  []stepGroup
}

// stepGroup is the nodes that take the same step.
type stepGroup struct {
	plan.Step
	nodes []string
}

func rolloutOf(report *plan.Report, pool plan.Pool) poolRollout {
	if report.Offline && pool.Step != nil {
		return poolRollout{heading: "On each node:", groups: []stepGroup{{Step: *pool.Step}}}
	}
	return poolRollout{heading: nodesHeading(pool), groups: groupByStep(pool.Nodes)}
}

func nodesHeading(pool plan.Pool) string {
	allInWaves := len(pool.Waves) > 0 && len(slices.Concat(pool.Waves...)) == len(pool.Nodes)
	switch {
	case allInWaves:
		return fmt.Sprintf("%s in %s:", count(len(pool.Nodes), "node"), count(len(pool.Waves), "wave"))
	case len(pool.Nodes) > 0:
		return count(len(pool.Nodes), "node") + ":"
	case pool.Op == actions.Removed || len(pool.Notes) > 0: // some of the pool's nodes may be leaving
		return ""
	default:
		return "No node is touched."
	}
}

func groupByStep(nodes []plan.Node) (groups []stepGroup) {
	index := map[string]int{}
	for _, node := range nodes {
		step := node.String()
		i, seen := index[step]
		if !seen {
			i = len(groups)
			index[step] = i
			groups = append(groups, stepGroup{Step: node.Step})
		}
		groups[i].nodes = append(groups[i].nodes, node.Name)
	}
	return groups
}

// disruptionPhrases are in the order of a summary, the worst first.
var disruptionPhrases = []struct{ disruption, phrase string }{
	{plan.Unknown, "with unknown actions"},
	{actions.Reboot.String(), "with a reboot"},
	{actions.Drain.String(), "with a drain"},
	{actions.Restart.String(), "with a service restart"},
	{actions.Reload.String(), "with a reload"},
	{actions.None.String(), "with no restart"},
}

// planSummary counts nodes by their disruption or, with no cluster, pools.
func planSummary(result planResult) string {
	objects := count(len(result.Objects), "object") + " to change"
	switch {
	case !result.Changed:
		return "No changes."
	case !result.TouchesNodes:
		return objects + ". No node is touched."
	}
	byDisruption := map[string]int{}
	total := 0
	for _, pool := range result.Pools {
		for _, group := range rolloutOf(result.Report, pool).groups {
			size := max(len(group.nodes), 1) // a group with no nodes stands for its pool
			byDisruption[group.Disruption] += size
			total += size
		}
	}
	updates := count(total, "node")
	if result.Offline {
		updates = count(total, "pool")
	}
	var parts []string
	for _, entry := range disruptionPhrases {
		switch number := byDisruption[entry.disruption]; {
		case number == total:
			return fmt.Sprintf("%s. %s to update, %s.", objects, updates, entry.phrase)
		case number > 0:
			parts = append(parts, fmt.Sprintf("%d %s", number, entry.phrase))
		}
	}
	return fmt.Sprintf("%s. %s to update: %s.", objects, updates, strings.Join(parts, ", "))
}
