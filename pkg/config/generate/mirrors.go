package generate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// MirrorPlan is the way from the objects that exist to the one object per pool that all
// mirror sets yield together.
type MirrorPlan struct {
	// Outcomes has an entry for each set, by kind and name. None has work of its own.
	Outcomes []*Outcome
	// Work has only objects to write and to delete, since a set gets no suffix or finalizer.
	Work Work
	// Dropped are the sets that Work takes out, because they are gone.
	Dropped []finding.Object
	// PoolsLosingMirrors lose a set that went with its CRD, and did not come back with it.
	PoolsLosingMirrors []*mcv1.MachineConfigPool

	// objects are the MachineConfigs that have the name of a pool's combined object, by name.
	objects map[string]*Object
	byPool  map[string]*mirror.Result
	cached  mirrorResults
}

// MirrorsOf returns what a pool's combined object should hold, or nil if it should not exist.
// The address stays the same from plan to plan while the rules do.
func (p *MirrorPlan) MirrorsOf(pool string) *mirror.Result { return p.byPool[pool] }

// mirrorSource is the source annotation of a combined object.
const mirrorSource = "mirror sets"

type mirrorPlanner struct {
	*MirrorPlan
	cache   mirrorCache
	missing []string
	// live has the outcomes of the sets that are not being deleted, and current their rules.
	live    map[finding.Object]*Outcome
	current []*ruleSet
	// reported keeps a finding from being repeated for each pool.
	reported map[finding.Finding]bool
}

// PlanMirrors plans the mirror sets. The sets of a missing kind stay as the objects record
// them. An earlier plan, which may be nil, only saves work.
func PlanMirrors(input Input, earlier *MirrorPlan) *MirrorPlan {
	earlier = cmp.Or(earlier, &MirrorPlan{})
	p := &mirrorPlanner{
		MirrorPlan: &MirrorPlan{objects: map[string]*Object{}, byPool: map[string]*mirror.Result{}},
		cache:      newMirrorCache(earlier.cached),
		missing:    input.Missing,
		live:       map[finding.Object]*Outcome{},
		reported:   map[finding.Finding]bool{},
	}
	p.addSets(input.Configs)
	p.addObjects(input.MachineConfigs)
	for _, pool := range input.Pools {
		p.planPool(pool)
	}
	for _, name := range slices.Sorted(maps.Keys(p.objects)) {
		object := p.objects[name]
		if object.Combined && !object.needed && object.DeletionTimestamp == nil {
			p.Work.Delete = append(p.Work.Delete, object)
		}
	}
	p.cached = p.cache.results()
	return p.MirrorPlan
}

func (p *mirrorPlanner) addSets(configs []mcv1.Config) {
	for _, config := range configs {
		if _, isSet := config.(configv1.MirrorSet); isSet {
			p.Outcomes = append(p.Outcomes, &Outcome{Kind: Registries, CR: config, combinedWork: &p.Work})
		}
	}
	slices.SortFunc(p.Outcomes, func(a, b *Outcome) int { return byKindAndName(a.Source(), b.Source()) })
	for _, o := range p.Outcomes {
		if o.Deleting() {
			continue
		}
		set := p.cache.check(o.CR.(configv1.MirrorSet))
		p.live[set.Object] = o
		p.current = append(p.current, set)
		p.report(set.Object, ReasonInvalid, set.findings...)
	}
}

func byKindAndName(a, b finding.Object) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
}

func (p *mirrorPlanner) addObjects(machineConfigs []*mcv1.MachineConfig) {
	for _, object := range machineConfigs {
		// The name of a combined object ends in the slug, with no number after it.
		if !strings.HasSuffix(object.Name, Registries.Descriptor.Slug) {
			continue
		}
		if pool, _, ok := Registries.parse(object.Name); ok {
			p.objects[object.Name] = &Object{MachineConfig: object, Pool: pool, Combined: isFromMirrorSets(object)}
		}
	}
}

// report adds findings to a live set. If one is an error, the set fails for the reason.
func (p *mirrorPlanner) report(set finding.Object, reason string, findings ...finding.Finding) {
	o := p.live[set]
	if o == nil {
		return
	}
	for _, found := range findings {
		found.Object = set
		if p.reported[found] {
			continue
		}
		p.reported[found] = true
		o.Findings = append(o.Findings, found)
		if !found.Warning {
			o.Failure = cmp.Or(o.Failure, reason)
		}
	}
}

