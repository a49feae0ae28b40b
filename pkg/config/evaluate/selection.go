package evaluate

import (
	"reflect"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/labels"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/memo"
	"github.com/laminate-project/laminate/pkg/config/generate"
)

// placement is all that decides whether a pool takes an object.
type placement struct {
	key    placementID
	labels labels.Set
}

// placementID is a placementKey that is quick to compare and to hash.
type placementID = unique.Handle[placementKey]

type placementKey struct {
	// generatedFor is the pool that takes the object whatever the pool's selector says.
	generatedFor string
	// private says that no other pool takes the object.
	private bool
	labels  string
}

func placementOf(object *generate.Object) placement {
	key := placementKey{
		generatedFor: object.Pool,
		private:      object.Combined, // no pool inherits the mirrors of another
		labels:       labels.Set(object.Labels).String(),
	}
	return placement{unique.Make(key), object.Labels}
}

// selection is what a snapshot keeps of its selector. Nothing writes to it.
type selection struct {
	pools     []*mcv1.MachineConfigPool
	selectors []labels.Selector
	// answers has the result of selectingPools for every layer, and some other placements.
	answers map[placementID][]int
}

// selector says which pools take an object. It exists only while a snapshot is being made.
type selector struct {
	pools     []*mcv1.MachineConfigPool
	selectors []labels.Selector
	// answers is a cache. Its key is the placement, and each pool's name and selector.
	answers memo.Table[placementID, []int]
	// unchanged says that the pools' names and selectors are as in the earlier snapshot.
	unchanged bool
}

func newSelector(pools []*mcv1.MachineConfigPool, earlier selection) *selector {
	if slices.EqualFunc(pools, earlier.pools, selectsAlike) {
		return &selector{
			pools:     pools,
			selectors: earlier.selectors,
			answers:   memo.After(earlier.answers),
			unchanged: true,
		}
	}
	s := &selector{pools: pools, answers: memo.After[placementID, []int](nil)}
	for _, pool := range pools {
		parsed, _ := mcv1.Selector(pool.Spec.MachineConfigSelector) // the pool's findings say more
		s.selectors = append(s.selectors, parsed)
	}
	return s
}

func selectsAlike(a, b *mcv1.MachineConfigPool) bool {
	if a == b {
		return true
	}
	return a.Name == b.Name && reflect.DeepEqual(a.Spec.MachineConfigSelector, b.Spec.MachineConfigSelector)
}

func (s *selector) finish() selection {
	return selection{pools: s.pools, selectors: s.selectors, answers: s.answers.Results()}
}

// selectingPools returns the indexes of the pools that take an object, in order.
func (s *selector) selectingPools(place placement) []int {
	return s.answers.Get(place.key, func() (indexes []int) {
		key := place.key.Value()
		for i, pool := range s.pools {
			selected := !key.private && s.selectors[i].Matches(place.labels)
			if selected || pool.Name == key.generatedFor {
				indexes = append(indexes, i)
			}
		}
		return indexes
	})
}

// inheritingPools returns the indexes of the pools that take what a kind generates for one
// pool, that pool included.
func (s *selector) inheritingPools(kind *generate.Kind, pool string) []int {
	key := placementKey{generatedFor: pool, private: kind.Combined, labels: mcv1.RoleLabel + "=" + pool}
	return s.selectingPools(placement{unique.Make(key), labels.Set{mcv1.RoleLabel: pool}})
}
