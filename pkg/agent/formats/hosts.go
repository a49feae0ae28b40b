package formats

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Hosts is how containerd reaches one registry: the mirrors in order, and then the server.
type Hosts struct {
	Mirrors []Endpoint
	// Server has no URL if it is the registry itself.
	Server Endpoint
}

// Endpoint is one place to pull from. The paths in its settings are absolute.
type Endpoint struct {
	URL      string
	Settings TOML
}

func (e Endpoint) host() string {
	return hostOf(strings.TrimPrefix(strings.TrimPrefix(e.URL, "http://"), "https://"))
}

// endpointSettings has the types that containerd insists on.
type endpointSettings struct {
	Capabilities []string       `toml:"capabilities"`
	SkipVerify   bool           `toml:"skip_verify"`
	OverridePath bool           `toml:"override_path"`
	Header       map[string]any `toml:"header"`
}

func (s endpointSettings) invalid() bool {
	return slices.ContainsFunc(s.Capabilities, func(name string) bool {
		return !slices.Contains([]string{"pull", "resolve", "push", "referrers"}, strings.ToLower(name))
	})
}

// ParseHosts reads the hosts.toml of a directory. containerd ignores a file that gives
// an error here, and would ignore one that took over its settings.
func ParseHosts(data []byte, dir string) (hosts Hosts, err error) {
	settings, err := ParseTOML(data)
	if err != nil {
		return hosts, err
	}
	var typed struct {
		endpointSettings
		Server string                      `toml:"server"`
		Host   map[string]endpointSettings `toml:"host"`
	}
	if toml.Unmarshal(withoutMark(data), &typed) != nil || typed.invalid() ||
		slices.ContainsFunc(slices.Collect(maps.Values(typed.Host)), endpointSettings.invalid) {
		return hosts, errors.New("it has a setting that containerd cannot read")
	}
	tables := settings.Table("host")
	take := func(url string) {
		if table := tables.Table(url); table != nil {
			hosts.Mirrors = append(hosts.Mirrors, Endpoint{URL: url, Settings: anchored(table, dir)})
			delete(tables, url)
		}
	}
	scan(data, func(key []string, _ *unstable.Node, _ int) {
		if len(key) > 1 && key[0] == "host" {
			take(key[1])
		}
	})
	for _, url := range slices.Sorted(maps.Keys(tables)) { // those of an inline table have no order
		take(url)
	}
	hosts.Server.URL, _ = settings["server"].(string)
	delete(settings, "server")
	delete(settings, "host")
	hosts.Server.Settings = anchored(settings, dir)
	return hosts, nil
}

func anchored(settings TOML, dir string) TOML {
	for _, key := range []string{"ca", "client"} {
		if value, set := settings[key]; set {
			settings[key] = absolute(value, dir)
		}
	}
	return settings
}

func absolute(value any, dir string) any {
	switch value := value.(type) {
	case string:
		if value != "" && !path.IsAbs(value) {
			return path.Join(dir, value)
		}
	case []any:
		for i := range value {
			value[i] = absolute(value[i], dir)
		}
	}
	return value
}

// CertificateHosts is what containerd makes of a directory that has no hosts.toml.
func CertificateHosts(dir string, names []string) Hosts {
	settings := TOML{}
	add := func(key string, value any) {
		list, _ := settings[key].([]any)
		settings[key] = append(list, absolute(value, dir))
	}
	for _, name := range names {
		switch key := strings.TrimSuffix(name, ".cert") + ".key"; {
		case path.Ext(name) == ".crt":
			add("ca", name)
		case path.Ext(name) != ".cert":
		case slices.Contains(names, key):
			add("client", []any{name, key})
		default:
			add("client", name)
		}
	}
	return Hosts{Server: Endpoint{Settings: settings}}
}

// Over lays generated hosts over what the host itself has for a registry, since
// containerd reads one file and nothing else. own gives the host's settings for any registry.
func (h Hosts) Over(registry string, own func(registry string) Hosts) (merged Hosts) {
	beneath := own(registry)
	reach := func(e Endpoint) Endpoint {
		known := own(e.host()).Server
		sameHost := func(mirror Endpoint) bool { return mirror.host() == e.host() }
		if i := slices.IndexFunc(beneath.Mirrors, sameHost); i >= 0 {
			known = beneath.Mirrors[i]
		}
		return e.reachedLike(known)
	}
	for _, mirror := range h.Mirrors {
		merged.Mirrors = append(merged.Mirrors, reach(mirror))
	}
	if h.Server.URL != "" { // the source may not be contacted, and the host's own mirrors might lead there
		merged.Server = reach(h.Server)
		return merged
	}
	merged.Server = beneath.Server
	for _, mirror := range beneath.Mirrors {
		if i := slices.IndexFunc(merged.Mirrors, func(ours Endpoint) bool { return ours.URL == mirror.URL }); i >= 0 {
			merged.Mirrors[i].gain(mirror)
		} else {
			merged.Mirrors = append(merged.Mirrors, mirror)
		}
	}
	return merged
}

// gain adds the capabilities of another entry for the same URL, which a file can hold only once.
func (e Endpoint) gain(other Endpoint) {
	ours, _ := e.Settings["capabilities"].([]any)
	theirs, _ := other.Settings["capabilities"].([]any)
	if len(theirs) == 0 { // an empty list means all
		delete(e.Settings, "capabilities")
		return
	}
	gained := slices.DeleteFunc(slices.Clone(theirs), func(name any) bool { return slices.Contains(ours, name) })
	e.Settings["capabilities"] = slices.Concat(ours, gained)
}

// reachedLike takes over the scheme, certificates and headers of another endpoint on the same host.
func (e Endpoint) reachedLike(known Endpoint) Endpoint {
	e.Settings = maps.Clone(e.Settings)
	if known.URL != "" && known.host() != e.host() {
		return e
	}
	if strings.HasPrefix(known.URL, "http://") {
		e.URL = strings.Replace(e.URL, "https://", "http://", 1)
	}
	for key, value := range known.Settings {
		if key != "capabilities" && key != "override_path" {
			e.Settings[key] = value
		}
	}
	return e
}

// Marshal returns the hosts as a hosts.toml.
func (h Hosts) Marshal() ([]byte, error) {
	var text bytes.Buffer
	encode := func(settings TOML) error { return toml.NewEncoder(&text).SetTablesInline(true).Encode(settings) }
	top := TOML{}
	maps.Copy(top, h.Server.Settings)
	if h.Server.URL != "" {
		top["server"] = h.Server.URL
	}
	errs := []error{encode(top)}
	text.WriteString("\n[host]\n") // containerd 1.6 ignores a file without it
	for _, mirror := range h.Mirrors {
		fmt.Fprintf(&text, "\n[%s]\n", dotted("host", mirror.URL))
		errs = append(errs, encode(mirror.Settings))
	}
	return text.Bytes(), errors.Join(errs...)
}
