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
	// By is the object that now overrides the setting. By is empty if the setting comes back.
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
		_, stillLoses := lostAfter[back]
		if lost && !stillLoses {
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
				winners[loss] = entry.Source
				order = append(order, loss)
			}
		}
	}
	return winners, order
}

// Blame maps each item that differs between two states of a pool to the objects that
// set its new values or, if the item only loses values, to the objects that had set those.
func Blame(before, after []*Entry) map[Item][]finding.Object {
	blamed := unmatched(after, before)
	for item, sources := range unmatched(before, after) {
		if blamed[item] == nil {
			blamed[item] = sources
		}
	}
	// The CRs behind a shared file, such as mirror sets, say more than the one layer made from them all.
	shared := newSources()
	for _, entry := range slices.Concat(after, before) {
		if entry.combined && slices.Contains(blamed[entry.Item], entry.Source) {
			shared.add(Item{render.KindFile, entry.File}, entry.Source)
		}
	}
	maps.Copy(blamed, shared.byItem)
	return blamed
}

// sources lists objects by item, each once and in the order added.
type sources struct {
	byItem map[Item][]finding.Object
	seen   map[itemSource]bool
}

type itemSource struct {
	item   Item
	source finding.Object
}

func newSources() sources { return sources{map[Item][]finding.Object{}, map[itemSource]bool{}} }

func (s sources) add(item Item, object finding.Object) {
	key := itemSource{item, object}
	if !s.seen[key] {
		s.seen[key] = true
		s.byItem[item] = append(s.byItem[item], object)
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
	count := make(map[value]int, len(others))
	for _, other := range others {
		count[valueOf(other)]++
	}
	result := newSources()
	for _, entry := range entries {
		if key := valueOf(entry); count[key] > 0 {
			count[key]--
		} else {
			result.add(entry.Item, entry.Source)
		}
	}
	return result.byItem
}
