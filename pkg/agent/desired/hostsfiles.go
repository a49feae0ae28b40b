package desired

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// CarriedHeader starts a file from mirror sets that has taken in the host's own settings.
const CarriedHeader = mirror.Header + "# It includes this host's own settings for these registries.\n"

func isGenerated(file rendered.File) bool {
	return bytes.HasPrefix(file.Contents, []byte(mirror.Header)) && len(file.Append) == 0
}

// hostsFiles lays out containerd's registry files: hosts.toml files and certificates.
type hostsFiles struct {
	files *overlay
	paths configPaths
	// dirs are those of containerd's config_path. The config's files go in the first.
	dirs []string
}

// layOut has the files from mirror sets keep the certificates and other settings that
// the host, or the rest of the config, has for the source and for each mirror.
func (h hostsFiles) layOut(config *rendered.Config) {
	var generated []rendered.File
	for _, file := range config.Files {
		switch {
		case !rendered.Beneath(file.Path, rendered.ContainerdHostsDir):
		case isGenerated(file):
			generated = append(generated, file)
		default:
			h.place(file)
		}
	}
	// All are merged before any is placed, so that none is taken for the host's own.
	for i, file := range generated {
		generated[i] = h.overOwn(file)
	}
	for _, file := range generated {
		h.place(file)
	}
}

func (h hostsFiles) place(file rendered.File) {
	h.paths.file(path.Join("/", h.dirs[0], strings.TrimPrefix(file.Path, rendered.ContainerdHostsDir)), file)
}

// spelledPort is the end of a directory's name, in containerd's other spelling of :port.
var spelledPort = regexp.MustCompile(`_([0-9]+)_$`)

// overOwn returns a generated file with the host's own settings in it.
func (h hostsFiles) overOwn(file rendered.File) rendered.File {
	hosts, err := formats.ParseHosts(file.Contents, "/")
	h.files.note(err)
	registry := spelledPort.ReplaceAllString(path.Base(path.Dir(file.Path)), ":$1")
	before, err := hosts.Marshal()
	h.files.note(err)
	after, err := hosts.Over(registry, h.own).Marshal()
	h.files.note(err)
	if !bytes.Equal(before, after) {
		file.Contents = append([]byte(CarriedHeader), after...)
		file.Mode = new(0o600) // the host's headers may hold credentials
	}
	return file
}

// own looks a registry up as containerd does: the first directory that exists counts.
func (h hostsFiles) own(registry string) formats.Hosts {
	for _, root := range h.dirs {
		for _, name := range append(mirror.HostDirectories(registry), "_default") {
			dir := path.Join("/", root, name)
			if h.files.stat(h.files.follow(dir)).Kind != disk.Directory {
				continue
			}
			data := h.files.read(path.Join(dir, "hosts.toml"))
			if hosts, err := formats.ParseHosts(data, dir); err == nil && len(data) > 0 {
				return hosts
			}
			return formats.CertificateHosts(dir, h.files.list(dir))
		}
	}
	return formats.Hosts{}
}
