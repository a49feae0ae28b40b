package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

type statusOptions struct {
	cluster clusterFlags
	output  outputFlag
	watch   bool
	// pool is empty for all of them.
	pool string
}

type statusResult struct {
	Pools           []status.PoolStatus `json:"pools"`
	NodesInNoPool   []string            `json:"nodesInNoPool,omitempty"`
	ConfigsInNoPool finding.List        `json:"configsInNoPool,omitempty"`
}

func statusCommand(streams Streams) *cobra.Command {
	var o statusOptions
	command := &cobra.Command{
		Use:   "status [POOL]",
		Short: "Show where each pool and node stands, and why it waits",
		Long: `Show where each pool stands, the one reason why each node waits, and what to do about it.
With a pool, it lists every node of that pool.`,
		Example: `  laminate status
  laminate status worker --watch`,
		Args:              arguments(0, 1),
		ValidArgsFunction: o.cluster.completePool,
		RunE: func(command *cobra.Command, args []string) error {
			o.pool = cmp.Or(args...)
			return o.run(command.Context(), streams)
		},
	}
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
	command.Flags().BoolVarP(&o.watch, "watch", "w", false, "keep showing changes, until interrupted")
	return command
}

func (o *statusOptions) run(ctx context.Context, streams Streams) error {
	display := &display{out: streams.Out, output: o.output}
	client, survey, err := o.cluster.survey(ctx, display.sharing(streams.Err), kube.WithNodes)
	if err != nil {
		return err
	}
	result, err := o.result(survey)
	switch {
	case err != nil:
		return err
	case !o.watch && o.output.structured():
		return o.output.print(streams.Out, result)
	case !o.watch:
		return o.page(result).printProse(streams.Out)
	}
	if err := display.show(result); err != nil {
		return err
	}
	return client.Follow(ctx, func(cluster status.Cluster) error {
		survey = status.New(cluster, survey)
		result, err := o.result(survey)
		if err != nil {
			return err
		}
		return display.show(result)
	})
}

func (o *statusOptions) result(survey *status.Survey) (statusResult, error) {
	if o.pool != "" {
		pool, err := survey.Pool(o.pool)
		if err != nil {
			return statusResult{}, err
		}
		return statusResult{Pools: []status.PoolStatus{survey.Status(pool)}}, survey.Err()
	}
	result := statusResult{
		Pools:           []status.PoolStatus{},
		NodesInNoPool:   survey.Unclaimed(),
		ConfigsInNoPool: survey.Idle(),
	}
	for _, pool := range survey.Snapshot.Pools {
		result.Pools = append(result.Pools, survey.Status(pool))
	}
	return result, survey.Err()
}

// stateStyles covers the states of pools and the phases of nodes.
var stateStyles = map[string]style{
	status.StateUpdated:    green,
	status.StateUpdating:   cyan,
	status.StateWaiting:    yellow,
	status.StatePaused:     yellow,
	status.StateDegraded:   red,
	string(rollout.Failed): red,
}

func stateSpan(pool status.PoolStatus) span {
	if pool.Pinned {
		return span{stateStyles[pool.State], pool.State + ", pinned"}
	}
	return span{stateStyles[pool.State], pool.State}
}

func phaseSpan(phase rollout.Phase) span { return span{stateStyles[string(phase)], string(phase)} }

func updatedFraction(pool status.PoolStatus) string {
	return fmt.Sprintf("%d/%d", pool.Updated, len(pool.Nodes))
}

func (o *statusOptions) page(result statusResult) (p page) {
	rows := []line{heading("POOL", "STATE", "UPDATED", "TARGET")}
	for _, pool := range result.Pools {
		rows = append(rows, line{
			{plain, pool.Name},
			stateSpan(pool),
			{plain, updatedFraction(pool)},
			{plain, cmp.Or(pool.Target, "<none>")},
		})
	}
	p.table("", rows)
	if o.pool != "" && len(result.Pools[0].Nodes) > 0 {
		rows = []line{heading("NODE", "STATE", "RUNS")}
		for _, node := range result.Pools[0].Nodes {
			runs := cmp.Or(node.Config, "<none>")
			rows = append(rows, line{{plain, node.Name}, phaseSpan(node.Phase), {plain, runs}})
		}
		p.gap()
		p.table("", rows)
	}
	p.reasons(result)
	return p
}

// ownNotes leaves out the notes that a group of nodes gives as its reason anyway.
func ownNotes(pool status.PoolStatus, groups []status.Group) []rollout.Reason {
	return slices.DeleteFunc(slices.Clone(pool.Notes), func(note rollout.Reason) bool {
		return slices.ContainsFunc(groups, func(group status.Group) bool {
			explainsHalt := note.Code == rollout.ReasonHalted && group.Phase == rollout.Failed
			return group.Reason == note || explainsHalt
		})
	})
}

// maxGroups keeps a fleet in which every node has its own reason to one screen.
const maxGroups = 20

func (p *page) reasons(result statusResult) {
	for _, pool := range result.Pools {
		p.poolReasons(pool)
	}
	if len(result.NodesInNoPool)+len(result.ConfigsInNoPool) > 0 || len(result.Pools) == 0 {
		p.gap()
	}
	if len(result.Pools) == 0 {
		p.add(plain.of("There is no pool; laminate install creates the default ones."))
	}
	if len(result.NodesInNoPool) > 0 {
		p.add(yellow.of("In no pool: "), span{text: lists.FewNames(result.NodesInNoPool)})
	}
	for _, found := range result.ConfigsInNoPool {
		p.add(yellow.of("Not in effect: "), span{text: found.String()})
	}
}

func (p *page) poolReasons(pool status.PoolStatus) {
	groups := pool.Groups()
	notes := ownNotes(pool, groups)
	if len(groups) == 0 && len(notes) == 0 {
		return
	}
	p.gap()
	p.add(bold.of("Pool %s", pool.Name))
	for _, note := range notes {
		p.reason("  ", note)
	}
	for _, group := range groups[:min(len(groups), maxGroups)] {
		p.add(span{text: "  "}, phaseSpan(group.Phase), plain.of(": %s", lists.FewNames(group.Nodes)))
		p.reason("    ", group.Reason)
	}
	if len(groups) > maxGroups {
		p.add(faint.of("  and %d more reasons; -o yaml has them all", len(groups)-maxGroups))
	}
}

func (p *page) reason(indent string, reason rollout.Reason) {
	p.add(span{text: indent}, span{text: reason.Message})
	if reason.Remedy != "" {
		p.add(cyan.of("%s-> ", indent), span{cyan, reason.Remedy})
	}
}
