package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/cli/manifest"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/plan"
	"github.com/laminate-project/laminate/pkg/report/status"
)

type planOptions struct {
	files           fileFlags
	cluster         clusterFlags
	output          outputFlag
	secrets         explain.Secrets
	from, deletions []string
}

// planResult is a report and the problems of the files behind it.
type planResult struct {
	// Changed says that an object changes, whether or not a node does.
	Changed      bool `json:"changed"`
	TouchesNodes bool `json:"touchesNodes"`
	*plan.Report
	Problems []manifest.Problem `json:"problems,omitempty"`
}

func newPlanResult(report *plan.Report, problems []manifest.Problem) planResult {
	if hasError(problems) {
		// What the valid files would do is no guide to what the corrected files will do.
		empty := &plan.Report{Objects: []dryrun.ObjectChange{}, Pools: []plan.Pool{}}
		return planResult{Report: empty, Problems: problems}
	}
	return planResult{
		Changed:      len(report.Objects) > 0,
		TouchesNodes: report.TouchesNodes(),
		Report:       report,
		Problems:     problems,
	}
}

func planCommand(streams Streams) *cobra.Command {
	var o planOptions
	command := &cobra.Command{
		Use:   "plan -f PATH... [--delete KIND/NAME] [--from PATH]",
		Short: "Show what applying manifests would do to each pool and node",
		Long: `Show what kubectl apply would do: the settings and files that change in each pool, which
objects are overridden or come back, what each node does, and what is in the way. It changes
nothing, and needs only the right to read.

With --from it needs no cluster, and compares two sets of manifests instead. An object that
only --from has counts as deleted.

The exit code is 0 if no object changes, 1 if one does, and 2 on an error.`,
		Example: `  laminate plan -f nodes/
  laminate plan --delete kubeletconfig/dense
  laminate plan --from ../main/nodes/ -f nodes/ -o markdown`,
		Annotations: map[string]string{exitsLikeDiff: ""},
		RunE: func(command *cobra.Command, args []string) error {
			return o.run(command.Context(), streams, args)
		},
	}
	o.files.bind(command, streams)
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatMarkdown, formatJSON, formatYAML)
	bindSecrets(command, &o.secrets)
	command.Flags().StringSliceVar(&o.from, "from", nil,
		"manifests to compare with in place of a cluster; with -k, a kustomization")
	command.Flags().StringSliceVar(&o.deletions, "delete", nil, "object to delete, as KIND/NAME")
	completeFlag(command, "delete", o.cluster.completeObject)
	return command
}

func (o *planOptions) run(ctx context.Context, streams Streams, args []string) error {
	var request dryrun.Request
	var err error
	if request.Deletions, err = parseObjects(o.deletions); err != nil {
		return err
	}
	var set *manifest.Set
	if o.files.given(args) || len(o.deletions) == 0 {
		if set, err = o.files.load(args); err != nil {
			return err
		}
		request.Manifests = manifestsOf(set)
	}
	var before *status.Survey
	if len(o.from) > 0 {
		before, err = o.loadFrom(streams, set, &request)
	} else {
		_, before, err = o.cluster.survey(ctx, streams.Err, kube.WithNodes)
	}
	if err != nil {
		return err
	}
	report, err := plan.Apply(before, request, o.secrets)
	if err != nil {
		return err
	}
	result := newPlanResult(report, cmp.Or(set, &manifest.Set{}).Report(report.Findings))
	if err := printPlan(streams, o.output, result); err != nil {
		return err
	}
	switch {
	case hasError(result.Problems):
		return exitCode(2)
	case result.Changed:
		return exitCode(1)
	}
	return nil
}

// loadFrom stands the manifests of --from in for a cluster, and has the request delete
// whatever set, the new manifests, lacks.
func (o *planOptions) loadFrom(streams Streams, set *manifest.Set, request *dryrun.Request) (*status.Survey, error) {
	sources := manifest.Sources{Paths: o.from, Recursive: o.files.Recursive, Stdin: streams.In}
	switch kustomized := o.files.Kustomization != ""; {
	case kustomized && len(o.from) > 1:
		return nil, errors.New("with -k, --from takes one kustomization directory")
	case kustomized:
		sources = manifest.Sources{Kustomization: o.from[0]}
	case slices.Contains(o.from, "-") && slices.Contains(o.files.Paths, "-"):
		return nil, errors.New("only one of -f and --from can be standard input")
	}
	sources.Like = set
	old, err := manifest.Load(sources)
	if err != nil {
		return nil, err
	}
	for _, problem := range old.Problems {
		if !problem.Warning {
			printLine(streams.Err, "warning: left out of --from: %s: %s", problem.Position(), problem.Finding)
		}
	}
	request.Previous = withDefaultPools(old)
	if set != nil {
		request.Manifests = append(request.Manifests, defaultPoolsBeside(set)...)
		request.Prune = true
	}
	return surveyOffline(request.Previous), nil
}

func parseObjects(words []string) (objects []finding.Object, err error) {
	for _, word := range words {
		kind, name, _ := strings.Cut(word, "/")
		if kindOf(kind) == "" || name == "" {
			kinds := slices.Sorted(maps.Keys(evaluate.ObjectKinds()))
			return nil, fmt.Errorf("%q is not KIND/NAME; the kinds are %s", word, strings.Join(kinds, ", "))
		}
		objects = append(objects, finding.Object{Kind: kindOf(kind), Name: name})
	}
	return objects, nil
}

// kindOf takes a kind as kubectl does: in any case, plural, short, or with its group.
func kindOf(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for kind, known := range evaluate.ObjectKinds() {
		names := append([]string{strings.ToLower(kind), kube.Resource(kind).Resource}, known.ShortNames...)
		if slices.Contains(names, word) {
			return kind
		}
	}
	return ""
}
