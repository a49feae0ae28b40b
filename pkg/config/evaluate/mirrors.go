package evaluate

import (
	"slices"

	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/render"
)

// withMirrors adds to the claims of a merge one for each mention of a mirror, with the
// mirror set as its source. If another layer overrides a file, the file's mirrors lose too.
func withMirrors(claims []*render.Claim, layer string, mirrors *mirror.Result) []*render.Claim {
	if mirrors == nil {
		return claims
	}
	files := map[string]*render.Claim{}
	for _, claim := range claims {
		if claim.Layer.Name == layer && claim.Kind == render.KindFile && claim.Part == render.PartContents {
			files[claim.Name] = claim
		}
	}
	claims = slices.Clip(claims)
	for _, origin := range mirrors.Origins {
		file := files[origin.File]
		if file == nil { // the merge failed
			continue
		}
		from := *file.Layer
		from.Source = origin.Set
		claim := &render.Claim{
			Setting: render.Setting{Kind: render.KindCombined, Name: origin.Source, Part: origin.Mirror},
			Layer:   &from,
			Value:   origin.Describe(),
		}
		if file.Overridden() {
			claim.Winner = file.Winner
		}
		claims = append(claims, claim)
	}
	return claims
}
