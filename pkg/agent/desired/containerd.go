package desired

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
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
	// defaultHostsDirs first read dockerHostsDir too, when it has no config_path.
	defaultHostsDirs = semver.Version{Major: 2, Minor: 2}
)

const dockerHostsDir = "/etc/docker/certs.d"

// containerdSetup wires containerd to its drop-ins, and lays out its registry files.
type containerdSetup struct {
	files   *overlay
	paths   configPaths
	host    distro.Host
	profile distro.Containerd
}

// containerdFile is one of the files that containerd loads.
type containerdFile struct {
	path string
	formats.TOML
}

func (c containerdSetup) layOut(ctx context.Context, config *rendered.Config) {
	wired := actions.WiredDirs(actions.Containerd, config)
	if len(wired) == 0 {
		return
	}
	if c.profile.Unit == "" {
		c.files.fail("the config has settings for containerd, which this host cannot run")
		return
	}
	hasDropIns := slices.Contains(wired, rendered.ContainerdDir)
	hasMirrors := slices.Contains(wired, rendered.ContainerdHostsDir)

	c.layOutProfileWiring()
	args := c.profile.CommandLine(c.host)
	root := cmp.Or(formats.Flag(args, "config", "c"), c.profile.ConfigFile)
	var release semver.Version
	if len(args) > 0 {
		release = c.host.Version(ctx, args[0])
	}
	// Each edit can change what containerd loads, so every check below loads the files anew.
	if hasDropIns && !imports(c.load(root, release), c.files.editor.ImportGlob()) {
		c.edit(root, c.files.editor.AddImport)
	}
	if hasDropIns && release.Major < 2 {
		c.checkNothingIsReplaced(c.load(root, release))
	}
	configPath := c.profile.HostsDir
	if hasMirrors && len(args) > 0 {
		configPath = c.wireHostsDirs(c.load(root, release), release)
	}
	if hasDropIns {
		c.checkVersions(c.load(root, release))
	}
	hostsFiles{files: c.files, paths: c.paths, dirs: strings.Split(configPath, ":")}.layOut(config)
}

func (c containerdSetup) layOutProfileWiring() {
	if c.profile.Wire == nil {
		return
	}
	wiring, err := c.profile.Wire(c.host)
	c.files.note(err)
	for _, file := range wiring {
		putWiring(c.files, file, store.Managed{
			Source:      rendered.ContainerdConfigFile,
			Wires:       actions.Containerd.Service(),
			FromProfile: true,
		})
	}
}

func imports(loaded []containerdFile, glob string) bool {
	return slices.ContainsFunc(loaded, func(file containerdFile) bool {
		return slices.Contains(file.Imports(), glob)
	})
}

// load lists the root file and all its imports, in containerd's order.
func (c containerdSetup) load(root string, release semver.Version) (loaded []containerdFile) {
	seen := map[string]bool{}
	for pending := []string{root}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		data := c.files.read(name)
		if data == nil && name == root {
			data = []byte(blankContainerdConfig)
		}
		settings, err := formats.ParseTOML(data)
		if err != nil {
			c.files.fail("containerd would not start: %q: %w", name, err)
		}
		loaded = append(loaded, containerdFile{name, settings})
		for _, pattern := range settings.Imports() {
			pending = append(pending, c.imported(name, pattern, release)...)
		}
	}
	return loaded
}

// imported returns the paths that one entry of a file's imports stands for.
func (c containerdSetup) imported(importer, pattern string, release semver.Version) []string {
	isGlob := strings.Contains(pattern, "*")
	globsStartAtRoot := release.Major == 1 && release.LessThan(relativeGlobs)
	base := path.Dir(importer)
	if path.IsAbs(pattern) || (isGlob && globsStartAtRoot) {
		base = "/"
	}
	if isGlob {
		return c.files.glob(path.Join(base, pattern))
	}
	return []string{path.Join(base, pattern)}
}

