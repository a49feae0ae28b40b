package explain

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Shift is a setting that an object loses to another, or gets back.
type Shift struct {
	Setting
	Object finding.Object `json:"object"`
	// By is the object that now overrides it. It is empty if the setting comes back.
	By finding.Object `json:"overriddenBy,omitzero"`
}

// Shifts lists who is newly overridden, and then who comes back, between two states of a pool.
func Shifts(before, after []*Entry) (shifts []Shift) {
	lostBefore, _ := losses(before)
	lostAfter, order := losses(after)
	for _, loss := range order {
		if lostBefore[loss] != lostAfter[loss] {
			shifts = append(shifts, Shift{Setting: loss.Setting, Object: loss.Object, By: lostAfter[loss]})
		}
	}
	for _, entry := range after {
		back := Shift{Setting: entry.Setting, Object: entry.Source}
		_, lost := lostBefore[back]
		if _, stillLoses := lostAfter[back]; lost && !stillLoses {
			shifts = append(shifts, back)
			delete(lostBefore, back)
		}
	}
	return shifts
}

// losses maps each overridden claim to the object that wins.
func losses(entries []*Entry) (winners map[Shift]finding.Object, order []Shift) {
	winners = map[Shift]finding.Object{}
	for _, entry := range entries {
		for _, lost := range entry.Lost {
			loss := Shift{Setting: lost.Setting, Object: lost.Source}
			if _, seen := winners[loss]; !seen && entry.Overrides(lost) {
				winners[loss], order = entry.Source, append(order, loss)
			}
		}
	}
	return winners, order
}

// Blame maps each item that differs between two states of a pool to the objects that
// set its new values or, if it only loses some, to those that had set them.
func Blame(before, after []*Entry) map[Item][]finding.Object {
	blamed := unmatched(after, before)
	for item, sources := range unmatched(before, after) {
		if blamed[item] == nil {
			blamed[item] = sources
		}
	}
	// The sets behind a file of mirrors say more than the one layer generated from them all.
	sets := newSources()
	for _, entry := range slices.Concat(after, before) {
		if entry.Kind == render.KindMirror && slices.Contains(blamed[entry.Item], entry.Source) {
			sets.add(Item{render.KindFile, entry.File}, entry.Source)
		}
	}
	maps.Copy(blamed, sets.byItem)
	return blamed
}

// sources lists objects by item, each once and in the order added.
type sources struct {
	byItem map[Item][]finding.Object
	seen   map[Shift]bool
}

func newSources() sources { return sources{map[Item][]finding.Object{}, map[Shift]bool{}} }

func (s sources) add(item Item, object finding.Object) {
	if key := (Shift{Setting: Setting{Item: item}, Object: object}); !s.seen[key] {
		s.seen[key], s.byItem[item] = true, append(s.byItem[item], object)
	}
}

// unmatched returns the sources of the values that entries have and others lack.
func unmatched(entries, others []*Entry) map[Item][]finding.Object {
	type value struct {
		Setting
		raw string
	}
	valueOf := func(entry *Entry) value {
		raw, isText := entry.raw.([]byte)
		if !isText {
			raw, _ = json.Marshal(entry.raw) // plain data always encodes
		}
		return value{entry.Setting, string(raw)}
	}
	count, result := make(map[value]int, len(others)), newSources()
	for _, other := range others {
		count[valueOf(other)]++
	}
	for _, entry := range entries {
		if key := valueOf(entry); count[key] > 0 {
			count[key]--
		} else {
			result.add(entry.Item, entry.Source)
		}
	}
	return result.byItem
}
