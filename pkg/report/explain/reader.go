package explain

import (
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/render"
)

// reader turns the claims of a merge into claims that may be shown.
type reader struct {
	pool    *evaluate.Pool
	secrets Secrets
	// merged has the files that are merged key by key.
	merged map[string]bool
	// everPrivate has the files and directories to which any layer gives a private mode.
	everPrivate map[string]bool
}

func newReader(pool *evaluate.Pool, secrets Secrets) *reader {
	r := &reader{pool: pool, secrets: secrets, merged: map[string]bool{}, everPrivate: map[string]bool{}}
	for _, claim := range pool.Claims {
		if claim.Kind == render.KindKey && claim.Winner == nil {
			r.merged[claim.Name] = true
		}
		if isPrivateMode(claim) {
			r.everPrivate[claim.Name] = true
		}
	}
	return r
}

func isPrivateMode(claim *render.Claim) bool {
	if claim.Part != PartMode {
		return false
	}
	switch claim.Kind {
	case render.KindFile:
		return !readable(claim.Value.(int))
	case render.KindDirectory:
		return !searchable(claim.Value.(int))
	default:
		return false
	}
}

// isNoise finds what changes nothing, or what every generated layer repeats and no admin wrote.
func isNoise(claim *render.Claim) bool {
	if claim.Kind != render.KindFile {
		return false
	}
	switch claim.Part {
	case PartOverwrite:
		return claim.Value == true
	case PartMode:
		isGenerated := claim.Layer.Source != claim.Layer.Object()
		return isGenerated
	default:
		return false
	}
}

func isFileText(claim *render.Claim) bool {
	return claim.Kind == render.KindFile && claim.Part == render.PartContents
}

// hides also covers text that lost, and whose private mode may have lost with it.
func (r *reader) hides(claim *render.Claim) bool {
	return r.secrets.Hides(Item{claim.Kind, claim.Name}, claim.Part, func(path string) bool {
		lost := claim.Winner != nil
		return IsPrivate(r.pool.Config, path) || (lost && r.wasEverPrivate(path))
	})
}

func (r *reader) wasEverPrivate(path string) bool {
	return r.everPrivate[path] || anyAbove(path, func(directory string) bool { return r.everPrivate[directory] })
}

func (r *reader) read(from *render.Claim) Claim {
	setting, value := describe(from.Setting, from.Value)
	claim := Claim{Setting: setting, Source: from.Layer.Source, Layer: from.Layer.Name, raw: from.Value}
	if r.hides(from) {
		claim.Value = Hidden
		if from.Kind == render.KindKey { // the names of the keys are secret too
			claim.Kind = render.KindFile
			claim.Part = partKeys
		}
		return claim
	}
	switch {
	case from.Kind == render.KindKey:
		claim.Setting = mergedKeySetting(from.Name, from.Part)
	case from.Kind == render.KindCombined:
		origin := from.Value.(descriptor.Origin)
		claim.Setting = keySetting(kinds.Of(from.Layer.Source.Kind), from.Name, origin.File)
		claim.raw = origin.Value
		claim.combined = true
		value = origin.Value
	case from.Kind == render.KindDirectory && from.Part == "":
		value = "exists"
	case isFileText(from) && from.Winner == nil && r.merged[from.Name]:
		claim.Omitted = "merged key by key"
		return claim
	case isFileText(from):
		if only, onlyValue, ok := onlySetting(from.Name, from.Value.([]byte)); ok {
			claim.Setting = only
			value = onlyValue
		}
	}
	claim.Value = Show(value)
	return claim
}

// mergedKeySetting names a key of a merged file: as a config CR does if one has such a
// file, and otherwise as a part of the file.
func mergedKeySetting(path, key string) Setting {
	if kind := kinds.WithKeysIn(path); kind != nil {
		return keySetting(kind, key, path)
	}
	return Setting{Item: Item{render.KindFile, path}, Part: partKey + key}
}

// keysIn returns an entry for each key of a config CR in a file that a layer writes whole,
// such as a kubelet drop-in.
func (r *reader) keysIn(from *render.Claim) (entries []*Entry) {
	if !isFileText(from) || kinds.WithKeysIn(from.Name) == nil || r.merged[from.Name] || r.hides(from) {
		return nil
	}
	for setting, value := range Keys(from.Name, from.Value.([]byte)) {
		entries = append(entries, &Entry{Claim: Claim{
			Setting: setting,
			Value:   Show(value),
			Source:  from.Layer.Source,
			Layer:   from.Layer.Name,
			raw:     value,
		}})
	}
	return entries
}
