package yamldoc

import (
	"bytes"
	"fmt"
	"math"
	"strings"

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

// Aliased estimates the bytes that the document would gain if its aliases were written out.
// The YAML library bounds the number of aliases, but not their size.
func (d Document) Aliased() int {
	if d.isJSON || !hasName(d.text, '&') || !hasName(d.text, '*') {
		return 0
	}
	const (
		perValue = 16
		most     = math.MaxInt32 / 2 // keeps the sums from overflowing
	)
	added := 0
	anchored := map[*yaml.Node]int{} // the size of each value that has an anchor
	var size func(value *yaml.Node) int
	size = func(value *yaml.Node) int {
		if value.Kind == yaml.AliasNode {
			added = min(added+anchored[value.Alias], most)
			return anchored[value.Alias] // an anchor comes before its aliases
		}
		total := perValue + len(value.Value)
		for _, child := range value.Content {
			total = min(total+size(child), most)
		}
		if value.Anchor != "" {
			anchored[value] = total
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
		if strings.IndexByte(anchorCharacters, text[0]) >= 0 {
			return true
		}
	}
}

const anchorCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
