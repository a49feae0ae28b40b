package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/plan"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

type rollbackOptions struct {
	cluster       clusterFlags
	output        outputFlag
	secrets       explain.Secrets
	to            string
	clear, dryRun bool
}

func rollbackCommand(streams Streams) *cobra.Command {
	var o rollbackOptions
	command := &cobra.Command{
		Use:   "rollback POOL [--to NAME | --clear]",
		Short: "Pin a pool to an earlier config, or let it follow its objects again",
		Long: `Pin a pool to the config before its current one, or to any in its history. The nodes go back
within the pool's maxUnavailable, windows and holds, failed nodes first.

The pin is an annotation, which a Git sync leaves alone. It changes no other object, and no
change to them reaches the pool until you remove it with --clear.`,
		Example: `  laminate rollback worker
  laminate rollback worker --to 3f2a91 --dry-run
  laminate rollback worker --clear`,
		Args:              arguments(1, 1),
		ValidArgsFunction: o.cluster.completePool,
		RunE: func(command *cobra.Command, args []string) error {
			return o.run(command.Context(), streams, args[0])
		},
	}
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
	bindSecrets(command, &o.secrets)
	command.Flags().StringVar(&o.to, "to", "", "rendered config to go to, or the start of its hash")
	command.Flags().BoolVar(&o.clear, "clear", false, "remove the pin, so that the pool follows its objects again")
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show what would happen")
	command.MarkFlagsMutuallyExclusive("to", "clear")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("to") && o.to == "" { // a script's unset variable must not pick a config
			return errors.New("--to needs the name of a rendered config")
		}
		return nil
	}
	completeFlag(command, "to", func(command *cobra.Command, args []string, typed string) ([]string, directive) {
		return startingWith(typed, o.cluster.renderedNames(command, cmp.Or(args...)))
	})
	return command
}

func previousConfig(survey *status.Survey, pool *evaluate.Pool) (string, error) {
	if name := survey.Previous(pool); name != "" {
		return name, nil
	}
	const format = "pool %[1]s has no earlier config that all its nodes ran; name one from laminate history %[1]s"
	return "", fmt.Errorf(format, pool.Object.Name)
}

// pin returns the annotation's new value, which is nil for --clear.
func (o *rollbackOptions) pin(survey *status.Survey, pool *evaluate.Pool) (*string, error) {
	if o.clear {
		return nil, nil
	}
	name, err := previousConfig(survey, pool)
	if o.to != "" {
		name, err = survey.Resolve(o.to, pool.Object.Name)
	}
	if err != nil {
		return nil, err
	}
	if _, err := survey.Open(name); err != nil {
		return nil, err
	}
	return &name, nil
}

func (o *rollbackOptions) run(ctx context.Context, streams Streams, name string) error {
	client, survey, err := o.cluster.survey(ctx, streams.Err, kube.WithNodes)
	if err != nil {
		return err
	}
	pool, err := survey.Pool(name)
	if err != nil {
		return err
	}
	pin, err := o.pin(survey, pool)
	if err != nil {
		return err
	}
	pinned := pool.Object.DeepCopy()
	delete(pinned.Annotations, mcv1.PinAnnotation)
	if pin != nil {
		metav1.SetMetaDataAnnotation(&pinned.ObjectMeta, mcv1.PinAnnotation, *pin)
	}
	var changes []dryrun.ObjectChange
	if pinned.Annotations[mcv1.PinAnnotation] != pool.Object.Annotations[mcv1.PinAnnotation] {
		changes = []dryrun.ObjectChange{{Object: pool.Source(), Op: actions.Changed}}
	}
	report, err := plan.Compare(survey, survey.Snapshot.Objects.With(pinned), changes, o.secrets)
	if err != nil {
		return err
	}
	if len(changes) > 0 && !o.dryRun {
		if err := client.Annotate(ctx, pool.Source(), kube.Annotations{mcv1.PinAnnotation: pin}); err != nil {
			return err
		}
	}
	if o.output.structured() {
		return o.output.print(streams.Out, newPlanResult(report, nil))
	}
	return o.page(report, pinned).print(streams.Out)
}

func (o *rollbackOptions) page(report *plan.Report, pool *mcv1.MachineConfigPool) (p page) {
	isThePin := func(obstacle plan.Obstacle) bool { return obstacle.Code == rollout.ReasonPinned }
	for _, changed := range report.Pools {
		if changed.Name != pool.Name {
			continue
		}
		changed.Obstacles = slices.DeleteFunc(changed.Obstacles, isThePin) // the last lines tell of the pin
		p.poolChanges(changed)
		p.gap()
		p.poolRollout(changed, rolloutOf(report, changed))
		p.gap()
	}
	switch pinned := rollout.Pinned(pool); {
	case o.dryRun:
		p.add(bold.of("Nothing was changed, since this is a dry run."))
	case pinned != nil:
		p.add(bold.of("Pool %s is pinned to %s.", pool.Name, pool.Pin()))
		p.add(plain.of("No change to its objects reaches its nodes; %s.", pinned.Remedy))
	case len(report.Objects) == 0:
		p.add(bold.of("Pool %s is not pinned; it follows its objects.", pool.Name))
	default:
		p.add(bold.of("Pool %s follows its objects again.", pool.Name))
	}
	return p
}
