package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

const nodePrefix = "node/"

// subject is a pool or a node that is to be steered.
type subject struct {
	finding.Object
	metadata metav1.Object
	// pool is nil for a node.
	pool *mcv1.MachineConfigPool
}

func (s subject) String() string {
	if s.pool == nil {
		return "Node " + s.Name
	}
	return "Pool " + s.Name
}

// steerResult is what a command did to one subject.
type steerResult struct {
	finding.Object
	Changed bool   `json:"changed"`
	Message string `json:"message"`
	// Remaining is what still keeps the subject from following its objects.
	Remaining []rollout.Reason `json:"remaining,omitempty"`
}

// steerOptions serve a command that changes an annotation on each of its arguments.
type steerOptions struct {
	cluster clusterFlags
	output  outputFlag
	// takesNodes allows node/NAME beside the names of pools.
	takesNodes bool
	// decide returns what to say of a subject, and the annotations to change, if any.
	decide func(subject) (steerResult, kube.Annotations)
}

func (o *steerOptions) bind(command *cobra.Command, streams Streams) {
	command.Args = arguments(1, math.MaxInt)
	command.ValidArgsFunction = o.cluster.completePool
	if o.takesNodes {
		command.ValidArgsFunction = o.cluster.completePoolsAndNodes
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		return o.run(command.Context(), streams, args)
	}
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
}

func (o *steerOptions) run(ctx context.Context, streams Streams, args []string) error {
	client, err := o.cluster.connect(streams.Err)
	if err != nil {
		return err
	}
	// All subjects are looked up first, so that a typo in one leaves the others alone.
	subjects, err := o.findSubjects(ctx, client, args)
	if err != nil {
		return err
	}
	results, err := o.steer(ctx, client, subjects)
	printErr := o.print(streams.Out, results) // after a failure too, to show what was done
	return cmp.Or(err, printErr)
}

// steer stops at the first failure, and returns the results up to there.
func (o *steerOptions) steer(ctx context.Context, client *kube.Client, subjects []subject) ([]steerResult, error) {
	var results []steerResult
	for _, s := range subjects {
		result, changes := o.decide(s)
		result.Object = s.Object
		result.Changed = len(changes) > 0
		if result.Changed {
			if err := client.Annotate(ctx, s.Object, changes); err != nil {
				return results, err
			}
		}
		results = append(results, result)
	}
	return results, nil
}

