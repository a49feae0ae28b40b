package render

import (
	"path"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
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
	// KindMirror has a source and one of its mirrors. The value is a mirror.Origin.
	KindMirror SettingKind = "mirror"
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
	switch directory, name := path.Split(s.Name); {
	case s.Kind == KindMirror:
		return s.Name, true
	case s.Kind == KindKey:
		return s.Part, s.Name == rendered.KubeletFile || s.Name == rendered.SizingFile
	case s.Kind == KindFile && s.Part == PartContents && (directory == rendered.CRIODir+"/" || directory == rendered.ContainerdDir+"/"):
		return strings.CutPrefix(strings.TrimSuffix(name, ".toml"), rendered.RuntimeFilePrefix)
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

// Field returns where the claim stands in its config CR, or nil if it has none.
func (c *Claim) Field() *field.Path {
	switch key, _ := c.ConfigKey(); {
	case c.Kind == KindMirror:
		return c.Value.(mirror.Origin).Field
	case c.Layer.Source.Kind == mcv1.KindContainerRuntimeConfig:
		return specPath.Child("containerRuntimeConfig", key)
	case c.Layer.Source.Kind != mcv1.KindKubeletConfig:
		return nil
	case c.Name == rendered.SizingFile:
		return specPath.Child(key)
	default:
		return specPath.Child("kubeletConfig", key)
	}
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
	*merged, setting.Part = value, part
	return l.take(setting, *value)
}
