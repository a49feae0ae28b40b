package generate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

var suffixPath = field.NewPath("metadata", "annotations").Key(mcv1.SuffixAnnotation)

// assignRanks gives each CR the rank that it has recorded, or else one above all in use.
func (p *Plan) assignRanks(objects []*Object) {
	var unranked []*Outcome
	for _, o := range p.planned {
		if o.Deleting() {
			continue
		}
		p.readRank(o)
		if o.rank == noRank && o.Failure == "" {
			unranked = append(unranked, o)
		}
	}
	if len(unranked) == 0 {
		return
	}
	p.NextRank = p.Kind.rankAboveAll(objects)
	for _, o := range p.Outcomes {
		p.NextRank = max(p.NextRank, p.Kind.RankAbove(o.CR))
	}
	for i, o := range unranked {
		o.allocate(p.NextRank + i)
	}
}

// readRank takes the rank from the CR's annotation. Where an edit dropped the annotation,
// it recovers the rank from the CR's finalizers and objects. A new CR gets noRank.
func (p *Plan) readRank(o *Outcome) {
	suffix, recorded := o.CR.GetAnnotations()[mcv1.SuffixAnnotation]
	if !recorded {
		o.rank = max(p.Kind.RankAbove(o.CR), p.Kind.rankAboveAll(o.owned)) - 1
		return
	}
	o.rank = rankOf(suffix)
	if o.rank == noRank {
		o.fail(ReasonInvalidSuffix, suffixPath, "%.20q is not a suffix: %s", suffix, suffixAdvice(suffix))
	}
}

func (o *Outcome) allocate(rank int) {
	if rank > lastRank {
		o.fail(ReasonInvalidSuffix, suffixPath,
			"the last suffix, %s, is in use; pin its holder to a lower one", Suffix(lastRank))
		return
	}
	o.rank = rank
	o.Work.Allocates = true
}
