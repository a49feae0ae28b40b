package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/status"
)

type waitOptions struct {
	files   fileFlags
	cluster clusterFlags
	output  outputFlag
	timeout time.Duration
}

func waitCommand(streams Streams) *cobra.Command {
	var o waitOptions
	command := &cobra.Command{
		Use:   "wait -f PATH...",
		Short: "Wait until applied manifests are in effect on every node",
		Long: `Wait until the objects in the manifests are in effect on every node of the pools that they
reach. It is safe to run straight after kubectl apply.

It fails at once, with the cause, if an object is invalid, missing or not as in its file, or
if a pool does not render, is pinned to another config or has a failed node. It keeps waiting
through a pause, a closed window and a disruption budget.`,
		Example: `  kubectl apply -f nodes/ && laminate wait -f nodes/ --timeout 30m`,
		RunE: func(command *cobra.Command, args []string) error {
			return o.run(command.Context(), streams, args)
		},
	}
	o.files.bind(command, streams)
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
	command.Flags().DurationVar(&o.timeout, "timeout", 0, "give up after this long, such as 30m (default: never)")
	return command
}

func (o *waitOptions) run(ctx context.Context, streams Streams, args []string) error {
	if o.timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	set, err := o.files.load(args)
	if err != nil {
		return err
	}
	if err := checkProblems(streams.Err, set.Problems); err != nil {
		return err
	}
	if set.Len() == 0 {
		return errors.New("the manifests hold no object of Laminate's, so there is nothing to wait for")
	}
	w := &waiter{manifests: manifestsOf(set), progress: display{out: streams.Err}}
	if w.client, err = o.cluster.connect(w.progress.sharing(streams.Err)); err != nil {
		return err
	}
	ctx, cancel := withOptionalTimeout(ctx, o.timeout)
	defer cancel()
	if err := w.wait(ctx); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("not in effect after %s: %s", o.timeout, w.outstanding())
		}
		return err
	}
	for _, text := range w.verdict.Overridden {
		printLine(streams.Err, "warning: %s", text)
	}
	if o.output.structured() {
		return o.output.print(streams.Out, w.verdict)
	}
	for _, pool := range w.verdict.Pools {
		nodes := count(len(pool.Nodes), "node")
		printLine(streams.Out, "In effect on %s of pool %s: %s", nodes, pool.Name, pool.Target)
	}
	return nil
}

// waiter follows a cluster until some manifests are in effect.
type waiter struct {
	client    *kube.Client
	manifests []dryrun.Manifest
	progress  display

	survey  *status.Survey
	verdict status.Verdict
}

func (w *waiter) wait(ctx context.Context) error {
	if err := w.readAndJudge(ctx); err != nil || w.verdict.Done {
		return err
	}
	return w.client.Follow(ctx, func(cluster status.Cluster) error {
		if err := w.judge(cluster); err == nil && !w.verdict.Done {
			return nil
		}
		// Watches may lag, and each on its own, so only a fresh reading ends the wait.
		if err := w.readAndJudge(ctx); err != nil || !w.verdict.Done {
			return err
		}
		return kube.ErrStop
	})
}

func (w *waiter) readAndJudge(ctx context.Context) error {
	cluster, err := w.client.Read(ctx, kube.WithNodes)
	if err != nil {
		return err
	}
	return w.judge(cluster)
}

// judge sets the verdict, and shows the progress.
func (w *waiter) judge(cluster status.Cluster) error {
	w.survey = status.New(cluster, w.survey)
	verdict, err := w.survey.Await(w.manifests)
	if err = cmp.Or(w.survey.Err(), err); err != nil {
		return err
	}
	w.verdict = verdict
	if verdict.Done && w.progress.last == nil {
		return nil // there was no wait, so there is no progress to show
	}
	return w.progress.show(statusResult{Pools: verdict.Pools})
}

// outstanding sums up what was still being waited for.
func (w *waiter) outstanding() string {
	var behind []status.PoolStatus
	for _, pool := range w.verdict.Pools {
		if !pool.Complete {
			behind = append(behind, pool)
		}
	}
	lines := progressLines(behind)
	return cmp.Or(strings.Join(lines[:min(len(lines), 4)], ". "), "the cluster did not answer")
}
