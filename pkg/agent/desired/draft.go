package desired

import (
	"context"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
)

// draft is one overlay, and the concerns that lay their paths out on it.
type draft struct {
	files      *overlay
	host       distro.Host
	accounts   accounts
	paths      configPaths
	units      units
	kubelet    kubeletSetup
	containerd containerdSetup
	crio       crioSetup
}

// draft starts from the host as it would be without Laminate.
func (h Host) draft() draft {
	d := draft{files: newOverlay(h.Store, h.Managed, h.ContainerdEditor())}
	d.accounts = accounts{files: d.files, standIns: h.Profile.StandIns}
	d.units = units{files: d.files, standIns: h.Profile.StandIns}
	d.paths = configPaths{files: d.files, accounts: d.accounts, realPath: h.Profile.Path}
	d.host = profileHost{files: d.files, units: d.units, system: h.System}
	d.kubelet = kubeletSetup{files: d.files, paths: d.paths, host: d.host, profile: h.Profile.Kubelet, facts: h.Facts}
	d.containerd = containerdSetup{files: d.files, paths: d.paths, host: d.host, profile: h.Profile.Containerd}
	d.crio = crioSetup{files: d.files, paths: d.paths, registriesFile: h.Profile.CRIO.RegistriesFile}
	return d
}

// live starts from the files as they are now, Laminate's included.
func (h Host) live() draft {
	h.Managed = nil
	return h.draft()
}

// profileHost answers a profile's questions from an overlay.
type profileHost struct {
	files  *overlay
	units  units
	system system.System
}

func (h profileHost) Read(path string) []byte         { return h.files.read(path) }
func (h profileHost) ReadAll(pattern string) [][]byte { return h.files.readAll(pattern) }
func (h profileHost) HasUnit(name string) bool        { return h.units.file(name) != "" }
func (h profileHost) Unit(name string) formats.Unit   { return h.units.settings(name) }

func (h profileHost) CommandLine(unit string) []string { return h.Unit(unit).Args(h.ReadAll) }

func (h profileHost) Version(ctx context.Context, program string) semver.Version {
	return h.system.Version(ctx, program)
}

// putWiring lays out a file of a profile's wiring. The record says what the file wires,
// and by which logical path a drift of the file is reported.
func putWiring(files *overlay, file distro.File, record store.Managed) {
	record.Written = plainFile(file.Contents)
	files.put(files.locate(file.Path), Want{Managed: record})
}
