// Package diff puts the differences between two rendered configs into a form
// that an admin can read: keys, decoded text diffs, and what each one costs a node.
package diff

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/explain"
)

// Difference is one item that differs.
type Difference struct {
	explain.Setting
	Op     actions.Op `json:"op"`
	Fields []Field    `json:"fields,omitempty"`
	// Actions are what this change alone would need, and Rule says why.
	Actions []actions.Action `json:"actions,omitempty"`
	Rule    string           `json:"rule,omitempty"`
	// Sources are the objects behind the change, where they are known.
	Sources []finding.Object `json:"sources,omitempty"`
}

// Field is one part of an item that differs. It has either values or a diff.
type Field struct {
	// Part is empty for an item that is a single value.
	Part   string         `json:"part,omitempty"`
	Before *explain.Value `json:"before,omitempty"`
	After  *explain.Value `json:"after,omitempty"`
	// Diff is the hunks of a unified diff.
	Diff string `json:"diff,omitempty"`
}

// Configs lists what differs, in a fixed order.
func Configs(from, to *rendered.Config, secrets explain.Secrets) []Difference {
	c := comparison{from: from, to: to, secrets: secrets, before: flatten(from), after: flatten(to), planned: map[string][]actions.Change{}}
	for _, planned := range actions.Compute(from, to).Changes {
		c.planned[planned.Name] = append(c.planned[planned.Name], planned)
	}
	for _, setting := range differing(c.before, c.after) {
		if setting.Kind == render.KindFile {
			c.openKeys(setting)
		}
	}
	var changes []Difference
	for _, setting := range slices.SortedFunc(slices.Values(c.changed()), explain.Setting.Compare) {
		changes = append(changes, c.change(setting))
	}
	return changes
}

type comparison struct {
	from, to      *rendered.Config
	secrets       explain.Secrets
	before, after items
	// planned has the agent's view of the changes, by name.
	planned map[string][]actions.Change
}

func differing[K comparable, V any](before, after map[K]V) (keys []K) {
	for key, old := range before {
		if value, kept := after[key]; !kept || !reflect.DeepEqual(old, value) {
			keys = append(keys, key)
		}
	}
	for key := range after {
		if _, had := before[key]; !had {
			keys = append(keys, key)
		}
	}
	return keys
}

// changed also has what a node acts on though it reads the same, such as two appends made one.
func (c *comparison) changed() []explain.Setting {
	settings, covered := differing(c.before, c.after), map[string]bool{}
	for _, setting := range settings {
		if setting.Kind != render.KindRule {
			covered[cmp.Or(setting.File, setting.Name)] = true
		}
	}
	for setting := range c.after {
		if slices.Contains(hostKinds, setting.Kind) && !covered[setting.Name] && len(c.planned[setting.Name]) > 0 {
			settings = append(settings, setting)
		}
	}
	return settings
}

var hostKinds = []render.SettingKind{render.KindFile, render.KindDirectory, render.KindLink, render.KindUnit}

// openKeys replaces the text of a kubelet or runtime file with its keys, provided
// that they tell the whole story.
func (c *comparison) openKeys(file explain.Setting) {
	if c.hides(file, render.PartContents) {
		return
	}
	sides, keys := [2]items{c.before, c.after}, [2]map[explain.Setting]any{}
	for i, side := range sides {
		text, _ := side[file][render.PartContents].([]byte)
		if keys[i] = explain.Keys(file.Name, text); side[file] != nil && (len(keys[i]) == 0 || side[file][explain.PartAppend] != nil) {
			return
		}
	}
	if maps.EqualFunc(keys[0], keys[1], reflect.DeepEqual) {
		return
	}
	for i, side := range sides {
		for setting, value := range keys[i] {
			side[setting] = parts{"": value}
		}
		if delete(side[file], render.PartContents); sides[1-i][file] == nil && reflect.DeepEqual(side[file], plainFile) {
			delete(side, file)
		}
	}
}

// plainFile is what a generated file has beside its contents.
var plainFile = parts{"mode": explain.Mode(rendered.DefaultFileMode), "overwrite": true}

// hides is asked of both configs: a file that becomes private was a secret all along.
func (c *comparison) hides(item explain.Setting, part string) bool {
	switch {
	case c.secrets == explain.ShowSecrets:
		return false
	case item.Kind == render.KindFile:
		return (part == render.PartContents || part == explain.PartAppend) && (explain.IsPrivate(c.from, item.Name) || explain.IsPrivate(c.to, item.Name))
	case item.Kind == render.KindSpec:
		return item.Name == provisioning
	default:
		return part == explain.PartPasswordHash
	}
}

func (c *comparison) change(item explain.Setting) Difference {
	change, before, after := Difference{Setting: item, Op: actions.Changed}, c.before[item], c.after[item]
	if before == nil {
		change.Op = actions.Added
	} else if after == nil {
		change.Op = actions.Removed
	}
	for _, part := range slices.SortedFunc(slices.Values(differing(before, after)), func(a, b string) int {
		return explain.Setting{Part: a}.Compare(explain.Setting{Part: b})
	}) {
		if part != "overwrite" || change.Op == actions.Changed { // nearly every file has it
			change.Fields = append(change.Fields, newField(part, before, after, c.hides(item, part)))
		}
	}
	for _, planned := range c.plannedFor(item) {
		change.Actions = append(change.Actions, planned.Actions...)
		if len(planned.Actions) > 0 {
			change.Rule = planned.Rule
		}
	}
	change.Actions = actions.Order(change.Actions)
	return change
}

// features has the fields that a plan knows by other names.
var features = map[string][]string{provisioning: {"disks", "ignitionKernelArguments"}, "baseOSExtensionsContainerImage": {"osImageURL"}}

func (c *comparison) plannedFor(item explain.Setting) []actions.Change {
	topKey, _, _ := strings.Cut(item.Name, ".")
	switch item.Kind {
	case render.KindRule:
		return nil
	case render.KindUser, render.KindGroup:
		if slices.Equal(differing(c.before[item], c.after[item]), []string{"sshAuthorizedKeys"}) {
			return nil
		}
		return c.planned[string(item.Kind)+"s"]
	case render.KindSpec:
		planned := c.planned[item.Name]
		for _, feature := range features[item.Name] {
			planned = slices.Concat(planned, c.planned[feature])
		}
		return planned
	case explain.KindKubelet:
		return slices.DeleteFunc(slices.Clone(c.planned[item.File]), func(planned actions.Change) bool { return planned.Key != "" && planned.Key != topKey })
	default:
		return c.planned[cmp.Or(item.File, item.Name)]
	}
}

func newField(part string, before, after parts, hidden bool) Field {
	old, wasText := before[part].([]byte)
	text, isText := after[part].([]byte)
	if !hidden && (wasText || isText) {
		if diff := unified(old, text); diff != "" {
			return Field{Part: part, Diff: diff}
		}
	}
	show := func(item parts) *explain.Value {
		value, has := item[part]
		switch text, isText := value.([]byte); {
		case !has:
			return nil
		case hidden:
			return new(explain.Hidden)
		case isText && len(text) > 0:
			return &explain.Value{Omitted: explain.Summary(text)}
		default:
			return new(explain.Show(value))
		}
	}
	return Field{Part: part, Before: show(before), After: show(after)}
}
