package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
	annotations map[string]string
	// pool is nil for a node.
	pool *mcv1.MachineConfigPool
}

func (s subject) String() string {
	if s.pool == nil {
		return "Node " + s.Name
	}
	return "Pool " + s.Name
}

// steering is what a command did to one subject.
type steering struct {
	finding.Object
	Changed bool   `json:"changed"`
	Message string `json:"message"`
	// Remaining is what still keeps it from following its objects.
	Remaining []rollout.Reason `json:"remaining,omitempty"`
}

// steer makes a command that sets an annotation on each of its arguments.
func steer(command *cobra.Command, streams Streams, act func(context.Context, *kube.Client, subject) (steering, error)) *cobra.Command {
	var cluster clusterFlags
	var output outputFlag
	takesNodes := strings.Contains(command.Use, nodePrefix)
	command.Args, command.ValidArgsFunction = arguments(1, math.MaxInt), cluster.completePool
	if takesNodes {
		command.ValidArgsFunction = cluster.completePoolsAndNodes
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := cluster.connect(streams)
		if err != nil {
			return err
		}
		// All are looked up first, so that a typo in one leaves the others alone.
		subjects, err := findSubjects(command.Context(), client, args, takesNodes)
		if err != nil {
			return err
		}
		var results []steering
		for _, subject := range subjects {
			var result steering
			if result, err = act(command.Context(), client, subject); err != nil {
				break
			}
			result.Object = subject.Object
			results = append(results, result)
		}
		return cmp.Or(err, printSteerings(streams, output, results))
	}
	cluster.bind(command)
	output.bind(command, formatText, formatJSON, formatYAML)
	return command
}

func findSubjects(ctx context.Context, client *kube.Client, words []string, takesNodes bool) (subjects []subject, err error) {
	pools, err := client.Pools(ctx)
	if err != nil {
		return nil, err
	}
	for _, word := range words {
		if name, isNode := strings.CutPrefix(word, nodePrefix); isNode && takesNodes {
			node := subject{Object: finding.Object{Kind: kube.KindNode, Name: name}}
			if node.annotations, err = client.Annotations(ctx, node.Object); apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("there is no node %q; kubectl get nodes lists them", name)
			} else if err != nil {
				return nil, err
			}
			subjects = append(subjects, node)
			continue
		}
		i := slices.IndexFunc(pools, func(pool *mcv1.MachineConfigPool) bool { return pool.Name == word })
		if i < 0 {
			return nil, status.UnknownPool(word, pools)
		}
		subjects = append(subjects, subject{finding.Object{Kind: mcv1.KindMachineConfigPool, Name: word}, pools[i].Annotations, pools[i]})
	}
	return subjects, nil
}

func printSteerings(streams Streams, output outputFlag, results []steering) error {
	if output.structured() && len(results) > 0 {
		return output.print(streams.Out, results)
	}
	var p page
	for _, result := range results {
		p.add(span{text: result.Message})
		for _, why := range result.Remaining {
			why.Message = "but " + why.Message
			p.why("  ", why)
		}
	}
	return p.printProse(streams.Out)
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
	return steer(command, streams, func(ctx context.Context, client *kube.Client, s subject) (steering, error) {
		if earlier, held := s.annotations[mcv1.HoldAnnotation]; held && (reason == "" || reason == earlier) {
			return steering{Message: fmt.Sprintf("%s is already paused: %s", s, cmp.Or(earlier, "no reason given"))}, nil
		}
		return steering{Changed: true, Message: fmt.Sprintf("%s is paused until laminate resume.", s)},
			client.Annotate(ctx, s.Object, mcv1.HoldAnnotation, new(cmp.Or(reason, "laminate pause")))
	})
}

func resumeCommand(streams Streams) *cobra.Command {
	return steer(&cobra.Command{
		Use:   "resume POOL|node/NAME...",
		Short: "Undo laminate pause",
		Long: `Remove the hold that laminate pause put on a pool or a node.

It undoes nothing else, and says so if one of these remains: a rollback (use rollback --clear),
a halt after a failed node (use retry), or spec.paused (edit the pool). Resuming a pool leaves
the holds on its nodes.`,
		Example: `  laminate resume worker
  laminate resume node/worker-3`,
	}, streams, func(ctx context.Context, client *kube.Client, s subject) (steering, error) {
		if _, held := s.annotations[mcv1.HoldAnnotation]; !held {
			return steering{Message: fmt.Sprintf("%s has no hold from laminate pause.", s), Remaining: remaining(s.pool)}, nil
		}
		delete(s.annotations, mcv1.HoldAnnotation)
		return steering{Changed: true, Message: fmt.Sprintf("%s is resumed.", s), Remaining: remaining(s.pool)},
			client.Annotate(ctx, s.Object, mcv1.HoldAnnotation, nil)
	})
}

func remaining(pool *mcv1.MachineConfigPool) []rollout.Reason {
	if pool == nil {
		return nil
	}
	return rollout.Known(rollout.Hold(pool), rollout.Pinned(pool), rollout.Halt(pool.Name, pool.Status.Progress.HaltedBy))
}

func retryCommand(streams Streams) *cobra.Command {
	return steer(&cobra.Command{
		Use:   "retry POOL...",
		Short: "Have a pool's failed nodes try again",
		Long: `Have the failed nodes of a pool try their config again, and lift the halt that they caused.
It also lets the pool take over nodes whose own pool was deleted. A corrected config needs no retry.`,
		Example: `  laminate retry worker`,
	}, streams, func(ctx context.Context, client *kube.Client, s subject) (steering, error) {
		result := steering{Changed: true, Remaining: rollout.Known(rollout.Hold(s.pool))}
		switch status := s.pool.Status; {
		case status.DegradedMachineCount > 0:
			result.Message = fmt.Sprintf("%s: %s will try again.", s, count(int(status.DegradedMachineCount), "failed node"))
		case status.Progress.HaltedBy != "":
			result.Message = fmt.Sprintf("%s is no longer halted.", s)
		default:
			result.Message = fmt.Sprintf("%s has no failed node. If it has nodes from a deleted pool, they now get its config.", s)
		}
		return result, client.Annotate(ctx, s.Object, mcv1.RetryAnnotation, new(string(mcv1.NewTimestamp(time.Now()))))
	})
}