func (c containerdSetup) edit(name string, change func([]byte) ([]byte, error)) {
	const byHand = "make it import %s, or set its config_path, by hand"
	glob := c.files.editor.ImportGlob()
	if c.profile.Rewritten && name == c.profile.ConfigFile {
		c.files.fail("%q is rewritten at each start, and cannot be edited safely; "+byHand, name, glob)
		return
	}
	c.files.edit(c.files.follow(name), plainFile([]byte(blankContainerdConfig)), func(want *Want) {
		data, err := change(want.Written.Data)
		if err != nil {
			c.files.fail("%q: %w; "+byHand, name, err, glob)
		}
		want.Written = want.Written.WithData(data)
		want.Wires = actions.Containerd.Service()
		if want.Shared && want.Source == "" {
			want.Source = rendered.ContainerdConfigFile
		}
	})
}

// checkNothingIsReplaced is for containerd 1.x, where an import that touches a
// plugin discards all that earlier files say about the plugin.
func (c containerdSetup) checkNothingIsReplaced(loaded []containerdFile) {
	last := map[string]containerdFile{}
	for _, file := range loaded {
		for _, plugin := range slices.Sorted(maps.Keys(file.Table("plugins"))) {
			earlier := last[plugin]
			last[plugin] = file
			if !c.isBroughtIn(file, loaded[0]) {
				continue
			}
			kept := file.Table("plugins", plugin).Leaves()
			for _, key := range slices.Sorted(maps.Keys(earlier.Table("plugins", plugin).Leaves())) {
				if _, found := kept[key]; !found {
					c.files.fail("containerd 1.x lets %q replace all of plugin %q, so %s from %q would be lost; "+
						"repeat the plugin's settings there", file.path, plugin, key, earlier.path)
				}
			}
		}
	}
}

// isBroughtIn reports whether containerd reads a drop-in because of Laminate. What the
// host's own imports do is not Laminate's to judge.
func (c containerdSetup) isBroughtIn(file, root containerdFile) bool {
	_, isOurs := c.files.wanted[c.files.follow(file.path)]
	rootIsWired := c.files.wanted[c.files.follow(root.path)].Wires != ""
	return rendered.Beneath(file.path, c.profile.DropInDir) && (isOurs || rootIsWired)
}

// checkVersions is needed because, up to containerd 2.2, the last version read decides
// how the plugins of every file are named.
func (c containerdSetup) checkVersions(loaded []containerdFile) {
	root := loaded[0]
	if len(root.Table("plugins")) == 0 || root.Version() <= 0 {
		return
	}
	for _, file := range loaded[1:] {
		if c.isBroughtIn(file, root) && file.Version() > root.Version() {
			c.files.fail("%q has a later config version than %q, whose plugin settings containerd would then drop; "+
				"give both the same version", file.path, root.path)
		}
	}
}

// wireHostsDirs returns the config_path that containerd will read mirrors from.
func (c containerdSetup) wireHostsDirs(loaded []containerdFile, release semver.Version) string {
	var version int64
	for _, file := range loaded {
		version = cmp.Or(file.Version(), version)
	}
	// A registry key is plugins, then the CRI plugin's name, then registry.
	registryKey := func(file containerdFile) []string {
		if release.Major >= 2 {
			return file.MigratedRegistryKey()
		}
		return formats.RegistryKey(version)
	}

	configPath := c.profile.HostsDir
	if !release.LessThan(defaultHostsDirs) {
		configPath += ":" + dockerHostsDir
	}
	pullsLocally := release.LessThan(transferPulls)
	// The file to edit is the last that can replace the setting: on 1.x, by touching its plugin.
	toEdit := loaded[0]
	for _, file := range loaded {
		key := registryKey(file)
		plugin, registry := file.Table(key[:2]...), file.Table(key...)
		if registry != nil || (plugin != nil && release.Major < 2) {
			toEdit = file
		}
		own, _ := registry["config_path"].(string)
		configPath = cmp.Or(own, configPath)
		pullsLocally = pullsLocally || plugin.PullsLocally()
		if registry.ExcludesHostsDir() {
			c.files.fail("%q has registry.mirrors or TLS settings under registry.configs, "+
				"which containerd refuses beside a config_path; move them to hosts.toml files", file.path)
		}
	}
	if !pullsLocally { // the transfer service would read none of a list's directories
		configPath, _, _ = strings.Cut(configPath, ":")
	}
	if key := registryKey(toEdit); toEdit.Table(key...)["config_path"] != configPath {
		c.edit(toEdit.path, func(data []byte) ([]byte, error) {
			return c.files.editor.SetHostsDir(data, key, configPath)
		})
	}
	return configPath
}
