package yamldoc

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Locator finds the lines of a document's fields. Making one parses the document
// again, so it is kept off the usual path.
type Locator struct {
	root        *yaml.Node
	linesBefore int
	keys        map[*yaml.Node]map[string]int
}

// Locator returns a locator for the document.
func (d Document) Locator() Locator {
	locator := Locator{root: &yaml.Node{Line: 1}, linesBefore: d.linesBefore, keys: map[*yaml.Node]map[string]int{}}
	var parsed yaml.Node
	if yaml.Unmarshal(d.text, &parsed) == nil && len(parsed.Content) > 0 {
		locator.root = parsed.Content[0]
	}
	return locator
}

// Line returns the line of a field such as spec.files[2].path or labels[a.b/c].
// For one that is absent it is the line of the nearest parent.
func (l Locator) Line(fieldPath string) int {
	node, line, rest := l.root, l.root.Line, "."+fieldPath
	for node != nil && rest != "" {
		var at *yaml.Node
		if at, node, rest = l.step(node, rest); at != nil {
			line = at.Line
		}
	}
	return l.linesBefore + line
}

// step follows the first element of a path. Keys may hold dots, so it takes the
// longest key that fits.
func (l Locator) step(node *yaml.Node, path string) (at, child *yaml.Node, rest string) {
	switch node.Kind {
	case yaml.AliasNode:
		return nil, node.Alias, path
	case yaml.SequenceNode:
		number, after, _ := strings.Cut(path[1:], "]")
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i], after
		}
	case yaml.MappingNode:
		const longestKey = 1024
		keys := l.keysOf(node)
		for end := min(len(path), longestKey); end > 1; end-- {
			if end < len(path) && path[end] != '.' && path[end] != '[' {
				continue
			}
			name := path[1:end]
			if path[0] == '[' {
				name = strings.TrimSuffix(name, "]")
			}
			if i, found := keys[name]; found {
				return node.Content[i], node.Content[i+1], path[end:]
			}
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
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		seen := map[string]bool{}
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value != "<<" {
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
