package yamldoc

import (
	"bytes"
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"
)

// maxValues bounds the memory of a parse, which is some hundred bytes for each value
// however short its text.
const maxValues = 2_000_000

// ErrTooManyValues reports a file past maxValues.
var ErrTooManyValues = fmt.Errorf("has more than %d lines and values; split it", maxValues)

// checkValueCount counts, without parsing, all that could start a value.
func checkValueCount(text []byte) error {
	if len(text) <= maxValues {
		return nil
	}
	count := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(mark))
	}
	if count > maxValues {
		return ErrTooManyValues
	}
	return nil
}

// Aliased is about how many bytes the document's aliases add to it. The YAML library
// bounds their number, but not their size.
func (d Document) Aliased() int {
	if d.isJSON || !hasName(d.text, '&') || !hasName(d.text, '*') {
		return 0
	}
	const perValue, most = 16, math.MaxInt32 / 2
	added, anchored := 0, map[*yaml.Node]int{}
	var size func(node *yaml.Node) int
	size = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			added = min(added+anchored[node.Alias], most)
			return anchored[node.Alias] // an anchor comes before its aliases
		}
		total := perValue + len(node.Value)
		for _, child := range node.Content {
			total = min(total+size(child), most)
		}
		if node.Anchor != "" {
			anchored[node] = total
		}
		return total
	}
	size(d.Locator().root)
	return added
}

// hasName reports whether a sign is anywhere followed by what could be an anchor's name.
func hasName(text []byte, sign byte) bool {
	for {
		at := bytes.IndexByte(text, sign)
		if at < 0 || at == len(text)-1 {
			return false
		}
		text = text[at+1:]
		if next := text[0]; next == '_' || next == '-' || '0' <= next && next <= '9' || 'a' <= next|0x20 && next|0x20 <= 'z' {
			return true
		}
	}
}
