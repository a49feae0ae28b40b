// Package diff puts the differences between two rendered configs into a form
// that an admin can read: keys, decoded text diffs, and what each one costs a node.
// The package is pure.
package diff

import (
	"maps"
	"reflect"
	"slices"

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
	c := comparison{
		from:    from,
		to:      to,
		secrets: secrets,
		before:  explain.ItemsOf(from),
		after:   explain.ItemsOf(to),
		planned: planChanges(from, to),
	}
	for _, item := range differing(c.before, c.after) {
		if item.Kind == render.KindFile {
			c.replaceTextWithKeys(item)
		}
	}
	items := c.changedItems()
	slices.SortFunc(items, explain.Setting.Compare)
	var differences []Difference
	for _, item := range items {
		differences = append(differences, c.difference(item))
	}
	return differences
}

type comparison struct {
	from, to      *rendered.Config
	secrets       explain.Secrets
	before, after explain.Items
	planned       plannedChanges
}

// differing returns, in no order, the keys that the maps do not have with the same value.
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

// changedItems also has what a node acts on though it reads the same, such as a file whose
// two appends became one.
func (c *comparison) changedItems() []explain.Setting {
	items := differing(c.before, c.after)
	covered := map[subject]bool{}
	for _, item := range items {
		for _, about := range subjectsOf(item) {
			covered[about] = true
		}
	}
	isUncovered := func(about subject) bool { return !covered[about] && len(c.planned[about]) > 0 }
	for item := range c.after {
		if slices.Contains(onDisk, item.Kind) && slices.ContainsFunc(subjectsOf(item), isUncovered) {
			items = append(items, item)
		}
	}
	return items
}

var onDisk = []render.SettingKind{render.KindFile, render.KindDirectory, render.KindLink, render.KindUnit}

// replaceTextWithKeys shows a file by the keys of a config CR that it holds, provided that
// the keys account for the change.
func (c *comparison) replaceTextWithKeys(file explain.Setting) {
	if c.hides(file, render.PartContents) {
		return
	}
	keysBefore, readBefore := keysOf(file, c.before[file])
	keysAfter, readAfter := keysOf(file, c.after[file])
	if !readBefore || !readAfter || maps.EqualFunc(keysBefore, keysAfter, reflect.DeepEqual) {
		return
	}
	comesOrGoes := c.before[file] == nil || c.after[file] == nil
	replace := func(items explain.Items, keys map[explain.Setting]any) {
		for key, value := range keys {
			items[key] = explain.Parts{"": value}
		}
		delete(items[file], render.PartContents)
		if comesOrGoes && reflect.DeepEqual(items[file], generatedFile) {
			delete(items, file)
		}
	}
	replace(c.before, keysBefore)
	replace(c.after, keysAfter)
}

// generatedFile is what a generated file has beside its contents, and so is no news.
var generatedFile = explain.Parts{
	explain.PartMode:      explain.Mode(rendered.DefaultFileMode),
	explain.PartOverwrite: true,
}

// keysOf returns the keys in a file, and whether they stand for all its text. The parts
// are nil if the config has no such file.
func keysOf(file explain.Setting, parts explain.Parts) (keys map[explain.Setting]any, complete bool) {
	if parts == nil {
		return nil, true
	}
	text, _ := parts[render.PartContents].([]byte)
	keys = explain.Keys(file.Name, text)
	return keys, len(keys) > 0 && parts[explain.PartAppend] == nil
}

// hides asks both configs: a file that becomes private was a secret all along.
func (c *comparison) hides(item explain.Setting, part string) bool {
	return c.secrets.Hides(item.Item, part, func(path string) bool {
		return explain.IsPrivate(c.from, path) || explain.IsPrivate(c.to, path)
	})
}

func (c *comparison) difference(item explain.Setting) Difference {
	before, after := c.before[item], c.after[item]
	difference := Difference{Setting: item, Op: actions.Changed}
	if before == nil {
		difference.Op = actions.Added
	} else if after == nil {
		difference.Op = actions.Removed
	}
	parts := differing(before, after)
	slices.SortFunc(parts, explain.CompareParts)
	for _, part := range parts {
		// Nearly every file has overwrite, so only a change of its value is shown.
		if part != explain.PartOverwrite || difference.Op == actions.Changed {
			difference.Fields = append(difference.Fields, newField(part, before, after, c.hides(item, part)))
		}
	}
	// A node acts on all accounts as one, but a user's SSH keys alone need no action.
	if !slices.Equal(parts, []string{explain.PartSSHKeys}) {
		changes := c.planned.of(item)
		difference.Actions = actions.Combine(changes)
		for _, change := range changes {
			if len(change.Actions) > 0 {
				difference.Rule = change.Rule
			}
		}
	}
	return difference
}

func newField(part string, before, after explain.Parts, hidden bool) Field {
	oldText, wasText := before[part].([]byte)
	newText, isText := after[part].([]byte)
	if !hidden && (wasText || isText) {
		if hunks := unified(oldText, newText); hunks != "" {
			return Field{Part: part, Diff: hunks}
		}
	}
	return Field{Part: part, Before: shown(before, part, hidden), After: shown(after, part, hidden)}
}

// shown returns nil for a part that the item lacks, and a summary for text.
func shown(parts explain.Parts, part string, hidden bool) *explain.Value {
	value, has := parts[part]
	text, _ := value.([]byte)
	switch {
	case !has:
		return nil
	case hidden:
		return new(explain.Hidden)
	case len(text) > 0:
		return &explain.Value{Omitted: explain.Summary(text)}
	default:
		return new(explain.Show(value))
	}
}
