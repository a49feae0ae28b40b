package formats

import (
	"fmt"
)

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
	changesDownloads := downloads != nil && downloads != int64(3)
	hasCredentials := len(t.Table("registry", "configs")) > 0 || len(t.Table("registry", "auths")) > 0
	return t["use_local_image_pull"] == true ||
		t["image_pull_with_sync_fs"] == true ||
		either("discard_unpacked_layers", true) ||
		either("disable_snapshot_annotations", false) ||
		changesDownloads ||
		hasCredentials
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
