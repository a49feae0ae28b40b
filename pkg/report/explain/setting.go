// Package explain says what is in effect in a pool, which object set it and which
// ones lost. It also decides what of a config is fit to show.
package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// The kinds of setting that an admin knows by their key and not by their file.
const (
	KindKubelet render.SettingKind = "kubelet"
	KindRuntime render.SettingKind = "runtime"
)

// Parts of a setting, beside Ignition's own field names.
const (
	PartAppend = "append"
	// partKey, and then a key, is one key of a file that layers merge.
	partKey = "key "
	// partKeys stands for all of them in a file that is hidden.
	partKeys = "keys"
)

var kindOrder = []render.SettingKind{
	KindKubelet, KindRuntime, render.KindMirror, render.KindFile, render.KindDirectory, render.KindLink, render.KindUnit,
	render.KindKernelArgument, render.KindUser, render.KindGroup, render.KindRule, render.KindSpec,
}

// Item is one thing on a node. Its name is a key, a path, or that of a unit, account
// or field. The kernel arguments are one item, with no name.
type Item struct {
	Kind render.SettingKind `json:"kind"`
	Name string             `json:"name,omitempty"`
}

func (i Item) String() string {
	switch i.Kind {
	case render.KindKernelArgument:
		return "kernel arguments"
	case render.KindSpec:
		return i.Name
	default:
		return string(i.Kind) + " " + i.Name
	}
}

// Setting is an item, or one part of it such as a file's mode or a unit's drop-in.
type Setting struct {
	Item
	Part string `json:"part,omitempty"`
	// File holds a kubelet key, a runtime key or a mirror.
	File string `json:"file,omitempty"`
}

func (s Setting) String() string {
	if s.Part == "" || s.Part == render.PartContents {
		return s.Item.String()
	}
	return s.Item.String() + " " + s.Part
}

// Compare orders settings as they are shown. An item's contents come last, being longest.
func (s Setting) Compare(other Setting) int {
	if s.Kind != other.Kind {
		return slices.Index(kindOrder, s.Kind) - slices.Index(kindOrder, other.Kind)
	}
	if s.Name != other.Name {
		return strings.Compare(s.Name, other.Name)
	}
	last := func(s Setting) int { return slices.Index([]string{render.PartContents, PartAppend}, s.Part) }
	return cmp.Or(strings.Compare(s.File, other.File), last(s)-last(other), strings.Compare(s.Part, other.Part))
}

func holdsKubeletKeys(path string) bool {
	return rendered.IsKubeletDropIn(path) || path == rendered.SizingFile
}

// Keys returns the kubelet or runtime keys in a file's text. It returns none for any
// other file, and for one that it cannot read as such.
func Keys(path string, text []byte) map[Setting]any {
	keys := map[Setting]any{}
	field, isConfigKey := render.Setting{Kind: render.KindFile, Name: path, Part: render.PartContents}.ConfigKey()
	switch {
	case holdsKubeletKeys(path):
		document, _ := render.ParseDocument(text)
		maps.DeleteFunc(document, func(key string, _ any) bool { _, isHeader := kubelet.Header[key]; return isHeader })
		flatten("", document, func(key string, value any) { keys[Setting{Item: Item{KindKubelet, key}, File: path}] = value })
	case isConfigKey:
		var document map[string]any
		var values []any
		if toml.Unmarshal(text, &document) == nil {
			flatten("", document, func(_ string, value any) { values = append(values, value) })
		}
		if len(values) == 1 {
			keys[Setting{Item: Item{KindRuntime, field}, File: path}] = values[0]
		}
	}
	return keys
}

func flatten(prefix string, object map[string]any, leaf func(key string, value any)) {
	for key, value := range object {
		if nested, _ := value.(map[string]any); len(nested) > 0 {
			flatten(prefix+key+".", nested, leaf)
		} else {
			leaf(prefix+key, value)
		}
	}
}
