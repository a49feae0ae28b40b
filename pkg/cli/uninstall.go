package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/setup"
)

type uninstallOptions struct {
	cluster                clusterFlags
	keepHosts, yes, dryRun bool
	timeout                time.Duration
}

func uninstallCommand(streams Streams) *cobra.Command {
	var o uninstallOptions
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Restore the hosts and remove Laminate",
		Long: `Show what removing Laminate will do, ask, and do it. Hosts get their own files and
settings back through a normal rollout, unless --keep-hosts is given. Either way the agent
leaves every host, and the CRDs go with all their objects. If it is interrupted, run it again.`,
		Example: `  laminate uninstall --dry-run
  laminate uninstall
  laminate uninstall --keep-hosts --yes`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command, streams) },
	}
	flags := command.Flags()
	flags.BoolVar(&o.keepHosts, "keep-hosts", false, "leave the hosts configured as they are")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only show the steps")
	flags.DurationVar(&o.timeout, "timeout", 0, "give up after this long (default never)")
	o.cluster.bind(command)
	return command
}

func (o *uninstallOptions) run(command *cobra.Command, streams Streams) error {
	config, err := o.cluster.Config()
	if err != nil {
		return err
	}
	cluster, err := o.cluster.connectForSetup(streams.Err)
	if err != nil {
		return err
	}
	hosts := setup.RestoreHosts
	if o.keepHosts {
		hosts = setup.KeepHosts
	}
	steps, err := cluster.PlanUninstall(command.Context(), hosts)
	if err != nil {
		return err
	}
	if len(steps) == 0 {
		printLine(streams.Out, "Laminate is not installed on %s.", config.Host)
		return nil
	}
	printLine(streams.Out, "To remove Laminate from %s:", config.Host)
	for i, step := range steps {
		printLine(streams.Out, "  %d. %s", i+1, step.What)
	}
	if o.dryRun {
		return nil
	}
	if !o.yes {
		if confirmed := askToGoOn(streams); !confirmed {
			return errors.New("not confirmed, so nothing was changed; answer yes, or pass --yes")
		}
		// The cluster may have changed while the question stood.
		if steps, err = cluster.PlanUninstall(command.Context(), hosts); err != nil {
			return err
		}
	}
	ctx, cancel := withOptionalTimeout(command.Context(), o.timeout)
	defer cancel()
	for i, step := range steps {
		printLine(streams.Err, "step %d of %d", i+1, len(steps))
		if err := step.Run(ctx); err != nil {
			return err
		}
	}
	printLine(streams.Out, "Laminate is removed.")
	return nil
}

func askToGoOn(streams Streams) bool {
	fmt.Fprint(streams.Err, "Type yes to go on: ")
	answer, _ := bufio.NewReader(streams.In).ReadString('\n') // no answer is no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "yes" || answer == "y"
}
