package generate

import (
	"crypto/sha256"
	"encoding/json"
	"strings"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ruleSet is one version of a mirror set, checked.
type ruleSet struct {
	recordedSet
	// digest covers all that is recorded.
	digest      string
	findings    finding.List
	unsupported map[mcv1.ContainerRuntime]finding.List
}

func newRuleSet(set recordedSet) *ruleSet {
	data, _ := json.Marshal(set) // it holds only strings
	sum := sha256.Sum256(data)
	checked := &ruleSet{recordedSet: set, digest: string(sum[:]), findings: mirror.Check(set.Set), unsupported: map[mcv1.ContainerRuntime]finding.List{}}
	if !checked.findings.Failed() {
		for _, runtime := range runtimes {
			checked.unsupported[runtime] = mirror.Unsupported(set.Set, runtime)
		}
	}
	return checked
}

func (s *ruleSet) worksOn(runtime mcv1.ContainerRuntime) bool {
	return !s.findings.Failed() && len(s.unsupported[runtime]) == 0
}

// combination is what some sets give on one runtime.
type combination struct {
	*mirror.Result
	spec   mcv1.MachineConfigSpec
	record string
	// err says that it is too large to store.
	err error
}

// combine records every set, and writes those that the runtime can express.
func combine(sets []*ruleSet, runtime mcv1.ContainerRuntime) *combination {
	var recorded []recordedSet
	var written []mirror.Set
	for _, set := range sets {
		if recorded = append(recorded, set.recordedSet); set.worksOn(runtime) {
			written = append(written, set.Set)
		}
	}
	c := &combination{}
	if c.record, c.err = encodeRecord(recorded); c.err == nil {
		c.Result = mirror.Combine(written, runtime)
		c.spec, c.err = output{files: c.Files}.spec()
	}
	return c
}

// memo holds what one plan worked out, for the next: a plan is made on every event,
// and sets are large.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(key K, earlier memo[K, V], compute func() V) V {
	value, known := (*m)[key]
	if !known {
		if value, known = earlier[key]; !known {
			value = compute()
		}
		if *m == nil {
			*m = memo[K, V]{}
		}
		(*m)[key] = value
	}
	return value
}

type mirrorMemos struct {
	sets         memo[mcv1.Revision, *ruleSet]
	records      memo[string, []*ruleSet]
	marked       memo[string, *ruleSet]
	combinations memo[string, *combination]
}

func (p *registriesPlanner) check(set configv1.MirrorSet) *ruleSet {
	compute := func() *ruleSet {
		return newRuleSet(recordedSet{Set: mirror.Set{Object: finding.Object{Kind: set.ConfigKind(), Name: set.GetName()}, Rules: set.Rules()}})
	}
	if revision, stored := mcv1.RevisionOf(set); stored {
		return p.memos.sets.get(revision, p.earlier.sets, compute)
	}
	return compute()
}

// recorded returns the sets that went into an object, which may be nil.
func (p *registriesPlanner) recorded(object *Object) []*ruleSet {
	if object == nil {
		return nil
	}
	record := object.Annotations[mcv1.MirrorSetsAnnotation]
	return p.memos.records.get(record, p.earlier.records, func() (sets []*ruleSet) {
		for _, set := range decodeRecord(record) {
			if MirrorKinds[set.Kind] != nil {
				sets = append(sets, newRuleSet(set))
			}
		}
		return sets
	})
}

func (p *registriesPlanner) markLost(set *ruleSet, lost bool) *ruleSet {
	if set.Lost == lost {
		return set
	}
	return p.memos.marked.get(set.digest, p.earlier.marked, func() *ruleSet { return newRuleSet(recordedSet{Set: set.Set, Lost: lost}) })
}

func (p *registriesPlanner) combine(sets []*ruleSet, runtime mcv1.ContainerRuntime) *combination {
	var key strings.Builder
	key.WriteString(string(runtime))
	for _, set := range sets {
		key.WriteString(set.digest)
	}
	return p.memos.combinations.get(key.String(), p.earlier.combinations, func() *combination { return combine(sets, runtime) })
}
