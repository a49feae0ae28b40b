package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/status"
)

type explainOptions struct {
	files   fileFlags
	cluster clusterFlags
	output  outputFlag
	secrets explain.Secrets
}

func explainCommand(streams Streams) *cobra.Command {
	var o explainOptions
	command := &cobra.Command{
		Use:   "explain POOL [PATH or FIELD]",
		Short: "Show a setting's value, which object set it, and which ones lost",
		Long: `Show the value of a setting in a pool, the object that set it, and those that lost.

The setting may be a kubelet or runtime key, nested ones with dots, a file or a directory of
them, a unit, a kernel argument or a user. With none, it lists the pool's whole config. It
asks the cluster, or with -f or -k only those manifests.

The exit code is 1 if no object sets it.`,
		Example: `  laminate explain worker maxPods
  laminate explain worker evictionHard.memory.available
  laminate explain worker /etc/chrony.conf
  laminate explain worker -f nodes/`,
		Args:              arguments(1, 2),
		ValidArgsFunction: o.complete,
		RunE: func(command *cobra.Command, args []string) error {
			return o.run(command.Context(), streams, args[0], strings.Join(args[1:], ""))
		},
	}
	o.files.bind(command, streams)
	o.cluster.bind(command)
	o.output.bind(command, formatText, formatJSON, formatYAML)
	bindSecrets(command, &o.secrets)
	return command
}

func (o *explainOptions) survey(ctx context.Context, streams Streams) (*status.Survey, error) {
	if !o.files.given(nil) {
		_, survey, err := o.cluster.survey(ctx, streams.Err, kube.ObjectsOnly)
		return survey, err
	}
	set, err := o.files.load(nil)
	if err != nil {
		return nil, err
	}
	if err := checkProblems(streams.Err, set.Problems); err != nil {
		return nil, err
	}
	return surveyOffline(withDefaultPools(set)), nil
}

func (o *explainOptions) run(ctx context.Context, streams Streams, pool, query string) error {
	survey, err := o.survey(ctx, streams)
	if err != nil {
		return err
	}
	answer, err := survey.Explain(pool, query, o.secrets)
	if err != nil {
		return err
	}
	if o.output.structured() {
		err = o.output.print(streams.Out, answer)
	} else {
		err = explanationPage(answer, query).print(streams.Out)
	}
	if err == nil && query != "" && len(answer.Settings) == 0 {
		return exitCode(1)
	}
	return err
}

func (o *explainOptions) complete(command *cobra.Command, args []string, typed string) ([]string, directive) {
	if len(args) == 0 && !o.files.given(nil) {
		return o.cluster.completePool(command, args, typed)
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	survey, err := o.survey(ctx, Streams{Err: io.Discard})
	if err != nil {
		return startingWith(typed, nil)
	}
	var words []string
	switch len(args) {
	case 0:
		for _, pool := range survey.Snapshot.Pools {
			words = append(words, pool.Object.Name)
		}
	case 1:
		answer, _ := survey.Explain(args[0], "", explain.HideSecrets) // an error completes nothing
		for _, entry := range answer.Settings {
			words = append(words, printable(cmp.Or(entry.Name, "kernelArguments")))
		}
	}
	return startingWith(typed, slices.Compact(words))
}

func explanationPage(answer status.Explanation, query string) (p page) {
	switch {
	case len(answer.Settings) == 0 && query != "":
		p.add(plain.of("No object sets %s in pool %s, so the nodes keep their own.", query, answer.Pool))
	case len(answer.Settings) == 0:
		p.add(plain.of("No object sets anything in pool %s.", answer.Pool))
	case query == "":
		p.overview(answer.Settings)
	default:
		for _, entry := range answer.Settings {
			p.entry(entry)
		}
	}
	if len(answer.Notes) > 0 {
		p.gap()
	}
	for _, note := range answer.Notes {
		p.add(yellow.of("Note: "), span{text: note})
	}
	return p
}

// maxCell is the longest value that a table holds.
const maxCell = 40

// brief gives a value in a few words.
func brief(value explain.Value) string {
	text := value.String()
	switch {
	case value.Omitted != "":
		return text
	case strings.Contains(text, "\n"):
		lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
		return "(" + count(lines, "line") + ")"
	case utf8.RuneCountInString(text) > maxCell:
		return fmt.Sprintf("%.*s...", maxCell-3, text)
	default:
		return text
	}
}

func (p *page) overview(entries []*explain.Entry) {
	rows := []line{heading("SETTING", "VALUE", "SET BY", "OVERRIDES")}
	for _, entry := range entries {
		var losers []string
		listed := map[finding.Object]bool{}
		for _, lost := range entry.Lost {
			if entry.Overrides(lost) && !listed[lost.Source] {
				losers = append(losers, lost.Source.String())
				listed[lost.Source] = true
			}
		}
		rows = append(rows, line{
			{plain, entry.Setting.String()},
			{plain, brief(entry.Value)},
			{green, entry.Source.String()},
			{yellow, lists.FewNames(losers)},
		})
	}
	p.table("", rows)
}

func (p *page) entry(entry *explain.Entry) {
	p.gap()
	text := entry.Value.String()
	isMultiline := strings.Contains(text, "\n")
	if isMultiline {
		p.add(span{bold, entry.Setting.String()})
	} else {
		p.add(bold.of("%s = %s", entry.Setting, text))
	}
	rows := []line{{{green, "set by"}, {plain, entry.Source.String()}, {}, {faint, whereabouts(entry.Claim, entry)}}}
	for _, lost := range entry.Lost {
		verb := span{faint, "same in"}
		if entry.Overrides(lost) {
			verb = span{yellow, "overrides"}
		} else if lost.Source == entry.Source {
			continue
		}
		rows = append(rows, line{
			verb,
			{plain, lost.Source.String()},
			{plain, brief(lost.Value)},
			{faint, whereabouts(lost, entry)},
		})
	}
	p.table("  ", rows)
	if isMultiline {
		for text := range strings.Lines(text) {
			p.add(faint.of("  | "), span{text: strings.TrimSuffix(text, "\n")})
		}
	}
}

// whereabouts says what the name of a claim's source does not: the layer, whose name gives
// the priority, or that the claim is for another setting or file than expected.
func whereabouts(claim explain.Claim, entry *explain.Entry) string {
	var parts []string
	if claim.Item != entry.Item || claim.Part != entry.Part {
		parts = append(parts, "for "+claim.Setting.String())
	}
	if claim.Layer != claim.Source.Name {
		parts = append(parts, "layer "+claim.Layer)
	} else if claim.File != "" {
		parts = append(parts, "in "+claim.File)
	}
	return strings.Join(parts, ", ")
}
