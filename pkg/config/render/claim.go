package render

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
)

// SettingKind says what a setting belongs to.
type SettingKind string

// The kinds of setting, with the meaning of Name and Part for each.
const (
	// KindFile, KindDirectory and KindLink have a path and an Ignition field such as contents or mode.
	KindFile      SettingKind = "file"
	KindDirectory SettingKind = "directory"
	KindLink      SettingKind = "link"
	// KindKey has the path of a merged file and a key, with dots between its levels.
	KindKey SettingKind = "key"
	// KindUnit has a unit's name and contents, enabled, mask or the name of a drop-in.
	KindUnit SettingKind = "unit"
	// KindUser and KindGroup have a name and an Ignition field.
	KindUser  SettingKind = "user"
	KindGroup SettingKind = "group"
	// KindKernelArgument has one argument as its name.
	KindKernelArgument SettingKind = "kernelArgument"
	// KindRule has the path or unit of a change rule.
	KindRule SettingKind = "onChange"
	// KindCombined has a key and one of its values, in a file that several CRs yield
	// together: a source and one of its mirrors, say. The value is a descriptor.Origin.
	KindCombined SettingKind = "combined"
	// KindSpec has the name of another field of the spec, such as kernelType.
	KindSpec SettingKind = "spec"
)

// PartContents is the part of a file or unit that holds its text.
const PartContents = "contents"

// Setting is one thing that a layer can set.
type Setting struct {
	Kind       SettingKind
	Name, Part string
}

// ConfigKey returns what a config CR calls the setting, such as
// evictionHard.memory.available, logLevel or a mirror's source, if one has it.
func (s Setting) ConfigKey() (key string, ok bool) {
	switch {
	case s.Kind == KindCombined:
		return s.Name, true
	case s.Kind == KindKey:
		return s.Part, kinds.DocumentAt(s.Name) != nil
	case s.Kind == KindFile && s.Part == PartContents:
		kind, key := kinds.WithSettingIn(s.Name)
		return key, kind != nil
	}
	return "", false
}

// Claim is one layer's value for one setting.
type Claim struct {
	Setting
	Layer *Layer
	// Value is a []byte for a file's text, and nil for a key that the layer removes.
	Value any
	// Winner is the claim in effect in place of this one, or nil if this one is.
	Winner *Claim
}

// Overridden reports whether the claim lost to a different value.
func (c *Claim) Overridden() bool {
	return c.Winner != nil && !reflect.DeepEqual(c.Value, c.Winner.Value)
}

// Field returns where the claim stands in its config CR, or nil if no config CR made it.
func (c *Claim) Field() *field.Path {
	if origin, isCombined := c.Value.(descriptor.Origin); isCombined {
		return origin.Field
	}
	kind := kinds.Of(c.Layer.Source.Kind)
	if kind == nil || kind.Field == nil {
		return nil
	}
	key, _ := c.ConfigKey()
	return kind.Field(c.Name, key)
}

// ledger records claims while layers merge.
type ledger struct {
	layer   *Layer
	claims  []*Claim
	holders map[Setting]*Claim
}

// add records a claim that no later one displaces, such as a kernel argument.
func (l *ledger) add(setting Setting, value any) *Claim {
	claim := &Claim{Setting: setting, Layer: l.layer, Value: value}
	l.claims = append(l.claims, claim)
	return claim
}

// take records a claim that displaces the last one for its setting.
func (l *ledger) take(setting Setting, value any) *Claim {
	claim := l.add(setting, value)
	displace(l.holders[setting], claim)
	l.holders[setting] = claim
	return claim
}

func displace(loser, winner *Claim) {
	if loser != nil && loser.Winner == nil {
		loser.Winner = winner
	}
}

// close points every loser at the final winner, not at the next claim in line.
func (l *ledger) close() []*Claim {
	for i := len(l.claims) - 1; i >= 0; i-- {
		if claim := l.claims[i]; claim.Winner != nil && claim.Winner.Winner != nil {
			claim.Winner = claim.Winner.Winner
		}
	}
	return l.claims
}

// override applies the rule for a single field: a set value wins, and an unset one inherits.
func override[T any](l *ledger, setting Setting, part string, merged **T, value *T) *Claim {
	if value == nil {
		return nil
	}
	*merged = value
	setting.Part = part
	return l.take(setting, *value)
}
