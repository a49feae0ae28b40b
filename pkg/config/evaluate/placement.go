package evaluate

import (
	"reflect"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/labels"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
)

// placement is all that decides whether a pool takes an object.
type placement struct {
	key    unique.Handle[placementKey]
	labels labels.Set
}

type placementKey struct {
	// generatedFor is the pool that takes it whatever its selector.
	generatedFor string
	// private says that no other pool takes it.
	private bool
	labels  string
}

func placementOf(object *generate.Object) placement {
	key := placementKey{generatedFor: object.Pool, private: object.Shared, labels: labels.Set(object.Labels).String()}
	return placement{unique.Make(key), object.Labels}
}

// selection says which pools take an object. It keeps the answers of an earlier
// snapshot while the pools' selectors are the same.
type selection struct {
	pools          []*mcv1.MachineConfigPool
	selectors      []labels.Selector
	known, earlier map[unique.Handle[placementKey]][]int
}

func newSelection(pools []*mcv1.MachineConfigPool, earlier selection) selection {
	s := selection{pools: pools, known: make(map[unique.Handle[placementKey]][]int, len(earlier.known))}
	if slices.EqualFunc(pools, earlier.pools, func(a, b *mcv1.MachineConfigPool) bool {
		return a == b || a.Name == b.Name && reflect.DeepEqual(a.Spec.MachineConfigSelector, b.Spec.MachineConfigSelector)
	}) {
		s.selectors, s.earlier = earlier.selectors, earlier.known
		return s
	}
	for _, pool := range pools {
		selector, _ := mcv1.Selector(pool.Spec.MachineConfigSelector) // the pool's findings say more
		s.selectors = append(s.selectors, selector)
	}
	return s
}

// takers returns indexes of pools, in order. Only the construction of a snapshot may
// ask about a placement that is not that of a layer.
func (s selection) takers(place placement) []int {
	takers, known := s.known[place.key]
	if known {
		return takers
	}
	if takers, known = s.earlier[place.key]; !known {
		for i, pool := range s.pools {
			if key := place.key.Value(); pool.Name == key.generatedFor || !key.private && s.selectors[i].Matches(place.labels) {
				takers = append(takers, i)
			}
		}
	}
	s.known[place.key] = takers
	return takers
}

// heirs returns the pools that take what a plan generates for one. Mirrors are not inherited.
func (s selection) heirs(plan *generate.Plan, pool string) []int {
	key := placementKey{generatedFor: pool, private: plan.Kind == generate.Registries, labels: mcv1.RoleLabel + "=" + pool}
	return s.takers(placement{unique.Make(key), labels.Set{mcv1.RoleLabel: pool}})
}
