package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/report/diff"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/plan"
	"github.com/laminate-project/laminate/pkg/report/status"
)

type diffOptions struct {
	cluster clusterFlags
	output  outputFlag
	secrets explain.Secrets
}

type diffResult struct {
	From    string            `json:"from"`
	To      string            `json:"to"`
	Changes []diff.Difference `json:"changes"`
	Step    plan.Step         `json:"step"`
}

func diffCommand(streams Streams) *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Compare two rendered configs",
		Long: `Compare two rendered configs of the cluster. Each is a name, the start of a name or hash, or a
pool, which stands for its target. With only a pool, it shows that pool's last change.

The exit code is 0 if they are the same, 1 if they differ, and 2 on an error.`,
		Example: `  laminate diff worker
  laminate diff 3f2a91 worker
  laminate diff worker infra`,
		Args:              arguments(1, 2),
		Annotations:       map[string]string{exitsLikeDiff: ""},
		ValidArgsFunction: o.complete,
		RunE: func(command *cobra.Command, args []string) error {
			return o.run(command.Context(), streams, args)
		},
	}
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
	bindSecrets(command, &o.secrets)
	return command
}

func (o *diffOptions) complete(command *cobra.Command, _ []string, typed string) ([]string, directive) {
	pools := o.cluster.names(command, mcv1.KindMachineConfigPool)
	configs := o.cluster.renderedNames(command, "")
	return startingWith(typed, append(pools, configs...))
}

func (o *diffOptions) run(ctx context.Context, streams Streams, args []string) error {
	_, survey, err := o.cluster.survey(ctx, streams.Err, kube.ObjectsOnly)
	if err != nil {
		return err
	}
	result := diffResult{Changes: []diff.Difference{}}
	if result.From, result.To, err = diffSides(survey, args); err != nil {
		return err
	}
	from, fromErr := survey.Open(result.From)
	to, toErr := survey.Open(result.To)
	if err := cmp.Or(survey.Err(), fromErr, toErr); err != nil {
		return err
	}
	result.Changes = append(result.Changes, diff.Configs(from, to, o.secrets)...)
	result.Step = plan.NewStep(from, to)
	if o.output.structured() {
		err = o.output.print(streams.Out, result)
	} else {
		err = diffPage(result).print(streams.Out)
	}
	if err == nil && len(result.Changes) > 0 {
		return exitCode(1)
	}
	return err
}

func diffSides(survey *status.Survey, args []string) (from, to string, err error) {
	if len(args) == 2 {
		from, fromErr := survey.Resolve(args[0], "")
		to, toErr := survey.Resolve(args[1], "")
		return from, to, cmp.Or(fromErr, toErr)
	}
	if strings.HasPrefix(args[0], "rendered-") {
		return "", "", fmt.Errorf("name a second config or pool to compare %s with", args[0])
	}
	pool, err := survey.Pool(args[0])
	if err != nil {
		return "", "", err
	}
	from, err = previousConfig(survey, pool)
	return from, survey.TargetName(pool), err
}

func diffPage(result diffResult) (p page) {
	p.table("", []line{{{faint, "from"}, {plain, result.From}}, {{faint, "to"}, {plain, result.To}}})
	p.gap()
	if len(result.Changes) == 0 {
		p.add(bold.of("No differences."))
		return p
	}
	p.changes("", result.Changes)
	p.gap()
	p.add(bold.of("On each node: "), span{disruptionStyles[result.Step.Disruption], result.Step.String()})
	return p
}
