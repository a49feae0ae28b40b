package desired

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// blankContainerdConfig stands for a missing file. Every release reads version 2.
const blankContainerdConfig = "version = 2\n"

// The releases that changed how containerd reads its files.
var (
	// relativeGlobs first took a glob in imports as relative to the importing file.
	relativeGlobs = semver.Version{Major: 1, Minor: 7}
	// transferPulls first pulled through the transfer service, for which config_path is one directory.
	transferPulls = semver.Version{Major: 2, Minor: 1}
	// defaultHostsDirs first had hostsDirsByDefault.
	defaultHostsDirs = semver.Version{Major: 2, Minor: 2}
)

const hostsDirsByDefault = rendered.ContainerdHostsDir + ":/etc/docker/certs.d"

// containerdFile is one of the files that containerd loads.
type containerdFile struct {
	path string
	formats.TOML
}

func (v *view) containerd(ctx context.Context, config *rendered.Config) {
	dropIns, mirrors := config.HasFilesIn(rendered.ContainerdDir), config.HasFilesIn(rendered.ContainerdHostsDir)
	if !dropIns && !mirrors {
		return
	}
	args := v.args(actions.Containerd)
	root := cmp.Or(formats.Flag(args, "config", "c"), rendered.ContainerdConfigFile)
	var release semver.Version
	if len(args) > 0 || v.Facts.Simulated {
		release = v.System.Version(ctx, append(args, "containerd")[0])
	}
	files := func() []containerdFile { return v.containerdFiles(root, release) }
	if dropIns && !imports(files(), formats.ImportGlob) {
		v.editContainerd(root, formats.AddImport)
	}
	if dropIns && release.Major < 2 {
		v.checkNothingIsReplaced(files())
	}
	dirs := rendered.ContainerdHostsDir
	if mirrors && (v.Facts.Simulated || len(args) > 0) {
		dirs = v.wireHostsDirs(files(), release)
	}
	if dropIns {
		v.checkVersions(files())
	}
	v.hostsFiles(config, strings.Split(dirs, ":"))
}

func imports(files []containerdFile, glob string) bool {
	return slices.ContainsFunc(files, func(file containerdFile) bool { return slices.Contains(file.Imports(), glob) })
}

// containerdFiles lists the root file and all its imports, in containerd's order.
func (v *view) containerdFiles(root string, release semver.Version) (files []containerdFile) {
	seen := map[string]bool{}
	for pending := []string{root}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		data := v.read(name)
		if data == nil && name == root {
			data = []byte(blankContainerdConfig)
		}
		settings, err := formats.ParseTOML(data)
		if err != nil {
			v.fail("containerd would not start: %q: %w", name, err)
		}
		files = append(files, containerdFile{name, settings})
		for _, pattern := range settings.Imports() {
			base, isGlob := path.Dir(name), strings.Contains(pattern, "*")
			if path.IsAbs(pattern) || isGlob && release.Major == 1 && release.LessThan(relativeGlobs) {
				base = "/"
			}
			if pattern = path.Join(base, pattern); isGlob {
				pending = append(pending, v.glob(pattern)...)
			} else {
				pending = append(pending, pattern)
			}
		}
	}
	return files
}

func (v *view) editContainerd(name string, change func([]byte) ([]byte, error)) {
	v.edit(v.follow(name), plainFile([]byte(blankContainerdConfig)), func(want *Want) {
		data, err := change(want.Written.Data)
		if err != nil {
			v.fail("%q: %w; make it import %s, or set its config_path, by hand", name, err, formats.ImportGlob)
		}
		if want.Written, want.Wires = want.Written.WithData(data), actions.Containerd; want.Shared && want.Source == "" {
			want.Source = rendered.ContainerdConfigFile
		}
	})
}

// checkNothingIsReplaced is for containerd 1.x, where an import that touches a
// plugin discards all that earlier files say about it.
func (v *view) checkNothingIsReplaced(files []containerdFile) {
	last := map[string]containerdFile{}
	for _, file := range files {
		for _, plugin := range slices.Sorted(maps.Keys(file.Table("plugins"))) {
			earlier, kept := last[plugin], file.Table("plugins", plugin).Leaves()
			last[plugin] = file
			if !v.brings(file, files[0]) {
				continue
			}
			for _, key := range slices.Sorted(maps.Keys(earlier.Table("plugins", plugin).Leaves())) {
				if _, found := kept[key]; !found {
					v.fail("containerd 1.x lets %q replace all of plugin %q, so %s from %q would be lost; repeat the plugin's settings there",
						file.path, plugin, key, earlier.path)
				}
			}
		}
	}
}

// brings reports whether containerd reads a drop-in because of Laminate. What the
// host's own imports do is not Laminate's to judge.
func (v *view) brings(file, root containerdFile) bool {
	_, ours := v.wanted[v.follow(file.path)]
	return rendered.Beneath(file.path, rendered.ContainerdDir) && (ours || v.wanted[v.follow(root.path)].Wires != "")
}

// checkVersions is needed because, up to containerd 2.2, the last version read decides
// how the plugins of every file are named.
func (v *view) checkVersions(files []containerdFile) {
	for _, file := range files[1:] {
		if root := files[0]; v.brings(file, root) && len(root.Table("plugins")) > 0 && root.Version() > 0 && file.Version() > root.Version() {
			v.fail("%q has a later config version than %q, whose plugin settings containerd would then drop; give both the same version", file.path, root.path)
		}
	}
}

// wireHostsDirs returns the config_path that containerd will read mirrors from.
func (v *view) wireHostsDirs(files []containerdFile, release semver.Version) string {
	var version int64
	for _, file := range files {
		version = cmp.Or(file.Version(), version)
	}
	// The file to edit is the last that can replace the setting: on 1.x, by touching its plugin.
	keyOf, depth := func(containerdFile) []string { return formats.RegistryKey(version) }, 2
	if release.Major >= 2 {
		keyOf, depth = containerdFile.MigratedRegistryKey, 3
	}
	owner, dirs, local := files[0], rendered.ContainerdHostsDir, release.LessThan(transferPulls)
	if !release.LessThan(defaultHostsDirs) {
		dirs = hostsDirsByDefault
	}
	for _, file := range files {
		key := keyOf(file)
		if file.Table(key[:depth]...) != nil {
			owner = file
		}
		own, _ := file.Table(key...)["config_path"].(string)
		dirs, local = cmp.Or(own, dirs), local || file.Table(key[:2]...).PullsLocally()
		if file.Table(key...).ExcludesHostsDir() {
			v.fail("%q has registry.mirrors or TLS settings under registry.configs, which containerd refuses beside a config_path; move them to hosts.toml files", file.path)
		}
	}
	if !local { // it would read none of a list's directories
		dirs, _, _ = strings.Cut(dirs, ":")
	}
	if key := keyOf(owner); owner.Table(key...)["config_path"] != dirs {
		v.editContainerd(owner.path, func(data []byte) ([]byte, error) { return formats.SetHostsDir(data, key, dirs) })
	}
	return dirs
}
