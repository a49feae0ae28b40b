package yamldoc

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Locator finds the lines of a document's fields. Making a Locator parses the document
// again, so make one only when there is a problem to place.
type Locator struct {
	root        *yaml.Node
	linesBefore int
	// keys caches keysOf.
	keys map[*yaml.Node]map[string]int
}

// Locator returns a locator for the document.
func (d Document) Locator() Locator {
	locator := Locator{
		root:        &yaml.Node{Line: 1},
		linesBefore: d.linesBefore,
		keys:        map[*yaml.Node]map[string]int{},
	}
	var parsed yaml.Node
	if yaml.Unmarshal(d.text, &parsed) == nil && len(parsed.Content) > 0 {
		locator.root = parsed.Content[0]
	}
	return locator
}

// Line returns the line of a field such as spec.files[2].path or labels[a.b/c].
// For an absent field it returns the line of the nearest parent.
func (l Locator) Line(fieldPath string) int {
	value := l.root
	line := l.root.Line
	rest := "." + fieldPath
	for value != nil && rest != "" {
		var start *yaml.Node
		start, value, rest = l.step(value, rest)
		if start != nil {
			line = start.Line
		}
	}
	return l.linesBefore + line
}

// step follows the first element of a path. It returns the key or list entry at which the
// element starts, the element's value, and the rest of the path.
func (l Locator) step(parent *yaml.Node, path string) (start, child *yaml.Node, rest string) {
	switch parent.Kind {
	case yaml.AliasNode:
		return nil, parent.Alias, path
	case yaml.SequenceNode:
		number, after, _ := strings.Cut(path[1:], "]")
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(parent.Content) {
			return parent.Content[i], parent.Content[i], after
		}
	case yaml.MappingNode:
		return l.stepByKey(parent, path)
	}
	return nil, nil, ""
}

// stepByKey takes the longest key that fits the path, since a key may hold dots.
func (l Locator) stepByKey(mapping *yaml.Node, path string) (key, child *yaml.Node, rest string) {
	const longestKey = 1024
	keys := l.keysOf(mapping)
	for end := min(len(path), longestKey); end > 1; end-- {
		endsElement := end == len(path) || path[end] == '.' || path[end] == '['
		if !endsElement {
			continue
		}
		name := path[1:end]
		if path[0] == '[' {
			name = strings.TrimSuffix(name, "]")
		}
		if i, found := keys[name]; found {
			return mapping.Content[i], mapping.Content[i+1], path[end:]
		}
	}
	return nil, nil, ""
}

// keysOf returns the positions of a mapping's keys in its content.
func (l Locator) keysOf(mapping *yaml.Node) map[string]int {
	if l.keys[mapping] == nil {
		l.keys[mapping] = map[string]int{}
		for i := 0; i < len(mapping.Content); i += 2 {
			l.keys[mapping][mapping.Content[i].Value] = i
		}
	}
	return l.keys[mapping]
}

func (l Locator) repeatedKeys() (repeated []Warning) {
	var visit func(parent *yaml.Node)
	visit = func(parent *yaml.Node) {
		seen := map[string]bool{}
		for i, child := range parent.Content {
			isKey := parent.Kind == yaml.MappingNode && i%2 == 0
			if isKey && child.Value != "<<" {
				if seen[child.Value] {
					repeated = append(repeated, repeatedKey(child.Value, l.linesBefore+child.Line))
				}
				seen[child.Value] = true
			}
			visit(child)
		}
	}
	visit(l.root)
	return repeated
}

func repeatedKey(name string, line int) Warning {
	const format = "the key %.64q is repeated, and only its last value counts; is a --- missing?"
	return Warning{Line: line, Message: fmt.Sprintf(format, name)}
}
