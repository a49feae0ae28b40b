package formats

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Registries are the [[registry]] tables of containers-registries.conf files, by prefix.
type Registries map[string]TOML

// ParseRegistries reads one file, in either of its formats.
func ParseRegistries(data []byte) (Registries, error) {
	settings, err := ParseTOML(data)
	if err != nil {
		return nil, err
	}
	settings = lowerKeys(settings)
	found := Registries{}
	for _, table := range tablesOf(settings["registry"]) {
		prefix := cmp.Or(table.place("prefix"), table.place("location"))
		if found[prefix] == nil { // within a file the first counts
			found[prefix] = table
		}
	}
	for section, key := range map[string]string{"block": "blocked", "insecure": "insecure"} {
		names, _ := settings.Get("registries", section, "registries").([]any)
		for _, name := range names {
			prefix := strings.TrimRight(fmt.Sprint(name), "/")
			if found[prefix] == nil {
				found[prefix] = TOML{"location": prefix}
			}
			found[prefix][key] = true
		}
	}
	return found, nil
}

// lowerKeys is needed because CRI-O matches keys in any case.
func lowerKeys(table TOML) TOML {
	lower := TOML{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		lower[strings.ToLower(key)] = table[key]
		if inner := table.Table(key); inner != nil {
			lower[strings.ToLower(key)] = map[string]any(lowerKeys(inner))
		}
	}
	return lower
}

func tablesOf(value any) (tables []TOML) {
	list, _ := value.([]any)
	for _, item := range list {
		if table, isTable := item.(map[string]any); isTable {
			tables = append(tables, lowerKeys(table))
		}
	}
	return tables
}

func (t TOML) place(key string) string {
	text, _ := t[key].(string)
	return strings.TrimRight(text, "/")
}

func (t TOML) access() [2]bool { return [2]bool{t["blocked"] == true, t["insecure"] == true} }

// covering returns the one table that counts for a name, and what follows its prefix
// there. Of two prefixes of one length, a wildcard counts.
func (r Registries) covering(name string) (table TOML, rest string) {
	host := name[:strings.IndexAny(name+"/", ":/")]
	longest := 0
	consider := func(prefix string, end int) {
		if r[prefix] != nil && len(prefix) > longest {
			table, rest, longest = r[prefix], name[end:], len(prefix)
		}
	}
	for i, c := range name + "/" {
		if c == '.' && i < len(host) {
			consider("*"+host[i:], len(host))
		} else if c == ':' || c == '/' {
			consider(name[:i], i)
		}
	}
	return table, rest
}

// Over returns generated tables with all that they would hide of a host's own, since
// only the table with the longest prefix counts for an image. It returns nil if they
// would hide nothing.
func (r Registries) Over(own Registries) ([]byte, error) {
	var tables []TOML
	changed := false
	byLocation := map[string]TOML{}
	for _, prefix := range slices.Sorted(maps.Keys(r)) {
		table := own.carryInto(r[prefix], prefix)
		changed = changed || !reflect.DeepEqual(table, Registries{}.carryInto(r[prefix], prefix))
		location := cmp.Or(table.place("location"), prefix)
		if other := byLocation[location]; other != nil && other.access() != table.access() {
			return nil, fmt.Errorf("this host leads %s and %s to one location, "+
				"where CRI-O cannot take different blocked or insecure settings; "+
				"make their mirror sets and the host's tables agree", other["prefix"], prefix)
		}
		tables = append(tables, table)
		byLocation[location] = table
	}
	if !changed {
		return nil, nil
	}
	return toml.Marshal(TOML{"registry": tables})
}

// carryInto returns a generated table with the settings of the host's table for its
// prefix, and the host's mirrors after its own.
func (r Registries) carryInto(generated TOML, prefix string) TOML {
	hidden, rest := r.covering(prefix)
	table := TOML{}
	maps.Copy(table, hidden)
	maps.Copy(table, generated)
	if location := hidden.place("location"); location != "" {
		table["location"] = location + rest
	}
	mirrors, theirs := tablesOf(generated["mirror"]), tablesOf(hidden["mirror"])
	for _, mirror := range mirrors {
		if r.reachesInsecurely(mirror.place("location"), theirs) {
			mirror["insecure"] = true
		}
	}
	for _, mirror := range theirs {
		mirror["location"] = mirror.place("location") + rest
		if hidden["mirror-by-digest-only"] == true { // it cannot stand beside our pull-from-mirror
			mirror["pull-from-mirror"] = "digest-only"
		}
		mirrors = append(mirrors, mirror)
	}
	delete(table, "mirror-by-digest-only")
	maps.DeleteFunc(table, func(key string, value any) bool {
		return value == false && (key == "blocked" || key == "insecure")
	})
	if len(mirrors) > 0 {
		table["mirror"] = mirrors
	}
	return table
}

// reachesInsecurely reports whether the host already pulls from a location without
// verifying it: as a registry, or as one of these mirrors.
func (r Registries) reachesInsecurely(location string, mirrors []TOML) bool {
	table, rest := r.covering(location)
	if own := table.place("location"); table["insecure"] == true && (own == "" || own+rest == location) {
		return true
	}
	return slices.ContainsFunc(mirrors, func(mirror TOML) bool {
		return mirror["insecure"] == true && hostOf(mirror.place("location")) == hostOf(location)
	})
}

func hostOf(location string) string {
	host, _, _ := strings.Cut(location, "/")
	return host
}