func (p *mirrorPlanner) fail(set finding.Object, reason, format string, args ...any) {
	var found finding.List
	found.Errorf(nil, format, args...)
	p.report(set, reason, found...)
}

func (p *mirrorPlanner) planPool(pool *mcv1.MachineConfigPool) {
	name := Registries.Name(pool.Name, "")
	runtime := pool.Runtime()
	existing := p.objects[name]
	taken := existing != nil && !existing.Combined
	for _, set := range p.current {
		o := p.live[set.Object]
		o.Pools = append(o.Pools, pool.Name)
		p.report(set.Object, ReasonUnsupported, set.unsupported[runtime]...)
		if taken {
			p.fail(set.Object, ReasonNameTaken,
				"%s is held by a MachineConfig that is not generated from mirror sets; delete or rename it", name)
		}
	}
	if taken {
		return
	}
	sets, combined := p.choose(p.lastGood(pool, existing), runtime)
	if len(sets) == 0 || combined.err != nil {
		return
	}
	p.byPool[pool.Name] = combined.Result
	if existing != nil {
		existing.needed = true
	}
	wanted := newCombinedObject(name, pool.Name, combined)
	if write := writeFor(existing, wanted); write != nil {
		p.Work.Write = append(p.Work.Write, write)
	}
	for _, set := range sets {
		if o := p.live[set.Object]; o != nil && set.worksOn(runtime) {
			o.Objects = append(o.Objects, wanted)
		}
	}
	for _, warning := range combined.Warnings {
		p.report(warning.Object, "", warning)
	}
}

func newCombinedObject(name, pool string, combined *combination) *Object {
	machineConfig := &mcv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{mcv1.RoleLabel: pool},
			Annotations: map[string]string{
				mcv1.SourceAnnotation:     mirrorSource,
				mcv1.MirrorSetsAnnotation: combined.record,
			},
		},
		Spec: combined.spec,
	}
	return &Object{MachineConfig: machineConfig, Pool: pool, Combined: true, needed: true}
}

// lastGood returns the rules that a pool's object records for the sets that still count:
// those that exist, and those whose CRD is missing. It notes the other sets as dropped.
func (p *mirrorPlanner) lastGood(pool *mcv1.MachineConfigPool, existing *Object) map[finding.Object]*ruleSet {
	kept := map[finding.Object]*ruleSet{}
	if existing == nil {
		return kept
	}
	for _, set := range p.cache.decode(existing.Annotations[mcv1.MirrorSetsAnnotation]) {
		crdIsMissing := slices.Contains(p.missing, set.Kind)
		if crdIsMissing || p.live[set.Object] != nil {
			kept[set.Object] = p.cache.withLost(set, crdIsMissing)
			continue
		}
		if !slices.Contains(p.Dropped, set.Object) {
			p.Dropped = append(p.Dropped, set.Object)
		}
		if set.Lost && !slices.Contains(p.PoolsLosingMirrors, pool) {
			p.PoolsLosingMirrors = append(p.PoolsLosingMirrors, pool)
		}
	}
	return kept
}

// choose takes each set's current rules if they work on the runtime, and otherwise its last
// good ones. If the result is too large to store, all sets keep their last good rules.
func (p *mirrorPlanner) choose(
	lastGood map[finding.Object]*ruleSet, runtime mcv1.ContainerRuntime,
) ([]*ruleSet, *combination) {
	chosen := maps.Clone(lastGood)
	for _, set := range p.current {
		if set.worksOn(runtime) {
			chosen[set.Object] = set
		}
	}
	sets := sortedSets(chosen)
	combined := p.cache.combine(sets, runtime)
	if combined.err == nil {
		return sets, combined
	}
	fallbackSets := sortedSets(lastGood)
	fallback := p.cache.combine(fallbackSets, runtime)
	for _, set := range sets {
		last := lastGood[set.Object]
		changed := last == nil || last.digest != set.digest
		if changed || fallback.err != nil {
			p.fail(set.Object, ReasonInvalid,
				"the mirror sets together are too large: %v; use fewer, wider sources", combined.err)
		}
	}
	return fallbackSets, fallback
}

func sortedSets(sets map[finding.Object]*ruleSet) []*ruleSet {
	return slices.SortedFunc(maps.Values(sets), func(a, b *ruleSet) int { return byKindAndName(a.Object, b.Object) })
}
