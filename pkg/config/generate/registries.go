package generate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// MirrorKinds returns an empty object for each kind of mirror set.
var MirrorKinds = map[string]func() mcv1.Config{
	configv1.KindImageDigestMirrorSet: func() mcv1.Config { return new(configv1.ImageDigestMirrorSet) },
	configv1.KindImageTagMirrorSet:    func() mcv1.Config { return new(configv1.ImageTagMirrorSet) },
}

// Registries stands for all mirror sets, which together yield one object per pool.
//
// That object has no owner reference, and the sets no finalizer: the garbage
// collector would take the removal of a CRD for the wish to have no mirrors.
var Registries = &Kind{Kind: "Registries", slug: "registries"}

const registriesSource = "mirror sets"

type registriesPlanner struct {
	*Plan
	earlier mirrorMemos
	missing []string
	// live holds the sets that are not being deleted, and current their rules.
	live    map[finding.Object]*Outcome
	current []*ruleSet
	// said keeps a finding from being repeated for each pool.
	said map[finding.Finding]bool
}

// PlanRegistries is Kind.Plan for the mirror sets among the configs. The sets of a
// missing kind, whose CRD is not there to ask, stay as the objects record them.
func PlanRegistries(configs []mcv1.Config, missing []string, pools []*mcv1.MachineConfigPool, machineConfigs []*mcv1.MachineConfig, earlier *Plan) *Plan {
	p := &registriesPlanner{
		Plan:    &Plan{Kind: Registries, objects: map[string]*Object{}},
		earlier: cmp.Or(earlier, &Plan{}).memos,
		missing: missing, live: map[finding.Object]*Outcome{}, said: map[finding.Finding]bool{},
	}
	p.addSets(configs)
	for _, object := range machineConfigs {
		if !strings.HasSuffix(object.Name, Registries.slug) {
			continue
		}
		if pool, _, ok := Registries.parse(object.Name); ok {
			p.objects[object.Name] = &Object{MachineConfig: object, Pool: pool, Shared: isRegistries(object)}
		}
	}
	for _, pool := range pools {
		p.planPool(pool)
	}
	for _, name := range slices.Sorted(maps.Keys(p.objects)) {
		if object := p.objects[name]; object.Shared && object.Mirrors == nil && object.DeletionTimestamp == nil {
			p.Shared.Delete = append(p.Shared.Delete, object)
		}
	}
	return p.Plan
}

func (p *registriesPlanner) addSets(configs []mcv1.Config) {
	for _, config := range configs {
		if _, isSet := config.(configv1.MirrorSet); isSet {
			p.Outcomes = append(p.Outcomes, &Outcome{CR: config, shared: &p.Shared})
		}
	}
	slices.SortFunc(p.Outcomes, func(a, b *Outcome) int { return byName(a.Source(), b.Source()) })
	for _, o := range p.Outcomes {
		if !o.Deleting() {
			set := p.check(o.CR.(configv1.MirrorSet))
			p.live[set.Object], p.current = o, append(p.current, set)
			p.report(set.Object, ReasonInvalid, set.findings...)
		}
	}
}

func byName(a, b finding.Object) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
}

// report adds findings to a set, which fails for the reason if one is an error.
func (p *registriesPlanner) report(set finding.Object, reason string, findings ...finding.Finding) {
	o := p.live[set]
	for _, found := range findings {
		if found.Object = set; o == nil || p.said[found] {
			continue
		}
		p.said[found], o.Findings = true, append(o.Findings, found)
		if !found.Warning {
			o.Failure = cmp.Or(o.Failure, reason)
		}
	}
}

func (p *registriesPlanner) fail(set finding.Object, reason, format string, args ...any) {
	var found finding.List
	found.Errorf(nil, format, args...)
	p.report(set, reason, found...)
}

func (p *registriesPlanner) planPool(pool *mcv1.MachineConfigPool) {
	name, runtime := Registries.Name(pool.Name, ""), pool.Runtime()
	existing := p.objects[name]
	taken := existing != nil && !existing.Shared
	for _, set := range p.current {
		p.live[set.Object].Pools = append(p.live[set.Object].Pools, pool.Name)
		p.report(set.Object, ReasonUnsupported, set.unsupported[runtime]...)
		if taken {
			p.fail(set.Object, ReasonNameTaken, "%s is held by a MachineConfig that is not generated from mirror sets; delete or rename it", name)
		}
	}
	if taken {
		return
	}
	sets, combined := p.choose(p.lastGood(pool, existing), runtime)
	if len(sets) == 0 || combined.err != nil {
		return
	}
	wanted := &Object{Pool: pool.Name, Shared: true, Mirrors: combined.Result, MachineConfig: &mcv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{mcv1.RoleLabel: pool.Name},
			Annotations: map[string]string{mcv1.SourceAnnotation: registriesSource, mcv1.MirrorSetsAnnotation: combined.record},
		},
		Spec: combined.spec,
	}}
	if existing != nil {
		existing.Mirrors = combined.Result
	}
	p.Shared.sync(existing, wanted)
	for _, set := range sets {
		if o := p.live[set.Object]; o != nil && set.worksOn(runtime) {
			o.Objects = append(o.Objects, wanted)
		}
	}
	for _, warning := range combined.Warnings {
		p.report(warning.Object, "", warning)
	}
}

// lastGood returns the recorded rules of the sets that still count, and notes the others.
func (p *registriesPlanner) lastGood(pool *mcv1.MachineConfigPool, existing *Object) map[finding.Object]*ruleSet {
	kept := map[finding.Object]*ruleSet{}
	for _, set := range p.recorded(existing) {
		if lost := slices.Contains(p.missing, set.Kind); lost || p.live[set.Object] != nil {
			kept[set.Object] = p.markLost(set, lost)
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

// choose takes each set as it is now if the runtime can, and else as it last was.
func (p *registriesPlanner) choose(lastGood map[finding.Object]*ruleSet, runtime mcv1.ContainerRuntime) ([]*ruleSet, *combination) {
	sorted := func(sets map[finding.Object]*ruleSet) []*ruleSet {
		return slices.SortedFunc(maps.Values(sets), func(a, b *ruleSet) int { return byName(a.Object, b.Object) })
	}
	chosen := maps.Clone(lastGood)
	for _, set := range p.current {
		if set.worksOn(runtime) {
			chosen[set.Object] = set
		}
	}
	sets := sorted(chosen)
	combined := p.combine(sets, runtime)
	if combined.err == nil {
		return sets, combined
	}
	fallback := p.combine(sorted(lastGood), runtime)
	for _, set := range sets {
		if last := lastGood[set.Object]; last == nil || last.digest != set.digest || fallback.err != nil {
			p.fail(set.Object, ReasonInvalid, "the mirror sets together are too large: %v; use fewer, wider sources", combined.err)
		}
	}
	return sorted(lastGood), fallback
}
