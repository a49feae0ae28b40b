package desired

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const registriesConf = "/etc/containers/registries.conf"

// CarriedHeader starts a file from mirror sets that has taken in the host's own settings.
const CarriedHeader = mirror.Header + "# It includes this host's own settings for these registries.\n"

func isGenerated(file rendered.File) bool {
	return bytes.HasPrefix(file.Contents, []byte(mirror.Header)) && len(file.Append) == 0
}

// registries lays out CRI-O's mirrors, with the settings that the host, or the rest of
// the config, has for their sources.
func (v *view) registries(config *rendered.Config) {
	found := config.File(mirror.CRIOFile)
	if found == nil {
		return
	}
	file := *found
	if isGenerated(file) {
		generated, err := formats.ParseRegistries(file.Contents)
		v.note(err)
		carried, err := generated.Over(v.ownRegistries(generated))
		if v.note(err); carried != nil {
			file.Contents = append([]byte(CarriedHeader), carried...)
		}
	}
	v.file(file.Path, file)
}

// ownRegistries reads every other file as CRI-O does: a later table replaces one of the same prefix.
func (v *view) ownRegistries(generated formats.Registries) formats.Registries {
	own := formats.Registries{}
	for _, name := range append([]string{registriesConf}, v.glob(registriesConf+".d/*.conf")...) {
		if name == mirror.CRIOFile {
			continue
		}
		tables, err := formats.ParseRegistries(v.read(name))
		if err != nil {
			v.fail("CRI-O would not load its registries: %q: %w", name, err)
		}
		for _, prefix := range slices.Sorted(maps.Keys(tables)) {
			if own[prefix] = tables[prefix]; name > mirror.CRIOFile && generated[prefix] != nil {
				v.fail("a later drop-in, %q, overrides the mirrors of %s; give it a name that sorts before %s, and both apply", name, prefix, path.Base(mirror.CRIOFile))
			}
		}
	}
	return own
}

// hostsFiles lays out the config's registry files in the first directory that containerd
// reads. Those generated from mirror sets keep the certificates and other settings
// that the host, or the rest of the config, has for the source and for each mirror.
func (v *view) hostsFiles(config *rendered.Config, roots []string) {
	place := func(file rendered.File) string {
		return path.Join("/", roots[0], strings.TrimPrefix(file.Path, rendered.ContainerdHostsDir))
	}
	var generated []rendered.File
	for _, file := range config.Files {
		switch {
		case !rendered.Beneath(file.Path, rendered.ContainerdHostsDir):
		case isGenerated(file):
			generated = append(generated, file)
		default:
			v.file(place(file), file)
		}
	}
	// All before any is laid out, so that none is taken for the host's own.
	for i, file := range generated {
		generated[i].Contents, generated[i].Mode = v.overOwnHosts(file, roots)
	}
	for _, file := range generated {
		v.file(place(file), file)
	}
}

// spelledPort is the end of a directory's name, in containerd's other spelling of :port.
var spelledPort = regexp.MustCompile(`_([0-9]+)_$`)

func (v *view) overOwnHosts(file rendered.File, roots []string) (contents []byte, mode *int) {
	hosts, err := formats.ParseHosts(file.Contents, "/")
	v.note(err)
	registry := spelledPort.ReplaceAllString(path.Base(path.Dir(file.Path)), ":$1")
	before, err := hosts.Marshal()
	v.note(err)
	after, err := hosts.Over(registry, func(registry string) formats.Hosts { return v.ownHosts(roots, registry) }).Marshal()
	v.note(err)
	if bytes.Equal(before, after) {
		return file.Contents, file.Mode
	}
	// The host's headers may hold credentials.
	return append([]byte(CarriedHeader), after...), new(0o600)
}

// ownHosts looks a registry up as containerd does: the first directory that exists counts.
func (v *view) ownHosts(roots []string, registry string) formats.Hosts {
	for _, root := range roots {
		for _, name := range append(mirror.HostDirectories(registry), "_default") {
			dir := path.Join("/", root, name)
			if v.stat(v.follow(dir)).Kind != disk.Directory {
				continue
			}
			data := v.read(path.Join(dir, "hosts.toml"))
			if hosts, err := formats.ParseHosts(data, dir); err == nil && len(data) > 0 {
				return hosts
			}
			return formats.CertificateHosts(dir, v.list(dir))
		}
	}
	return formats.Hosts{}
}
