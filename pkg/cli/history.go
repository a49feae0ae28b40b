package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/report/status"
)

func historyCommand(streams Streams) *cobra.Command {
	var cluster clusterFlags
	var output outputFlag
	command := &cobra.Command{
		Use:               "history POOL",
		Short:             "List a pool's rendered configs, newest first",
		Example:           `  laminate history worker`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cluster.completePool,
		RunE: func(command *cobra.Command, args []string) error {
			_, survey, err := cluster.survey(command.Context(), streams.Err, kube.WithNodes)
			if err != nil {
				return err
			}
			pool, err := survey.Pool(args[0])
			if err != nil {
				return err
			}
			revisions := survey.History(pool)
			if err := survey.Err(); err != nil {
				return err
			}
			if output.structured() {
				return output.print(streams.Out, map[string]any{"pool": args[0], "configs": revisions})
			}
			return historyPage(revisions, pool.Object).print(streams.Out)
		},
	}
	cluster.bind(command)
	output.bind(command, formatText, formatJSON, formatYAML)
	return command
}

func historyPage(revisions []status.Revision, pool *mcv1.MachineConfigPool) (p page) {
	rows := []line{heading("CONFIG", "ROLLED OUT", "NODES", "NOTE")}
	for _, revision := range revisions {
		when := "never"
		if revision.RolledOut != "" {
			when = revision.RolledOut.Time().UTC().Format(time.RFC3339)
		}
		var note span
		switch {
		case revision.Target && pool.Pin() != "":
			note = span{yellow, "target, pinned"}
		case revision.Target:
			note = span{green, "target"}
		case revision.Current:
			note.text = "what the objects give"
		case revision.Rollback:
			note.text = "rollback goes here"
		}
		rows = append(rows, line{{plain, revision.Name}, {plain, when}, {plain, strconv.Itoa(revision.Nodes)}, note})
	}
	p.table("", rows)
	return p
}
