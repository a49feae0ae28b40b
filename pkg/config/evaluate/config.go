package evaluate

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ConfigResult is what becomes of a config CR, in every pool. A later snapshot may share it,
// if nothing in it has changed.
type ConfigResult struct {
	*generate.Outcome
	// Reaches lists the pools that take one of the CR's objects, inheriting ones included.
	Reaches []*Pool
}

// Overridden lists the CR's settings that lose to another object's. Pools that are
// not rendered add nothing.
func (c *ConfigResult) Overridden() []mcv1.Override {
	var all []mcv1.Override
	for _, pool := range c.Reaches {
		if pool.Name != "" {
			all = append(all, pool.overrides[c.Source()]...)
		}
	}
	return all
}

// overrides lists, for each CR, its settings that lose in a pool.
func overrides(pool string, claims []*render.Claim) map[finding.Object][]mcv1.Override {
	type setting struct {
		source finding.Object
		key    string
	}
	result := map[finding.Object][]mcv1.Override{}
	// A CR that selects a pool and its parent has two layers there, and is listed once.
	seen := map[setting]bool{}
	for _, claim := range claims {
		if claim.Winner == nil {
			continue
		}
		key, isConfigKey := claim.ConfigKey()
		lost := setting{claim.Layer.Source, key}
		if !isConfigKey || !claim.Overridden() || seen[lost] {
			continue
		}
		seen[lost] = true
		override := mcv1.Override{Pool: pool, Setting: key, By: claim.Winner.Layer.Source.String()}
		result[lost.source] = append(result[lost.source], override)
	}
	return result
}

// addConfigs links each CR to the pools that it reaches.
//
// It is a cache. The key is the address of the CR's outcome, the addresses of the pools
// that the CR reached, and every pool's name and selector, since any pool may come to
// inherit. The status controller skips a CR whose result keeps its address.
func (s *Snapshot) addConfigs(selector *selector, earlier *Snapshot) {
	replaced := func(pool *Pool) bool { return s.Pool(pool.Object.Name) != pool }
	s.configs = make(map[finding.Object]*ConfigResult, len(earlier.configs))
	for outcome := range s.Plans.Outcomes() {
		if outcome.Deleting() {
			continue
		}
		source := outcome.Source()
		config := earlier.configs[source]
		sameOutcome := config != nil && config.Outcome == outcome
		if !sameOutcome || !selector.unchanged || slices.ContainsFunc(config.Reaches, replaced) {
			config = &ConfigResult{Outcome: outcome, Reaches: s.reachedBy(selector, outcome)}
		}
		s.Configs = append(s.Configs, config)
		s.configs[source] = config
	}
}

func (s *Snapshot) reachedBy(selector *selector, outcome *generate.Outcome) (pools []*Pool) {
	onAnyRuntime := !outcome.Kind.Descriptor.FollowsRuntime
	for _, object := range outcome.Objects {
		runtime := s.Pool(object.Pool).Object.Runtime()
		for _, i := range selector.inheritingPools(outcome.Kind, object.Pool) {
			if onAnyRuntime || s.Pools[i].Object.Runtime() == runtime {
				pools = append(pools, s.Pools[i])
			}
		}
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	return slices.Compact(pools)
}
