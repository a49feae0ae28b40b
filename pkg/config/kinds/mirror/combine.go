package mirror

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Result is what some sets come to on one runtime.
type Result struct {
	// Files depend on the rules alone: not on the sets' names, order or age.
	Files map[string][]byte
	// Origins are by source, with digest mirrors first, and then in the order of use.
	Origins  []Origin
	Warnings finding.List
}

// Origin is one set's mention of one mirror.
type Origin struct {
	Set            finding.Object
	Field          *field.Path
	Source, Mirror string
	// Blocks says that the set forbids contact with the source.
	Blocks bool
	// File holds the mirror on a node.
	File string
}

// entry is a rule with the place where it stands.
type entry struct {
	configv1.MirrorRule
	set finding.Object
	at  *field.Path
}

func (e entry) blocks() bool { return e.MirrorSourcePolicy == configv1.NeverContactSource }

// source is all that the sets say about one source. The arrays are by pull.
type source struct {
	name    string
	entries [2][]entry
	mirrors [2][]string
	// blocked holds for both kinds of pull, since neither runtime can block just one.
	blocked bool
}

type combiner struct {
	Result
	sources map[string]*source
}

// Combine takes sets in which neither Check nor Unsupported finds an error.
func Combine(sets []Set, runtime mcv1.ContainerRuntime) *Result {
	c := &combiner{Result: Result{Files: map[string][]byte{}}, sources: map[string]*source{}}
	for _, set := range sets {
		c.add(set)
	}
	sources := slices.SortedFunc(maps.Values(c.sources), func(a, b *source) int {
		return strings.Compare(a.name, b.name)
	})
	for _, s := range sources {
		c.orderMirrors(s)
	}
	fileOf := func(*source) string { return CRIOFile }
	if runtime == mcv1.RuntimeContainerd {
		fileOf = func(s *source) string { return hostsFile(s.name) }
		for _, s := range sources {
			c.writeHosts(s)
		}
	} else if len(sources) > 0 {
		c.Files[CRIOFile] = c.registriesConf(sources)
	}
	for _, s := range sources {
		c.trace(s, fileOf(s))
	}
	return &c.Result
}

func (c *combiner) add(set Set) {
	for i, rule := range set.Rules {
		if !hasMirror(rule) {
			continue
		}
		e := entry{MirrorRule: rule, set: set.Object, at: set.path().Index(i)}
		s := cmp.Or(c.sources[rule.Source], &source{name: rule.Source})
		s.entries[set.pull()] = append(s.entries[set.pull()], e)
		s.blocked = s.blocked || e.blocks()
		c.sources[s.name] = s
	}
}

func (c *combiner) warn(e entry, child, format string, args ...any) {
	c.Warnings.Warnf(e.at.Child(child), format, args...)
	c.Warnings[len(c.Warnings)-1].Object = e.set
}

// orderMirrors puts a source's mirrors in order, and warns the sets that do not get their way.
func (c *combiner) orderMirrors(s *source) {
	all := slices.Concat(s.entries[:]...)
	blocker := slices.IndexFunc(all, entry.blocks)
	for _, e := range all {
		if s.blocked && e.MirrorSourcePolicy == configv1.AllowContactingSource {
			c.warn(e, "mirrorSourcePolicy",
				"%s is never contacted all the same, because %s forbids it", s.name, all[blocker].set)
		}
	}
	for kind, entries := range s.entries {
		lists := make([][]string, len(entries))
		for i, e := range entries {
			lists[i] = c.usable(e)
		}
		s.mirrors[kind] = interleave(lists, strings.Compare)
		place := places(s.mirrors[kind])
		for i, e := range entries {
			if !keepsOrder(lists[i], place) {
				c.warn(e, "mirrors", "another entry for %s has these mirrors in a different order, which wins", s.name)
			}
		}
	}
}

// usable returns an entry's mirrors, each once, less those that may not be contacted.
func (c *combiner) usable(e entry) (mirrors []string) {
	for _, mirror := range e.Mirrors {
		if within := c.closest(mirror, func(*source) bool { return true }); within != nil && within.blocked {
			c.warn(e, "mirrors", "%s is not used, because another entry forbids contact with %s", mirror, within.name)
		} else if !slices.Contains(mirrors, mirror) {
			mirrors = append(mirrors, mirror)
		}
	}
	return mirrors
}

// closest returns the most specific source that matches a location and passes a test.
func (c *combiner) closest(location string, passes func(*source) bool) *source {
	for _, scope := range scopesOf(location) {
		if isWildcard(scope) && strings.Contains(location, ":") {
			continue // a wildcard would take the port for the start of the path
		}
		if s := c.sources[scope]; s != nil && passes(s) {
			return s
		}
	}
	return nil
}

// trace adds the origins of a source's mirrors, which are in a file.
func (c *combiner) trace(s *source, file string) {
	for kind, entries := range s.entries {
		first := len(c.Origins)
		place := places(s.mirrors[kind])
		for _, e := range entries {
			for i, mirror := range e.Mirrors {
				if _, used := place[mirror]; used && slices.Index(e.Mirrors, mirror) == i {
					c.Origins = append(c.Origins, Origin{
						Set:    e.set,
						Field:  e.at.Child("mirrors").Index(i),
						Source: s.name,
						Mirror: mirror,
						Blocks: e.blocks(),
						File:   file,
					})
				}
			}
		}
		slices.SortStableFunc(c.Origins[first:], func(a, b Origin) int { return place[a.Mirror] - place[b.Mirror] })
	}
}

// interleave merges lists into one that keeps the order of each, as far as they
// agree. Where they leave a choice, or disagree, compare decides, so the order of
// the lists themselves does not matter.
func interleave(lists [][]string, compare func(a, b string) int) (merged []string) {
	lists = slices.Clone(lists)
	// behind counts the lists in which an item is still waiting behind another.
	behind := map[string]int{}
	for _, list := range lists {
		for i := 1; i < len(list); i++ {
			behind[list[i]]++
		}
	}
	taken := map[string]bool{}
	for {
		// heads are the first items not yet taken, and free are the heads that wait in no list.
		var heads, free []string
		for i, list := range lists {
			for len(list) > 0 && taken[list[0]] {
				list = list[1:]
				if len(list) > 0 {
					behind[list[0]]--
				}
			}
			lists[i] = list
			if len(list) > 0 {
				heads = append(heads, list[0])
			}
		}
		if len(heads) == 0 {
			return merged
		}
		for _, head := range heads {
			if behind[head] == 0 {
				free = append(free, head)
			}
		}
		if len(free) == 0 { // the lists disagree
			free = heads
		}
		next := slices.MinFunc(free, compare)
		merged = append(merged, next)
		taken[next] = true
	}
}

// places returns the index of each item of a list.
func places(list []string) map[string]int {
	place := make(map[string]int, len(list))
	for i, item := range list {
		place[item] = i
	}
	return place
}

func keepsOrder(list []string, place map[string]int) bool {
	return slices.IsSortedFunc(list, func(a, b string) int { return place[a] - place[b] })
}
