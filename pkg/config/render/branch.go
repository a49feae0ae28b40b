package render

import (
	"maps"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/kinds"
)

// branch is a value in a merged file: an object if it has children, and otherwise
// the value of its claim. A claim whose value is nil is a key that a layer removed.
type branch struct {
	children map[string]*branch
	claim    *Claim
}

func newObject() *branch { return &branch{children: map[string]*branch{}} }

// merge applies a JSON merge patch: objects merge key by key, null removes a key,
// and any other value replaces what was there.
func (b *branch) merge(l *ledger, at Setting, patch map[string]any) {
	document := kinds.DocumentAt(at.Name)
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if at.Part == "" && document.IsHeader(key) {
			continue
		}
		old := b.children[key]
		setting := at
		if setting.Part != "" {
			setting.Part += "."
		}
		setting.Part += key
		object, isObject := patch[key].(map[string]any)
		if !isObject {
			b.children[key] = &branch{claim: l.add(setting, patch[key])}
			old.displaceBy(b.children[key].claim)
			continue
		}
		if old == nil || old.children == nil {
			b.children[key] = newObject()
			if old != nil {
				b.children[key].claim = l.add(setting, object)
				old.displaceBy(b.children[key].claim)
			}
		}
		b.children[key].merge(l, setting, object)
	}
}

func (b *branch) displaceBy(winner *Claim) {
	if b == nil {
		return
	}
	displace(b.claim, winner)
	for _, child := range b.children {
		child.displaceBy(winner)
	}
}

func (b *branch) object() map[string]any {
	object := make(map[string]any, len(b.children))
	for key, child := range b.children {
		if child.children != nil {
			object[key] = child.object()
		} else if child.claim.Value != nil {
			object[key] = child.claim.Value
		}
	}
	return object
}
