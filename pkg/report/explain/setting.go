// Package explain says what is in effect in a pool, which object set it and which ones
// lost. It also names the items of a config for every report, and decides what of a
// config is fit to show. The package is pure.
package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/render"
)

// KindOf returns the kind of item that a kind of config CR sets. An admin knows such an
// item by its key, and not by its file.
func KindOf(kind *descriptor.Kind) render.SettingKind { return render.SettingKind(kind.Explain.Label) }

// Parts of an item. The other parts have Ignition's field names too, or a drop-in's name.
const (
	PartAppend       = "append"
	PartMode         = "mode"
	PartOverwrite    = "overwrite"
	PartPasswordHash = "passwordHash"
	PartSSHKeys      = "sshAuthorizedKeys"
	// partKey, and then a key, is one key of a file that layers merge.
	partKey = "key "
	// partKeys stands for all the keys of a merged file that is hidden.
	partKeys = "keys"
)

// Provisioning names the item for the parts of Ignition that only a first boot applies.
const Provisioning = "provisioning"

// kindOrder is the order in which items are shown.
var kindOrder = func() (order []render.SettingKind) {
	for _, kind := range kinds.All {
		order = append(order, KindOf(kind))
	}
	return append(order,
		render.KindFile, render.KindDirectory, render.KindLink, render.KindUnit,
		render.KindKernelArgument, render.KindUser, render.KindGroup, render.KindRule, render.KindSpec)
}()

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

// configKind returns the kind of config CR whose key the item is, or nil.
func (i Item) configKind() *descriptor.Kind {
	for _, kind := range kinds.All {
		if KindOf(kind) == i.Kind {
			return kind
		}
	}
	return nil
}

// Setting is an item, or one part of it such as a file's mode or a unit's drop-in.
type Setting struct {
	Item
	Part string `json:"part,omitempty"`
	// File holds the item, if the item is a key of a config CR.
	File string `json:"file,omitempty"`
}

func keySetting(kind *descriptor.Kind, key, file string) Setting {
	return Setting{Item: Item{KindOf(kind), key}, File: file}
}

func (s Setting) String() string {
	if s.Part == "" || s.Part == render.PartContents {
		return s.Item.String()
	}
	return s.Item.String() + " " + s.Part
}

// Compare orders settings as they are shown.
func (s Setting) Compare(other Setting) int {
	if s.Kind != other.Kind {
		return slices.Index(kindOrder, s.Kind) - slices.Index(kindOrder, other.Kind)
	}
	if s.Name != other.Name {
		return strings.Compare(s.Name, other.Name)
	}
	return cmp.Or(strings.Compare(s.File, other.File), CompareParts(s.Part, other.Part))
}

// CompareParts orders the parts of one item. Text comes last, being longest.
func CompareParts(a, b string) int {
	return cmp.Or(partRank(a)-partRank(b), strings.Compare(a, b))
}

func partRank(part string) int {
	switch part {
	case render.PartContents:
		return 1
	case PartAppend:
		return 2
	default:
		return 0
	}
}
