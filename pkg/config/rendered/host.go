package rendered

import (
	"encoding/json"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Paths on a node that the agent gives a meaning.
const (
	// FirstBootFile holds, as JSON, the rendered MachineConfig that Ignition applied.
	FirstBootFile = "/etc/laminate/first-boot.json"
	// ContainerdHostsDir holds containerd's registry mirrors.
	ContainerdHostsDir = "/etc/containerd/certs.d"
	// KubeletWiringFile and ContainerdConfigFile are where the agent makes the two
	// services read their drop-in directories.
	KubeletWiringFile    = UnitDir + "/kubelet.service.d/zz-laminate.conf"
	ContainerdConfigFile = "/etc/containerd/config.toml"
)

// DefaultMaxPods is the kubelet's own limit.
const DefaultMaxPods = 110

// Beneath reports whether path is dir or lies inside it.
func Beneath(path, dir string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// IsKubeletDropIn reports whether the kubelet is to read the file at a path.
func IsKubeletDropIn(path string) bool {
	return Beneath(path, KubeletDir) && strings.HasSuffix(path, ".conf")
}

// HasFilesIn reports whether the config has a file beneath a directory.
func (c *Config) HasFilesIn(dir string) bool {
	return slices.ContainsFunc(c.Files, func(f File) bool { return Beneath(f.Path, dir) })
}

// RuntimeDropInDir returns the directory in which a container runtime takes settings.
func RuntimeDropInDir(runtime mcv1.ContainerRuntime) string {
	if runtime == mcv1.RuntimeContainerd {
		return ContainerdDir
	}
	return CRIODir
}

// RuntimeDirs returns the directories whose files only that container runtime reads.
func RuntimeDirs(runtime mcv1.ContainerRuntime) []string {
	dirs := []string{RuntimeDropInDir(runtime)}
	if runtime == mcv1.RuntimeContainerd {
		dirs = append(dirs, ContainerdHostsDir)
	}
	return dirs
}

// HasSettingsFor reports whether the config has a file that only that runtime reads.
func (c *Config) HasSettingsFor(runtime mcv1.ContainerRuntime) bool {
	return slices.ContainsFunc(RuntimeDirs(runtime), c.HasFilesIn)
}

// AutoSizing reports whether the agent is to size systemReserved from the host.
func (c *Config) AutoSizing() bool {
	file := c.File(SizingFile)
	if file == nil {
		return false
	}
	var settings map[string]any
	err := json.Unmarshal(file.Text(), &settings)
	return err == nil && settings[SizingKey] == true
}

// HasKubeletSettings reports whether the kubelet must read a drop-in directory.
func (c *Config) HasKubeletSettings() bool {
	isDropIn := func(f File) bool { return IsKubeletDropIn(f.Path) }
	return c.AutoSizing() || slices.ContainsFunc(c.Files, isDropIn)
}
