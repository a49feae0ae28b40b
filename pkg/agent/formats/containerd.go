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

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// ImportGlob is the import that makes containerd read Laminate's drop-ins.
const ImportGlob = rendered.ContainerdDir + "/*.toml"

// Every edit of a containerd file only inserts one of these texts, so that taking
// it out again needs no record and spares whatever else was edited meanwhile.
const (
	mark         = " # added by Laminate"
	importLine   = `imports = ["` + ImportGlob + `"]` + mark + "\n"
	importFirst  = "\n  \"" + ImportGlob + `",` + mark + "\n"
	importLast   = ",\n  \"" + ImportGlob + `"` + mark + "\n"
	hostsLine    = "\n  config_path = %q" + mark
	hostsValue   = "%q" + mark + " in place of "
	hostsSection = "\n[%s]" + mark + hostsLine + "\n"
)

// insertions match those texts, also once an editor has saved them with CRLF.
// Released agents wrote them, so they must stay.
var insertions = func() (patterns []*regexp.Regexp) {
	for _, text := range []string{importLine, importLast, importFirst, hostsSection, hostsLine, hostsValue} {
		pattern := strings.NewReplacer("%q", `"[^"\n]*"`, "%s", `[^\]\n]*`, "\n", `\r?\n`).Replace(regexp.QuoteMeta(text))
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
}()

// Imports lists the files and globs that the file imports.
func (t TOML) Imports() (imports []string) {
	list, _ := t["imports"].([]any)
	for _, item := range list {
		imports = append(imports, fmt.Sprint(item))
	}
	return imports
}

// Version is the file's config version, or zero if it states none.
func (t TOML) Version() int64 {
	version, _ := t["version"].(int64)
	return version
}

// criPlugins has, for config versions 1 to 3, the plugin whose registry table holds config_path.
var criPlugins = []string{"cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images"}

// RegistryKey is the table that holds config_path in a config version.
func RegistryKey(version int64) []string {
	return []string{"plugins", criPlugins[min(max(version, 1), 3)-1], "registry"}
}

// MigratedRegistryKey is RegistryKey for containerd 2, which also reads the tables of
// later versions than a file's own. Adding an earlier one beside those would replace them.
func (t TOML) MigratedRegistryKey() []string {
	for _, depth := range []int{3, 2} {
		for version := min(max(t.Version(), 1), 3); version <= 3; version++ {
			if key := RegistryKey(version); t.Table(key[:depth]...) != nil {
				return key
			}
		}
	}
	return RegistryKey(t.Version())
}

// PullsLocally reports whether the settings of a CRI plugin keep containerd 2.1 and
// later from pulling through its transfer service.
func (t TOML) PullsLocally() bool {
	either := func(key string, value bool) bool { return t[key] == value || t.Get("containerd", key) == value }
	downloads := t["max_concurrent_downloads"]
	return t["use_local_image_pull"] == true || t["image_pull_with_sync_fs"] == true || downloads != nil && downloads != int64(3) ||
		either("discard_unpacked_layers", true) || either("disable_snapshot_annotations", false) ||
		len(t.Table("registry", "configs"))+len(t.Table("registry", "auths")) > 0
}

// ExcludesHostsDir reports whether a registry table has settings that containerd
// refuses beside a config_path.
func (t TOML) ExcludesHostsDir() bool {
	for host := range t.Table("configs") {
		if t.Table("configs", host, "tls") != nil {
			return true
		}
	}
	return len(t.Table("mirrors")) > 0
}

// AddImport makes a file import ImportGlob, after its own imports so that ours win.
func AddImport(data []byte) ([]byte, error) {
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
	return insert(data, at, text, func(t TOML) bool { return slices.Contains(t.Imports(), ImportGlob) })
}

// SetHostsDir gives the table at a key a config_path, in place of any that it has.
func SetHostsDir(data []byte, table []string, dir string) ([]byte, error) {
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
	return insert(data, at, text, func(t TOML) bool { return t.Get(setting...) == dir })
}

// insert proves its edit: it has the effect, changes nothing else, and comes out again.
func insert(data []byte, at int, text string, effective func(TOML) bool) ([]byte, error) {
	before, err := ParseTOML(data)
	if err != nil {
		return nil, err
	}
	edited := slices.Concat(data[:at], []byte(text), data[at:])
	after, err := ParseTOML(edited)
	if err != nil || !effective(after) || !sameButForWiring(before, after) || !bytes.Equal(Unwire(edited), Unwire(data)) {
		return nil, errors.New("it is laid out in a way that cannot be edited safely")
	}
	return edited, nil
}

func sameButForWiring(a, b TOML) bool {
	rest := func(t TOML) map[string]string {
		leaves := t.Leaves()
		maps.DeleteFunc(leaves, func(key, _ string) bool { return strings.HasSuffix(key, ".registry.config_path") })
		leaves["imports"] = fmt.Sprintf("%q", slices.DeleteFunc(t.Imports(), func(s string) bool { return s == ImportGlob }))
		return leaves
	}
	return maps.Equal(rest(a), rest(b))
}

// Unwire takes Laminate's edits out of a containerd file. One that the admin has
// since changed or built on stays.
func Unwire(data []byte) []byte {
	for _, pattern := range insertions {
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
			if after, err := ParseTOML(edited); err == nil && sameButForWiring(before, after) {
				data = edited
				break
			}
		}
	}
	return data
}

// Edits returns just the text that Laminate has inserted in a containerd file.
func Edits(data []byte) (edits []byte) {
	for _, pattern := range insertions {
		edits = append(edits, pattern.Find(data)...)
	}
	return edits
}
