package formats

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML is the settings of a runtime's file, or one of its tables.
type TOML map[string]any

// ParseTOML reads a file. CRI-O and containerd 1.x allow a byte order mark.
func ParseTOML(data []byte) (TOML, error) {
	settings := map[string]any{}
	err := toml.Unmarshal(withoutMark(data), &settings)
	if at, located := errors.AsType[*toml.DecodeError](err); located {
		line, _ := at.Position()
		return nil, fmt.Errorf("line %d is not valid TOML", line)
	} else if err != nil {
		return nil, errors.New("it is not valid TOML")
	}
	return settings, nil
}

// withoutMark turns a byte order mark into as many spaces, so that offsets hold.
func withoutMark(data []byte) []byte {
	if rest, marked := bytes.CutPrefix(data, []byte(byteOrderMark)); marked {
		return append([]byte("   "), rest...)
	}
	return data
}

// Get returns the value at a key, or nil.
func (t TOML) Get(key ...string) any {
	var value any = map[string]any(t)
	for _, part := range key {
		table, _ := value.(map[string]any)
		value = table[part]
	}
	return value
}

// Table returns the table at a key, or nil.
func (t TOML) Table(key ...string) TOML {
	table, _ := t.Get(key...).(map[string]any)
	return table
}

// Leaves maps each key that holds a value, written out with dots, to that value.
func (t TOML) Leaves() map[string]string {
	leaves := map[string]string{}
	for key, value := range t {
		if table, isTable := value.(map[string]any); isTable {
			for inner, value := range TOML(table).Leaves() {
				leaves[dotted(key)+"."+inner] = value
			}
		} else {
			leaves[dotted(key)] = fmt.Sprintf("%T %v", value, value)
		}
	}
	return leaves
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func dotted(key ...string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// scan visits each table header and key-value line with its full key.
func scan(data []byte, visit func(key []string, node *unstable.Node, keyEnd int)) {
	var parser unstable.Parser
	var table []string
	for parser.Reset(withoutMark(data)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind != unstable.KeyValue {
			table = nil
		}
		key, keyEnd := slices.Clone(table), 0
		for parts := node.Key(); parts.Next(); {
			key = append(key, string(parts.Node().Data))
			keyEnd = end(parts.Node())
		}
		if node.Kind != unstable.KeyValue {
			table = key
		}
		visit(key, node, keyEnd)
	}
}

func end(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }
