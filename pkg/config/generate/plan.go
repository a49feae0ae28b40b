package generate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Plan is the way from the objects that exist to those that one kind's CRs yield.
type Plan struct {
	Kind *Kind
	// Outcomes has an entry for each CR, in creation order.
	Outcomes []*Outcome
	// Leftovers are generated objects whose CR is gone. They are to be deleted.
	Leftovers []*Object
	// NextRank is the rank that the first new CR gets, if there is one.
	NextRank int

	pools []*mcv1.MachineConfigPool
	// objects are the MachineConfigs that have a generated name of this kind, by name.
	objects map[string]*Object
	// byName has Outcomes by the name of the CR.
	byName map[string]*Outcome
	// planned are the Outcomes that were not reused from an earlier plan, in the same order.
	planned []*Outcome
}

// Plan works out what the CRs of one of Kinds should have, and the writes that are
// missing. An earlier plan, which may be nil, only saves work.
func (k *Kind) Plan(input Input, earlier *Plan) *Plan {
	earlier = cmp.Or(earlier, &Plan{})
	p := &Plan{Kind: k, pools: input.Pools}
	objects, changedOwners := p.addObjects(input.MachineConfigs, earlier)
	p.addOutcomes(input.Configs, changedOwners, earlier)
	p.findOwners(objects)
	p.assignRanks(objects)
	for _, o := range p.planned {
		if !o.Deleting() {
			p.addWantedObjects(o)
		}
	}
	p.resolveNameConflicts()
	for _, o := range p.planned {
		o.Findings = o.Findings.On(o.Source())
		p.planWork(o)
	}
	return p
}

// addOutcomes gives each CR its outcome from the earlier plan, or else an empty one to plan.
func (p *Plan) addOutcomes(configs []mcv1.Config, changedOwners sets.Set[string], earlier *Plan) {
	samePools := slices.EqualFunc(p.pools, earlier.pools, sameForGenerating)
	p.byName = make(map[string]*Outcome, len(earlier.byName))
	for _, config := range p.Kind.inCreationOrder(configs) {
		name := config.GetName()
		o := earlier.byName[name]
		reusable := samePools && !changedOwners.Has(name) && p.canReuse(o, config)
		if !reusable {
			o = &Outcome{Kind: p.Kind, CR: config, translation: p.Kind.translationOf(config, o)}
			p.planned = append(p.planned, o)
		}
		p.Outcomes = append(p.Outcomes, o)
		p.byName[name] = o
	}
}

// canReuse is the rest of the key of the outcome cache. An earlier outcome is reused if:
//   - each pool has the same name, labels and runtime;
//   - no new or changed MachineConfig names the CR as its owner or source;
//   - the CR, and each object that it owned, is at the same address;
//   - the CR had not failed and had no work left.
//
// Other CRs need not be in the key. A CR with no work left already owns every name that
// it asks for, and a name is never taken from an owner that asks for it.
func (p *Plan) canReuse(earlier *Outcome, config mcv1.Config) bool {
	if earlier == nil || earlier.CR != config {
		return false
	}
	if earlier.Failure != "" || !earlier.Done() || earlier.Deleting() {
		return false
	}
	changed := func(object *Object) bool { return p.objects[object.Name] != object }
	return !slices.ContainsFunc(earlier.owned, changed)
}

// sameForGenerating compares all that planning reads of a pool.
func sameForGenerating(a, b *mcv1.MachineConfigPool) bool {
	if a == b {
		return true
	}
	return a.Name == b.Name && a.Runtime() == b.Runtime() && maps.Equal(a.Labels, b.Labels)
}

// inCreationOrder returns the CRs of this kind by age and, within a second, as they were
// stored. Those that were never stored come last and keep their order.
func (k *Kind) inCreationOrder(configs []mcv1.Config) []mcv1.Config {
	type place struct {
		created int64
		version string
		index   int
	}
	places := make([]place, 0, len(configs))
	for i, config := range configs {
		if config.ConfigKind() != k.APIKind {
			continue
		}
		created := int64(math.MaxInt64)
		if timestamp := config.GetCreationTimestamp(); !timestamp.IsZero() {
			created = timestamp.Unix()
		}
		places = append(places, place{created, config.GetResourceVersion(), i})
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(
			cmp.Compare(a.created, b.created),
			cmp.Compare(len(a.version), len(b.version)), // a resourceVersion is a decimal number
			strings.Compare(a.version, b.version),
			cmp.Compare(a.index, b.index),
		)
	})
	sorted := make([]mcv1.Config, len(places))
	for i, place := range places {
		sorted[i] = configs[place.index]
	}
	return sorted
}

// addWantedObjects fills in the objects that a CR asks for.
func (p *Plan) addWantedObjects(o *Outcome) {
	pools := o.translation.selects(p.pools)
	o.Pools = poolNames(pools)
	o.Findings = append(o.Findings, o.translation.findings(pools)...)
	switch {
	case o.Findings.Failed():
		o.Failure = cmp.Or(o.Failure, ReasonInvalid)
		if o.translation.selectorFindings.Failed() {
			pools = p.pools // the CR may mean any of them
		}
		o.keepLastGood(poolNames(pools))
	case len(pools) == 0:
		o.Failure = ReasonNoMatchingPool
		o.Findings.Warnf(selectorPath,
			"matches no pool; it takes effect once a pool has the labels %s", o.translation.selector)
	default:
		for _, pool := range pools {
			name := p.Kind.Name(pool.Name, Suffix(o.rank))
			spec := o.translation.on(pool.Runtime()).spec
			o.Objects = append(o.Objects, o.newObject(name, pool.Name, spec))
		}
	}
}

func poolNames(pools []*mcv1.MachineConfigPool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}
