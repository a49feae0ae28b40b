package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/diff"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/plan"
)

func bindSecrets(command *cobra.Command, secrets *explain.Secrets) {
	command.Flags().BoolVar((*bool)(secrets), "show-secrets", false,
		"show files that are not world-readable, and password hashes")
}

var signs = map[actions.Op]span{
	actions.Added:   {green, "+"},
	actions.Changed: {yellow, "~"},
	actions.Removed: {red, "-"},
}

var causeVerbs = map[actions.Op]string{
	actions.Added:   "set by ",
	actions.Changed: "changed by ",
	actions.Removed: "was set by ",
}

// changeTitle names what changes and, if that is a single value, how.
func changeTitle(change diff.Difference) string {
	title := change.Item.String()
	if len(change.Fields) == 1 && change.Fields[0].Part == "" {
		title += ": " + fieldValues(change.Op, change.Fields[0])
	}
	return title
}

func fieldValues(op actions.Op, field diff.Field) string {
	unset := new(explain.Show(nil))
	before := cmp.Or(field.Before, unset).String()
	after := cmp.Or(field.After, unset).String()
	switch {
	case op == actions.Added:
		return after
	case op == actions.Removed:
		return before
	case before == after && field.After.Omitted != "":
		return "changed " + after
	default:
		return before + " -> " + after
	}
}

// changeCause says who is behind a change, and what it costs.
func changeCause(change diff.Difference) string {
	var parts []string
	if len(change.Sources) > 0 {
		names := make([]string, len(change.Sources))
		for i, source := range change.Sources {
			names[i] = source.String()
		}
		parts = append(parts, causeVerbs[change.Op]+lists.FewNames(names))
	}
	if len(change.Actions) > 0 {
		needs := fmt.Sprintf("needs %s", plan.Step{Actions: change.Actions})
		switch {
		case change.Rule == actions.NoRule:
			needs += " (no onChange rule covers it)"
		case strings.Contains(change.Rule, "onChange"):
			needs += " (" + change.Rule + ")"
		}
		parts = append(parts, needs)
	}
	return strings.Join(parts, "; ")
}

// changeBody is the fields of a change that its title does not hold.
func changeBody(change diff.Difference) (body []span) {
	for _, field := range change.Fields {
		switch {
		case field.Part == "":
		case field.Diff == "":
			body = append(body, plain.of("%s: %s", field.Part, fieldValues(change.Op, field)))
		default:
			if field.Part != render.PartContents {
				body = append(body, plain.of("%s:", field.Part))
			}
			for text := range strings.Lines(field.Diff) {
				body = append(body, span{diffStyles[text[0]], strings.TrimSuffix(text, "\n")})
			}
		}
	}
	return body
}

var diffStyles = map[byte]style{'+': green, '-': red, '@': cyan}

func (p *page) changes(indent string, changes []diff.Difference) {
	for _, change := range changes {
		p.add(span{text: indent}, signs[change.Op], bold.of(" %s", changeTitle(change)))
		if cause := changeCause(change); cause != "" {
			p.add(span{text: indent + "    "}, span{faint, cause})
		}
		for _, text := range changeBody(change) {
			p.add(span{text: indent + "    "}, text)
		}
	}
}
