package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/manifest"
)

func validateCommand(streams Streams) *cobra.Command {
	var files fileFlags
	var output outputFlag
	command := &cobra.Command{
		Use:   "validate -f PATH...",
		Short: "Check manifests, with no cluster",
		Long: `Check manifests as the controller would, alone and merged, with no cluster.
Each problem has its file, line, field and cause. The exit code is 1 if there is an error.`,
		Example: `  laminate validate -f nodes/
  laminate validate -k overlays/production`,
		RunE: func(_ *cobra.Command, args []string) error {
			set, err := files.load(args)
			if err != nil {
				return err
			}
			snapshot, strays := evaluateOffline(set)
			problems := set.Report(append(strays, snapshot.Findings()...))
			if output.structured() {
				return printValidity(streams.Out, output, problems)
			}
			if err := checkProblems(streams.Out, problems); err != nil {
				return err
			}
			printLine(streams.Out, "%s valid, %s", count(set.Len(), "object"), count(len(problems), "warning"))
			return nil
		},
	}
	files.bind(command, streams)
	output.bind(command, formatText, formatJSON, formatYAML)
	return command
}

// printValidity is checkProblems for JSON and YAML.
func printValidity(out io.Writer, output outputFlag, problems []manifest.Problem) error {
	result := map[string]any{
		"valid":    !hasError(problems),
		"problems": append([]manifest.Problem{}, problems...), // an empty list, never null
	}
	if err := output.print(out, result); err != nil {
		return err
	}
	if hasError(problems) {
		return exitCode(1)
	}
	return nil
}
