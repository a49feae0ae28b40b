package formats

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// ContainerdEditor wires containerd's config files, and unwires them. Every edit only inserts
// a marked text, so that taking the edit out needs no record and spares other edits of the file.
type ContainerdEditor struct {
	// DropInDir holds Laminate's drop-ins.
	DropInDir string
}

// The texts that edits insert. Released agents wrote them, so they must stay.
const (
	mark         = " # added by Laminate"
	importLine   = `imports = ["%s"]` + mark + "\n"
	importFirst  = "\n  \"%s\"," + mark + "\n"
	importLast   = ",\n  \"%s\"" + mark + "\n"
	hostsLine    = "\n  config_path = %q" + mark
	hostsValue   = "%q" + mark + " in place of "
	hostsSection = "\n[%s]" + mark + hostsLine + "\n"
)

// ImportGlob is the import that makes containerd read Laminate's drop-ins.
func (e ContainerdEditor) ImportGlob() string { return e.DropInDir + "/*.toml" }

// insertions match the inserted texts, also once an editor has saved them with CRLF.
func (e ContainerdEditor) insertions() (patterns []*regexp.Regexp) {
	anyValue := strings.NewReplacer("%q", `"[^"\n]*"`, "%s", `[^\]\n]*`, "\n", `\r?\n`)
	for _, text := range []string{
		fmt.Sprintf(importLine, e.ImportGlob()),
		fmt.Sprintf(importLast, e.ImportGlob()),
		fmt.Sprintf(importFirst, e.ImportGlob()),
		hostsSection,
		hostsLine,
		hostsValue,
	} {
		patterns = append(patterns, regexp.MustCompile(anyValue.Replace(regexp.QuoteMeta(text))))
	}
	return patterns
}

// AddImport makes a file import ImportGlob, after its own imports so that ours win.
func (e ContainerdEditor) AddImport(data []byte) ([]byte, error) {
	at, text := len(data)-len(bytes.TrimPrefix(data, []byte(byteOrderMark))), importLine
	scan(data, func(key []string, node *unstable.Node, keyEnd int) {
		if node.Kind != unstable.KeyValue || !slices.Equal(key, []string{"imports"}) {
			return
		}
		at, text = keyEnd+bytes.IndexByte(data[keyEnd:], '[')+1, importFirst
		for items := node.Value().Children(); items.Next(); {
			at, text = end(items.Node()), importLast
		}
	})
	glob := e.ImportGlob()
	return e.insert(data, at, fmt.Sprintf(text, glob), func(t TOML) bool { return slices.Contains(t.Imports(), glob) })
}

// SetHostsDir gives the table at a key a config_path, in place of any that it has.
func (e ContainerdEditor) SetHostsDir(data []byte, table []string, dir string) ([]byte, error) {
	setting := append(slices.Clone(table), "config_path")
	at, text := len(data), fmt.Sprintf(hostsSection, dotted(table...), dir)
	scan(data, func(key []string, node *unstable.Node, keyEnd int) {
		switch {
		case node.Kind == unstable.Table && slices.Equal(key, table):
			at, text = len(data), fmt.Sprintf(hostsLine, dir)
			if length := bytes.IndexAny(data[keyEnd:], "\r\n"); length >= 0 {
				at = keyEnd + length
			}
		case node.Kind == unstable.KeyValue && slices.Equal(key, setting):
			at, text = int(node.Value().Raw.Offset), fmt.Sprintf(hostsValue, dir)
		}
	})
	return e.insert(data, at, text, func(t TOML) bool { return t.Get(setting...) == dir })
}

// insert proves that its edit has the effect, changes nothing else, and comes out again.
func (e ContainerdEditor) insert(data []byte, at int, text string, effective func(TOML) bool) ([]byte, error) {
	before, err := ParseTOML(data)
	if err != nil {
		return nil, err
	}
	edited := slices.Concat(data[:at], []byte(text), data[at:])
	after, err := ParseTOML(edited)
	works := err == nil && effective(after) && e.sameButForWiring(before, after)
	if !works || !bytes.Equal(e.Unwire(edited), e.Unwire(data)) {
		return nil, errors.New("it is laid out in a way that cannot be edited safely")
	}
	return edited, nil
}

func (e ContainerdEditor) sameButForWiring(a, b TOML) bool {
	rest := func(t TOML) map[string]string {
		leaves := t.Leaves()
		maps.DeleteFunc(leaves, func(key, _ string) bool { return strings.HasSuffix(key, ".registry.config_path") })
		own := slices.DeleteFunc(t.Imports(), func(pattern string) bool { return pattern == e.ImportGlob() })
		leaves["imports"] = fmt.Sprintf("%q", own)
		return leaves
	}
	return maps.Equal(rest(a), rest(b))
}

// Unwire takes Laminate's edits out of a containerd file. An edit that the admin has
// since changed or built on stays.
func (e ContainerdEditor) Unwire(data []byte) []byte {
	for _, pattern := range e.insertions() {
		span := pattern.FindIndex(data)
		if span == nil {
			continue
		}
		before, err := ParseTOML(data)
		if err != nil {
			return data
		}
		// A line that the admin added may lean on the line break that we brought.
		for _, separator := range []string{"", "\n"} {
			edited := slices.Concat(data[:span[0]], []byte(separator), data[span[1]:])
			if after, err := ParseTOML(edited); err == nil && e.sameButForWiring(before, after) {
				data = edited
				break
			}
		}
	}
	return data
}

// Edits returns just the text that Laminate has inserted in a containerd file.
func (e ContainerdEditor) Edits(data []byte) (edits []byte) {
	for _, pattern := range e.insertions() {
		edits = append(edits, pattern.Find(data)...)
	}
	return edits
}
