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
	Pools []status.PoolStatus `json:"pools"`
	// Unclaimed are the nodes in no pool, and Idle is about the config CRs that select none.
	Unclaimed []string     `json:"nodesInNoPool,omitempty"`
	Idle      finding.List `json:"configsInNoPool,omitempty"`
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
	display := &display{streams: streams, output: o.output}
	client, s, err := o.cluster.survey(ctx, display.sharing(streams.Err), kube.WithNodes)
	if err != nil {
		return err
	}
	result, err := o.result(s)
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
		s = status.New(cluster, s)
		if result, err = o.result(s); err != nil {
			return err
		}
		return display.show(result)
	})
}

func (o *statusOptions) result(s *status.Survey) (statusResult, error) {
	if o.pool != "" {
		pool, err := s.Pool(o.pool)
		if err != nil {
			return statusResult{}, err
		}
		return statusResult{Pools: []status.PoolStatus{s.Status(pool)}}, s.Err()
	}
	result := statusResult{Pools: []status.PoolStatus{}, Unclaimed: s.Unclaimed(), Idle: s.Idle()}
	for _, pool := range s.Snapshot.Pools {
		result.Pools = append(result.Pools, s.Status(pool))
	}
	return result, s.Err()
}

// stateStyles covers the states of pools and the phases of nodes.
var stateStyles = map[string]style{
	status.StateUpdated: green, status.StateUpdating: cyan, status.StateWaiting: yellow, status.StatePaused: yellow,
	status.StateDegraded: red, string(rollout.Failed): red,
}

func poolState(pool status.PoolStatus) span {
	if pool.Pinned {
		return span{stateStyles[pool.State], pool.State + ", pinned"}
	}
	return span{stateStyles[pool.State], pool.State}
}

func phase(phase rollout.Phase) span { return span{stateStyles[string(phase)], string(phase)} }

func tally(pool status.PoolStatus) string { return fmt.Sprintf("%d/%d", pool.Updated, len(pool.Nodes)) }

func (o *statusOptions) page(result statusResult) (p page) {
	rows := []line{heading("POOL", "STATE", "UPDATED", "TARGET")}
	for _, pool := range result.Pools {
		rows = append(rows, line{{plain, pool.Name}, poolState(pool), {plain, tally(pool)}, {plain, cmp.Or(pool.Target, "<none>")}})
	}
	p.table("", rows)
	if o.pool != "" && len(result.Pools[0].Nodes) > 0 {
		rows = []line{heading("NODE", "STATE", "RUNS")}
		for _, node := range result.Pools[0].Nodes {
			rows = append(rows, line{{plain, node.Name}, phase(node.Phase), {plain, cmp.Or(node.Config, "<none>")}})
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
			return group.Why == note || note.Code == rollout.ReasonHalted && group.Phase == rollout.Failed
		})
	})
}

// maxGroups keeps a fleet in which every node has its own reason to one screen.
const maxGroups = 20

func (p *page) reasons(result statusResult) {
	for _, pool := range result.Pools {
		groups := pool.Groups()
		notes := ownNotes(pool, groups)
		if len(groups)+len(notes) == 0 {
			continue
		}
		p.gap()
		p.add(bold.of("Pool %s", pool.Name))
		for _, note := range notes {
			p.reason("  ", note)
		}
		for _, group := range groups[:min(len(groups), maxGroups)] {
			p.add(span{text: "  "}, phase(group.Phase), plain.of(": %s", lists.FewNames(group.Nodes)))
			p.reason("    ", group.Why)
		}
		if len(groups) > maxGroups {
			p.add(faint.of("  and %d more reasons; -o yaml has them all", len(groups)-maxGroups))
		}
	}
	if len(result.Unclaimed)+len(result.Idle) > 0 || len(result.Pools) == 0 {
		p.gap()
	}
	if len(result.Pools) == 0 {
		p.add(plain.of("There is no pool; laminate install creates the default ones."))
	}
	if len(result.Unclaimed) > 0 {
		p.add(yellow.of("In no pool: "), span{text: lists.FewNames(result.Unclaimed)})
	}
	for _, found := range result.Idle {
		p.add(yellow.of("Not in effect: "), span{text: found.String()})
	}
}

func (p *page) reason(indent string, why rollout.Reason) {
	p.add(span{text: indent}, span{text: why.Message})
	if why.Remedy != "" {
		p.add(cyan.of("%s-> ", indent), span{cyan, why.Remedy})
	}
}
