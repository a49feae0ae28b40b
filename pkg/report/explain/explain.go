package explain

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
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
}

// Entry is a claim that is in effect. A setting that adds up, such as a user's SSH
// keys, has an entry for each value.
type Entry struct {
	Claim
	// Lost are the claims that it displaced, the nearest rival first.
	Lost []Claim `json:"lost,omitempty"`
}

// Entries returns everything that is in effect in a pool, in a fixed order.
func Entries(pool *evaluate.Pool, secrets Secrets) []*Entry {
	r := newReader(pool, secrets)
	byWinner := make(map[*render.Claim]*Entry, len(pool.Claims))
	var entries []*Entry
	for _, claim := range pool.Claims {
		if claim.Winner == nil && !r.isNoise(claim) {
			entry := &Entry{Claim: r.read(claim)}
			byWinner[claim], entries = entry, append(append(entries, entry), r.keysIn(claim)...)
		}
	}
	for _, claim := range slices.Backward(pool.Claims) {
		if entry := byWinner[claim.Winner]; entry != nil && !r.isNoise(claim) {
			entry.Lost = append(entry.Lost, r.read(claim))
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return a.Compare(b.Setting) })
	return fold(entries)
}

// fold joins sorted neighbours that are one answer: a key in two kubelet drop-ins, of
// which the kubelet takes the later, and the keys that one layer has in a hidden file.
func fold(entries []*Entry) (folded []*Entry) {
	for _, entry := range entries {
		if len(folded) == 0 {
			folded = append(folded, entry)
			continue
		}
		switch last := folded[len(folded)-1]; {
		case entry.Kind == KindKubelet && entry.Item == last.Item && entry.File != last.File:
			entry.Lost = slices.Concat(entry.Lost, []Claim{last.Claim}, last.Lost)
			folded[len(folded)-1] = entry
		case entry.Part == partKeys && entry.Setting == last.Setting && entry.Layer == last.Layer:
			last.raw, last.Lost = []any{last.raw, entry.raw}, append(last.Lost, entry.Lost...)
		default:
			folded = append(folded, entry)
		}
	}
	return folded
}

// reader turns the claims of a merge into ones that may be shown.
type reader struct {
	pool    *evaluate.Pool
	secrets Secrets
	// merged has the files that are merged key by key.
	merged map[string]bool
	// closed has the files and directories to which any layer gives a private mode.
	closed map[string]bool
}

func newReader(pool *evaluate.Pool, secrets Secrets) *reader {
	r := &reader{pool: pool, secrets: secrets, merged: map[string]bool{}, closed: map[string]bool{}}
	for _, claim := range pool.Claims {
		mode, _ := claim.Value.(int)
		switch {
		case claim.Kind == render.KindKey && claim.Winner == nil:
			r.merged[claim.Name] = true
		case claim.Part != "mode":
		case claim.Kind == render.KindFile && !readable(mode), claim.Kind == render.KindDirectory && !searchable(mode):
			r.closed[claim.Name] = true
		}
	}
	return r
}

// isNoise finds what changes nothing, or what every generated layer repeats and no admin wrote.
func (r *reader) isNoise(claim *render.Claim) bool {
	return claim.Kind == render.KindFile && (claim.Part == "overwrite" && claim.Value == true || claim.Part == "mode" && claim.Layer.Source != claim.Layer.Object())
}

// hides also covers text that lost, and whose private mode lost with it.
func (r *reader) hides(claim *render.Claim) bool {
	switch {
	case r.secrets == ShowSecrets:
		return false
	case claim.Kind == render.KindUser || claim.Kind == render.KindGroup:
		return claim.Part == PartPasswordHash
	case claim.Kind != render.KindKey && (claim.Kind != render.KindFile || claim.Part != render.PartContents && claim.Part != PartAppend):
		return false
	}
	return IsPrivate(r.pool.Config, claim.Name) ||
		claim.Winner != nil && (r.closed[claim.Name] || anyAbove(claim.Name, func(directory string) bool { return r.closed[directory] }))
}

func (r *reader) read(from *render.Claim) Claim {
	claim := Claim{
		Setting: Setting{Item: Item{from.Kind, from.Name}, Part: from.Part},
		Source:  from.Layer.Source, Layer: from.Layer.Name, raw: from.Value,
	}
	shown := from.Value
	switch text, _ := from.Value.([]byte); {
	case r.hides(from):
		if claim.Value = Hidden; from.Kind == render.KindKey {
			claim.Kind, claim.Part = render.KindFile, partKeys
		}
		return claim
	case from.Kind == render.KindKey && holdsKubeletKeys(from.Name):
		claim.Setting = Setting{Item: Item{KindKubelet, from.Part}, File: from.Name}
	case from.Kind == render.KindKey:
		claim.Kind, claim.Part = render.KindFile, partKey+from.Part
	case from.Kind == render.KindKernelArgument:
		claim.Name = ""
	case from.Kind == render.KindMirror:
		origin := from.Value.(mirror.Origin)
		if shown = origin.Mirror; origin.Blocks {
			shown = strings.TrimSpace(origin.Mirror + " (never the source)")
		}
		claim.Part, claim.File, claim.raw = "", origin.File, shown
	case from.Kind == render.KindRule:
		shown = Actions(from.Value.([]mcv1.Action))
	case from.Part == "mode" && from.Kind != render.KindUnit:
		shown = Mode(from.Value.(int))
	case from.Kind == render.KindDirectory && from.Part == "":
		shown = "exists"
	case from.Kind != render.KindFile || from.Part != render.PartContents:
	case from.Winner == nil && r.merged[from.Name]:
		claim.Omitted = "merged key by key"
		return claim
	case !holdsKubeletKeys(from.Name):
		for setting, value := range Keys(from.Name, text) {
			claim.Setting, shown = setting, value
		}
	}
	claim.Value = Show(shown)
	return claim
}

// keysIn returns an entry for each key of a kubelet drop-in that a layer writes whole.
func (r *reader) keysIn(claim *render.Claim) (entries []*Entry) {
	if claim.Kind != render.KindFile || claim.Part != render.PartContents || !holdsKubeletKeys(claim.Name) || r.merged[claim.Name] || r.hides(claim) {
		return nil
	}
	for setting, value := range Keys(claim.Name, claim.Value.([]byte)) {
		entries = append(entries, &Entry{Claim: Claim{Setting: setting, Value: Show(value), Source: claim.Layer.Source, Layer: claim.Layer.Name, raw: value}})
	}
	return entries
}

// Actions writes a change rule's actions in one line.
func Actions(actions []mcv1.Action) string {
	words := make([]string, len(actions))
	for i, action := range actions {
		words[i] = string(action.Type)
		if service := cmp.Or(action.Reload, action.Restart); service != nil {
			words[i] += " " + service.ServiceName
		}
	}
	return strings.Join(words, ", ")
}

// Overrides reports whether the entry beats a claim of another object with a different value.
func (e *Entry) Overrides(lost Claim) bool {
	return lost.Source != e.Source && !reflect.DeepEqual(lost.raw, e.raw)
}
