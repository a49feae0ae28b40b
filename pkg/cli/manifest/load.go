package manifest

import (
	"cmp"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Set is what was loaded.
type Set struct {
	// Objects are all that could be decoded. They carry nothing that the API server
	// sets, so config CRs count as created in the order read.
	Objects evaluate.Objects
	// Problems come from reading and decoding. Package evaluate judges what the objects mean.
	Problems []Problem

	origins map[finding.Object]origin
	files   []*file
}

// Load reads the sources. It fails only if one cannot be read; whatever is wrong
// inside them is in Problems.
func Load(sources Sources) (*Set, error) {
	files, err := sources.read()
	if err != nil {
		return nil, err
	}
	documents, problems := parse(files, sources.Like.decodedFiles())
	set := &Set{Problems: problems, files: files, origins: map[finding.Object]origin{}}
	var order []finding.Object
	for _, source := range documents {
		set.Problems = append(set.Problems, source.problems...)
		for _, item := range source.items {
			at := origin{source: source, item: item}
			for _, found := range item.findings.On(item.id) {
				set.Problems = append(set.Problems, at.locate(found))
			}
			if item.object == nil {
				continue
			}
			if earlier, repeated := set.origins[item.id]; repeated {
				set.Problems = append(set.Problems, at.replaces(earlier))
			} else {
				order = append(order, item.id)
			}
			set.origins[item.id] = at
		}
	}
	for _, id := range order {
		set.Objects.Add(set.origins[id].item.object)
	}
	return set, nil
}

func (s *Set) decodedFiles() map[identity]*file {
	if s == nil {
		return nil
	}
	decoded := make(map[identity]*file, len(s.files))
	for _, file := range s.files {
		decoded[file.identity()] = file
	}
	return decoded
}

// Has reports whether an object was loaded.
func (s *Set) Has(object finding.Object) bool {
	_, loaded := s.origins[object]
	return loaded
}

// Spec returns an object's spec as written, or nil.
func (s *Set) Spec(object finding.Object) any { return s.origins[object].item.spec }

// Report returns the set's own problems and the given findings, by file and line.
func (s *Set) Report(findings finding.List) []Problem {
	problems := slices.Clone(s.Problems)
	for _, found := range findings {
		problems = append(problems, s.origins[found.Object].locate(found))
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return problems
}

// Len is the number of objects loaded.
func (s *Set) Len() int { return len(s.origins) }