func (o *steerOptions) findSubjects(ctx context.Context, client *kube.Client, args []string) ([]subject, error) {
	pools, err := client.Pools(ctx)
	if err != nil {
		return nil, err
	}
	subjects := make([]subject, len(args))
	for i, arg := range args {
		if name, isNode := strings.CutPrefix(arg, nodePrefix); isNode && o.takesNodes {
			subjects[i], err = findNode(ctx, client, name)
		} else {
			subjects[i], err = findPool(pools, arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return subjects, nil
}

func findNode(ctx context.Context, client *kube.Client, name string) (subject, error) {
	id := finding.Object{Kind: kube.KindNode, Name: name}
	metadata, err := client.GetMetadata(ctx, id)
	if apierrors.IsNotFound(err) {
		return subject{}, fmt.Errorf("there is no node %q; kubectl get nodes lists them", name)
	}
	return subject{Object: id, metadata: metadata}, err
}

func findPool(pools []*mcv1.MachineConfigPool, name string) (subject, error) {
	for _, pool := range pools {
		if pool.Name == name {
			id := finding.Object{Kind: mcv1.KindMachineConfigPool, Name: name}
			return subject{Object: id, metadata: pool, pool: pool}, nil
		}
	}
	return subject{}, status.UnknownPool(name, pools)
}

func (o *steerOptions) print(out io.Writer, results []steerResult) error {
	if o.output.structured() && len(results) > 0 {
		return o.output.print(out, results)
	}
	var p page
	for _, result := range results {
		p.add(span{text: result.Message})
		for _, reason := range result.Remaining {
			reason.Message = "but " + reason.Message
			p.reason("  ", reason)
		}
	}
	return p.printProse(out)
}

func pauseCommand(streams Streams) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:   "pause POOL|node/NAME...",
		Short: "Hold the updates of pools or nodes",
		Long: `Hold the updates of a pool, or of one node, until laminate resume. No further node starts and
a drain under way stops; a node that is already being changed finishes. Rendering goes on.

The hold is an annotation, which a Git sync leaves alone.`,
		Example: `  laminate pause worker --reason "incident 4711"
  laminate pause node/worker-3`,
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for laminate status to show")
	o := steerOptions{
		takesNodes: true,
		decide:     func(s subject) (steerResult, kube.Annotations) { return pause(s, reason) },
	}
	o.bind(command, streams)
	return command
}

func pause(s subject, reason string) (steerResult, kube.Annotations) {
	earlier, held := mcv1.HoldOf(s.metadata)
	hasNewReason := reason != "" && reason != earlier
	if held && !hasNewReason {
		message := fmt.Sprintf("%s is already paused: %s", s, cmp.Or(earlier, "no reason given"))
		return steerResult{Message: message}, nil
	}
	result := steerResult{Message: fmt.Sprintf("%s is paused until laminate resume.", s)}
	return result, kube.Annotations{mcv1.HoldAnnotation: new(cmp.Or(reason, "laminate pause"))}
}

func resumeCommand(streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "resume POOL|node/NAME...",
		Short: "Undo laminate pause",
		Long: `Remove the hold that laminate pause put on a pool or a node.

It undoes nothing else, and says so if one of these remains: a rollback (use rollback --clear),
a halt after a failed node (use retry), or spec.paused (edit the pool). Resuming a pool leaves
the holds on its nodes.`,
		Example: `  laminate resume worker
  laminate resume node/worker-3`,
	}
	o := steerOptions{takesNodes: true, decide: resume}
	o.bind(command, streams)
	return command
}

func resume(s subject) (steerResult, kube.Annotations) {
	if _, held := mcv1.HoldOf(s.metadata); !held {
		message := fmt.Sprintf("%s has no hold from laminate pause.", s)
		return steerResult{Message: message, Remaining: remainingStops(s.pool)}, nil
	}
	delete(s.metadata.GetAnnotations(), mcv1.HoldAnnotation) // so that the hold is not among what remains
	result := steerResult{Message: fmt.Sprintf("%s is resumed.", s), Remaining: remainingStops(s.pool)}
	return result, kube.Annotations{mcv1.HoldAnnotation: nil}
}

// remainingStops lists what keeps a pool from following its objects. A node, which has no
// pool here, has none.
func remainingStops(pool *mcv1.MachineConfigPool) []rollout.Reason {
	if pool == nil {
		return nil
	}
	halt := rollout.Halt(pool.Name, pool.Status.Progress.HaltedBy)
	return rollout.Known(rollout.Hold(pool), rollout.Pinned(pool), halt)
}

func retryCommand(streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "retry POOL...",
		Short: "Have a pool's failed nodes try again",
		Long: `Have the failed nodes of a pool try their config again, and lift the halt that they caused.
It also lets the pool take over nodes whose own pool was deleted. A corrected config needs no retry.`,
		Example: `  laminate retry worker`,
	}
	o := steerOptions{decide: retry}
	o.bind(command, streams)
	return command
}

func retry(s subject) (steerResult, kube.Annotations) {
	result := steerResult{Remaining: rollout.Known(rollout.Hold(s.pool))}
	switch failed := int(s.pool.Status.DegradedMachineCount); {
	case failed > 0:
		result.Message = fmt.Sprintf("%s: %s will try again.", s, count(failed, "failed node"))
	case s.pool.Status.Progress.HaltedBy != "":
		result.Message = fmt.Sprintf("%s is no longer halted.", s)
	default:
		const format = "%s has no failed node. If it has nodes from a deleted pool, they now get its config."
		result.Message = fmt.Sprintf(format, s)
	}
	return result, kube.Annotations{mcv1.RetryAnnotation: new(string(mcv1.NewTimestamp(time.Now())))}
}
