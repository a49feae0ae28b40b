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
	target, previous := s.TargetName(pool), s.Previous(pool)
	names := s.rolledOut(pool)
	if previous != "" && !slices.Contains(names, previous) {
		names = append(names, previous)
	}
	for _, name := range []string{target, pool.Name} {
		if name != "" && !slices.Contains(names, name) {
			names = slices.Insert(names, 0, name)
		}
	}
	revisions := make([]Revision, len(names))
	for i, name := range names {
		revisions[i] = Revision{
			Name:     name,
			Nodes:    running[name],
			Target:   name == target,
			Current:  name == pool.Name,
			Rollback: name == previous,
		}
		if stored := s.stored[name]; stored != nil {
			revisions[i].RolledOut = rollout.RolledOut(stored)
		}
	}
	return revisions
}

// rolledOut lists the pool's configs that once reached a node, newest first.
func (s *Survey) rolledOut(pool *evaluate.Pool) (names []string) {
	for _, config := range rollout.History(slices.Collect(maps.Values(s.stored))) {
		owner, _ := mcv1.RenderedPool(config.Name)
		if owner == pool.Object.Name && config.DeletionTimestamp == nil {
			names = append(names, config.Name)
		}
	}
	return names
}

// Previous returns the config that a rollback of a pool goes to, or nothing if none is kept.
//
// With no pin, that is the last config before the target which every node reached, and so
// never an attempt that failed. Under a pin, a second rollback must not bring back what the
// first one undid. It goes to a config that is no newer than the pin, and that the objects
// do not give. The status names only two configs, so the pool's history is searched too.
func (s *Survey) Previous(pool *evaluate.Pool) string {
	target := s.TargetName(pool)
	recorded := &pool.Object.Status
	candidates := []string{recorded.Configuration.Name, recorded.Progress.PreviousConfig}
	pin := s.stored[pool.Object.Pin()]
	if pin != nil {
		candidates = append(candidates, s.rolledOut(pool)...)
	}
	for _, name := range candidates {
		config := s.stored[name]
		if config == nil || name == target {
			continue
		}
		if pin == nil {
			return name
		}
		isNewerThanPin := pin.CreationTimestamp.Before(&config.CreationTimestamp)
		if !isNewerThanPin && name != pool.Name {
			return name
		}
	}
	return ""
}

// Resolve returns the rendered config that a word stands for: a pool's name for its
// target, or the start of a config's name or hash. A pool, if given, narrows the search.
func (s *Survey) Resolve(word, pool string) (string, error) {
	if named := s.Snapshot.Pool(word); named != nil && pool == "" {
		if target := s.TargetName(named); target != "" {
			return target, nil
		}
	}
	names := s.configsStartingWith(word, pool)
	switch {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("%q could be any of %d configs, such as %s and %s; give more of the name",
			word, len(names), names[0], names[1])
	case pool != "":
		return "", fmt.Errorf("pool %s has no rendered config %q; laminate history %s lists them", pool, word, pool)
	default:
		return "", fmt.Errorf("there is no pool or rendered config %q; laminate history POOL lists the configs", word)
	}
}

// configsStartingWith lists the configs whose name or hash starts with a word. Configs of
// different pools that share a hash have the same contents, and count as one.
func (s *Survey) configsStartingWith(word, pool string) []string {
	if word == "" {
		return nil
	}
	byHash := map[string]string{}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.stored)), slices.Sorted(maps.Keys(s.configs))) {
		owner, _ := mcv1.RenderedPool(name)
		if pool != "" && owner != pool {
			continue
		}
		hash := strings.TrimPrefix(name, mcv1.RenderedName(owner, ""))
		if strings.HasPrefix(name, word) || strings.HasPrefix(hash, word) {
			byHash[hash] = name
		}
	}
	return slices.Sorted(maps.Values(byHash))
}
