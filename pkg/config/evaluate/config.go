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
	// Reaches lists the pools that take one of its objects, inheriting ones included.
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

func overrides(pool string, claims []*render.Claim) map[finding.Object][]mcv1.Override {
	type setting struct {
		source finding.Object
		key    string
	}
	result, seen := map[finding.Object][]mcv1.Override{}, map[setting]bool{}
	for _, claim := range claims {
		key, isConfigKey := claim.ConfigKey()
		// A CR that selects a pool and its parent has two layers there.
		if lost := (setting{claim.Layer.Source, key}); isConfigKey && claim.Overridden() && !seen[lost] {
			seen[lost] = true
			result[lost.source] = append(result[lost.source], mcv1.Override{Pool: pool, Setting: key, By: claim.Winner.Layer.Source.String()})
		}
	}
	return result
}

// addConfigs links each CR to the pools that it reaches.
func (w *Snapshot) addConfigs(earlier *Snapshot) {
	replaced := func(pool *Pool) bool { return w.Pool(pool.Object.Name) != pool }
	w.configs = make(map[finding.Object]*ConfigResult, len(earlier.configs))
	for _, plan := range w.Plans {
		for _, outcome := range plan.Outcomes {
			if outcome.Deleting() {
				continue
			}
			source := outcome.Source()
			config := earlier.configs[source]
			// A pool that is new or selects otherwise may be reached too.
			if config == nil || config.Outcome != outcome || w.selection.earlier == nil || slices.ContainsFunc(config.Reaches, replaced) {
				config = &ConfigResult{Outcome: outcome, Reaches: w.reachedBy(plan, outcome)}
			}
			w.Configs, w.configs[source] = append(w.Configs, config), config
		}
	}
}

func (w *Snapshot) reachedBy(plan *generate.Plan, outcome *generate.Outcome) (pools []*Pool) {
	for _, object := range outcome.Objects {
		runtime := w.Pool(object.Pool).Object.Runtime()
		for _, i := range w.selection.heirs(plan, object.Pool) {
			if w.Pools[i].Object.Runtime() == runtime || plan.Kind.Kind != mcv1.KindContainerRuntimeConfig {
				pools = append(pools, w.Pools[i])
			}
		}
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	return slices.Compact(pools)
}
