package generate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Plan is the way from the objects that exist to those that one kind's CRs yield.
type Plan struct {
	Kind *Kind
	// Outcomes has an entry for each CR, in creation order, or for mirror sets by name.
	Outcomes []*Outcome
	// Leftovers are generated objects whose CR is gone. They are to be deleted.
	Leftovers []*Object
	// NextRank is the rank that the first new CR gets, if there is one.
	NextRank int
	// Shared is the work on the objects that all mirror sets yield together.
	Shared Work
	// Dropped are the mirror sets that Shared takes out, because they are gone.
	Dropped []finding.Object
	// PoolsLosingMirrors are the pools that lose a set which went with its CRD, and did not come back with it.
	PoolsLosingMirrors []*mcv1.MachineConfigPool

	pools   []*mcv1.MachineConfigPool
	objects map[string]*Object
	byName  map[string]*Outcome
	// open are the outcomes that were not taken over from an earlier plan, in the same order.
	open  []*Outcome
	memos mirrorMemos
}

// Plan works out what the CRs of this kind should have, and the writes that are
// missing. It modifies none of its arguments. Pools must be valid and not being
// deleted. An earlier plan, which may be nil, only saves work.
func (k *Kind) Plan(configs []mcv1.Config, pools []*mcv1.MachineConfigPool, machineConfigs []*mcv1.MachineConfig, earlier *Plan) *Plan {
	earlier = cmp.Or(earlier, &Plan{})
	p := &Plan{Kind: k, pools: pools}
	objects, stirred := p.addObjects(machineConfigs, earlier)
	p.addOutcomes(configs, stirred, earlier)
	p.findOwners(objects)
	p.rank(objects)
	for _, o := range p.open {
		if !o.Deleting() {
			p.want(o)
		}
	}
	p.settleClaims()
	for _, o := range p.open {
		o.Findings = o.Findings.On(o.Source())
		p.planWork(o)
	}
	return p
}

// addOutcomes takes over the outcome of each CR that was at rest, if neither it, nor its
// objects, nor the pools have changed. No other CR can affect it: it holds all that it wants.
func (p *Plan) addOutcomes(configs []mcv1.Config, stirred sets.Set[string], earlier *Plan) {
	samePools := slices.EqualFunc(p.pools, earlier.pools, func(a, b *mcv1.MachineConfigPool) bool {
		return a == b || a.Name == b.Name && a.Runtime() == b.Runtime() && maps.Equal(a.Labels, b.Labels)
	})
	changed := func(object *Object) bool { return p.objects[object.Name] != object }
	p.byName = make(map[string]*Outcome, len(earlier.byName))
	for _, config := range p.Kind.inCreationOrder(configs) {
		name := config.GetName()
		o := earlier.byName[name]
		if o == nil || o.CR != config || !o.atRest() || !samePools || stirred.Has(name) || slices.ContainsFunc(o.owned, changed) {
			o = &Outcome{CR: config, translation: p.Kind.translationOf(config, o)}
			p.open = append(p.open, o)
		}
		p.Outcomes, p.byName[name] = append(p.Outcomes, o), o
	}
}

// inCreationOrder returns the CRs of this kind by age and, within a second, as they were
// stored. Those that were never stored come last and keep their order.
func (k *Kind) inCreationOrder(configs []mcv1.Config) []mcv1.Config {
	type place struct {
		age     int64
		version string
		index   int
	}
	places := make([]place, 0, len(configs))
	for i, config := range configs {
		if config.ConfigKind() != k.Kind {
			continue
		}
		age := int64(math.MaxInt64)
		if created := config.GetCreationTimestamp(); !created.IsZero() {
			age = created.Unix()
		}
		places = append(places, place{age, config.GetResourceVersion(), i})
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.age, b.age), len(a.version)-len(b.version), strings.Compare(a.version, b.version), a.index-b.index)
	})
	sorted := make([]mcv1.Config, len(places))
	for i, place := range places {
		sorted[i] = configs[place.index]
	}
	return sorted
}

func (k *Kind) translationOf(config mcv1.Config, earlier *Outcome) *translation {
	if earlier != nil && mcv1.SameSpec(config, earlier.CR) {
		return earlier.translation
	}
	return k.newTranslation(config)
}

// rank gives each live CR the rank that it has recorded, or else the next.
func (p *Plan) rank(objects []*Object) {
	var unranked []*Outcome
	for _, o := range p.open {
		if o.Deleting() {
			continue
		}
		if o.rank = p.recordedRank(o); o.rank == noRank && o.Failure == "" {
			unranked = append(unranked, o)
		}
	}
	if len(unranked) == 0 {
		return
	}
	for _, o := range p.Outcomes {
		p.NextRank = max(p.NextRank, p.Kind.RankAbove(o.CR))
	}
	p.NextRank = max(p.NextRank, p.Kind.rankAboveAll(objects))
	for i, o := range unranked {
		o.allocate(p.NextRank + i)
	}
}

var suffixPath = field.NewPath("metadata", "annotations").Key(mcv1.SuffixAnnotation)

// recordedRank reads the annotation or, where an edit dropped it, recovers the
// rank from the CR's objects and finalizers.
func (p *Plan) recordedRank(o *Outcome) int {
	if suffix, recorded := o.CR.GetAnnotations()[mcv1.SuffixAnnotation]; recorded {
		if rankOf(suffix) == noRank {
			o.fail(ReasonInvalidSuffix, suffixPath, "%.20q is not a suffix: %s", suffix, suffixAdvice(suffix))
		}
		return rankOf(suffix)
	}
	return max(p.Kind.RankAbove(o.CR), p.Kind.rankAboveAll(o.owned)) - 1
}

func (o *Outcome) allocate(rank int) {
	if rank > lastRank {
		o.fail(ReasonInvalidSuffix, suffixPath, "the last suffix, %s, is in use; pin its holder to a lower one", Suffix(lastRank))
		return
	}
	o.rank, o.Work.Allocates = rank, true
}

// want fills in the objects that a live CR asks for.
func (p *Plan) want(o *Outcome) {
	pools := o.translation.selects(p.pools)
	o.Pools, o.Findings = names(pools), append(o.Findings, o.translation.findings(pools)...)
	switch {
	case o.Findings.Failed():
		o.Failure = cmp.Or(o.Failure, ReasonInvalid)
		if o.translation.selectorFindings.Failed() {
			pools = p.pools
		}
		o.keepLastGood(names(pools))
	case len(pools) == 0:
		o.Failure = ReasonNoMatchingPool
		o.Findings.Warnf(selectorPath, "matches no pool; it takes effect once a pool has the labels %s", o.translation.selector)
	default:
		for _, pool := range pools {
			name, spec := p.Kind.Name(pool.Name, Suffix(o.rank)), o.translation.byRuntime[pool.Runtime()]().spec
			o.Objects = append(o.Objects, o.newObject(name, pool.Name, spec))
		}
	}
}

func names(pools []*mcv1.MachineConfigPool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}
