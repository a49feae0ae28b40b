package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Revision is one rendered config of a pool.
type Revision struct {
	Name string `json:"name"`
	// RolledOut is when its latest rollout began. It is empty if it never reached a node.
	RolledOut mcv1.Timestamp `json:"rolledOut,omitempty"`
	// Nodes counts those that run it now.
	Nodes int `json:"nodes"`
	// Target marks the config that the nodes are to run, and Current the one that the
	// objects give. They differ under a pin.
	Target  bool `json:"target,omitempty"`
	Current bool `json:"fromObjects,omitempty"`
	// Rollback marks where a rollback goes unless it is told otherwise.
	Rollback bool `json:"rollback,omitempty"`
}

// History lists a pool's rendered configs, newest first.
func (s *Survey) History(pool *evaluate.Pool) []Revision {
	running := map[string]int{}
	for node := range s.Fleet.Nodes {
		running[node.Current]++
	}
	goal, previous, names := s.Goal(pool), s.Previous(pool), s.rolledOut(pool)
	if previous != "" && !slices.Contains(names, previous) {
		names = append(names, previous)
	}
	for _, name := range []string{goal, pool.Name} {
		if name != "" && !slices.Contains(names, name) {
			names = slices.Insert(names, 0, name)
		}
	}
	revisions := make([]Revision, len(names))
	for i, name := range names {
		revisions[i] = Revision{Name: name, Nodes: running[name], Target: name == goal, Current: name == pool.Name, Rollback: name == previous}
		if stored := s.rendered[name]; stored != nil {
			revisions[i].RolledOut = rollout.RolledOut(stored)
		}
	}
	return revisions
}

func (s *Survey) rolledOut(pool *evaluate.Pool) (names []string) {
	for _, config := range rollout.History(slices.Collect(maps.Values(s.rendered))) {
		if owner, _ := mcv1.RenderedPool(config.Name); owner == pool.Object.Name && config.DeletionTimestamp == nil {
			names = append(names, config.Name)
		}
	}
	return names
}

// Previous returns the config before a pool's target, or nothing if none is kept.
//
// That is the last other config which every node reached, never an attempt that failed.
// Under a pin it is an older one than the pin, so that a second rollback does not bring
// back what the first one undid; of those, only the history is known.
func (s *Survey) Previous(pool *evaluate.Pool) string {
	goal, pin := s.Goal(pool), s.rendered[pool.Object.Pin()]
	candidates := []string{pool.Object.Status.Configuration.Name, pool.Object.Status.Progress.PreviousConfig}
	if pin != nil {
		candidates = append(candidates, s.rolledOut(pool)...)
	}
	for _, name := range candidates {
		config := s.rendered[name]
		if config != nil && name != goal && (pin == nil || name != pool.Name && !pin.CreationTimestamp.Before(&config.CreationTimestamp)) {
			return name
		}
	}
	return ""
}

// Resolve returns the rendered config that a word stands for: a pool's name for its
// target, or the start of a config's name or hash. A pool, if given, narrows the search.
func (s *Survey) Resolve(word, pool string) (string, error) {
	if named := s.Snapshot.Pool(word); named != nil && pool == "" && s.Goal(named) != "" {
		return s.Goal(named), nil
	}
	byHash := map[string]string{}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.rendered)), slices.Sorted(maps.Keys(s.configs))) {
		owner, _ := mcv1.RenderedPool(name)
		hash := strings.TrimPrefix(name, mcv1.RenderedName(owner, ""))
		if word != "" && (pool == "" || owner == pool) && (strings.HasPrefix(name, word) || strings.HasPrefix(hash, word)) {
			byHash[hash] = name
		}
	}
	switch names := slices.Sorted(maps.Values(byHash)); {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("%q could be any of %d configs, such as %s and %s; give more of the name", word, len(names), names[0], names[1])
	case pool != "":
		return "", fmt.Errorf("pool %s has no rendered config %q; laminate history %s lists them", pool, word, pool)
	default:
		return "", fmt.Errorf("there is no pool or rendered config %q; laminate history POOL lists the configs", word)
	}
}
