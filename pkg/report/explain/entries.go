package explain

import (
	"reflect"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Claim is one object's value for one setting.
type Claim struct {
	Setting
	Value
	// Source is the object that an admin would edit.
	Source finding.Object `json:"source"`
	// Layer is the MachineConfig that carries the value.
	Layer string `json:"layer"`

	// raw is the value, whether or not it may be shown.
	raw any
	// combined says that the value is in a file that several CRs yield together.
	combined bool
}

// Entry is a claim that is in effect. A setting that adds up, such as a user's SSH
// keys, has an entry for each value.
type Entry struct {
	Claim
	// Lost are the claims that the entry displaced, the nearest rival first.
	Lost []Claim `json:"lost,omitempty"`
}

// Entries returns everything that is in effect in a pool, in a fixed order.
func Entries(pool *evaluate.Pool, secrets Secrets) []*Entry {
	r := newReader(pool, secrets)
	byWinner := make(map[*render.Claim]*Entry, len(pool.Claims))
	var entries []*Entry
	for _, claim := range pool.Claims {
		if claim.Winner != nil || isNoise(claim) {
			continue
		}
		entry := &Entry{Claim: r.read(claim)}
		byWinner[claim] = entry
		entries = append(entries, entry)
		entries = append(entries, r.keysIn(claim)...)
	}
	for _, claim := range slices.Backward(pool.Claims) {
		if entry := byWinner[claim.Winner]; entry != nil && !isNoise(claim) {
			entry.Lost = append(entry.Lost, r.read(claim))
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return a.Compare(b.Setting) })
	return fold(entries)
}

// fold joins sorted neighbours that are one answer.
func fold(entries []*Entry) (folded []*Entry) {
	for _, entry := range entries {
		if len(folded) == 0 {
			folded = append(folded, entry)
			continue
		}
		last := folded[len(folded)-1]
		switch {
		case isInLaterDropIn(entry, last):
			entry.Lost = slices.Concat(entry.Lost, []Claim{last.Claim}, last.Lost)
			folded[len(folded)-1] = entry
		case entry.Part == partKeys && entry.Setting == last.Setting && entry.Layer == last.Layer:
			// One entry stands for all the keys that a layer has in a hidden file.
			last.raw = []any{last.raw, entry.raw}
			last.Lost = append(last.Lost, entry.Lost...)
		default:
			folded = append(folded, entry)
		}
	}
	return folded
}

// isInLaterDropIn reports whether two sorted entries are one key in two drop-ins, of which
// the program that reads them takes the later.
func isInLaterDropIn(entry, earlier *Entry) bool {
	if entry.Item != earlier.Item || entry.File == earlier.File {
		return false
	}
	kind := entry.configKind()
	return kind != nil && kind.DropIns != nil
}

// Overrides reports whether the entry beats a claim of another object with a different value.
func (e *Entry) Overrides(lost Claim) bool {
	return lost.Source != e.Source && !reflect.DeepEqual(lost.raw, e.raw)
}
