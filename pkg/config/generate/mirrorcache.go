package generate

import (
	"strings"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/memo"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// mirrorCache takes results from the plan before. A plan is made on every event, and a set
// may have thousands of rules. Each key is a value, never an address.
type mirrorCache struct {
	// sets is keyed by a set's UID and generation.
	sets memo.Table[mcv1.Revision, *ruleSet]
	// records is keyed by the text of the record.
	records memo.Table[string, []*ruleSet]
	// flipped has each ruleSet with the opposite value of Lost, keyed by the original's digest.
	flipped memo.Table[string, *ruleSet]
	// combinations is keyed by the runtime and the sets' digests.
	combinations memo.Table[string, *combination]
}

// mirrorResults is what a finished plan keeps of its mirrorCache. Nothing writes to it.
type mirrorResults struct {
	sets         map[mcv1.Revision]*ruleSet
	records      map[string][]*ruleSet
	flipped      map[string]*ruleSet
	combinations map[string]*combination
}

func newMirrorCache(earlier mirrorResults) mirrorCache {
	return mirrorCache{
		sets:         memo.After(earlier.sets),
		records:      memo.After(earlier.records),
		flipped:      memo.After(earlier.flipped),
		combinations: memo.After(earlier.combinations),
	}
}

func (c mirrorCache) results() mirrorResults {
	return mirrorResults{
		sets:         c.sets.Results(),
		records:      c.records.Results(),
		flipped:      c.flipped.Results(),
		combinations: c.combinations.Results(),
	}
}

func (c mirrorCache) check(set configv1.MirrorSet) *ruleSet {
	compute := func() *ruleSet {
		id := finding.Object{Kind: set.ConfigKind(), Name: set.GetName()}
		return newRuleSet(recordedSet{Set: mirror.Set{Object: id, Rules: set.Rules()}})
	}
	if revision, stored := mcv1.RevisionOf(set); stored {
		return c.sets.Get(revision, compute)
	}
	return compute()
}

// decode returns the sets in a record.
func (c mirrorCache) decode(record string) []*ruleSet {
	return c.records.Get(record, func() (sets []*ruleSet) {
		for _, set := range decodeRecord(record) {
			if MirrorKinds[set.Kind] != nil {
				sets = append(sets, newRuleSet(set))
			}
		}
		return sets
	})
}

// withLost returns a set with the given value of Lost.
func (c mirrorCache) withLost(set *ruleSet, lost bool) *ruleSet {
	if set.Lost == lost {
		return set
	}
	return c.flipped.Get(set.digest, func() *ruleSet {
		return newRuleSet(recordedSet{Set: set.Set, Lost: lost})
	})
}

func (c mirrorCache) combine(sets []*ruleSet, runtime mcv1.ContainerRuntime) *combination {
	var key strings.Builder
	key.WriteString(string(runtime))
	for _, set := range sets {
		key.WriteString(set.digest)
	}
	return c.combinations.Get(key.String(), func() *combination { return combine(sets, runtime) })
}
