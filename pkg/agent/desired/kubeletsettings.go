package desired

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// kubeletSettings merges files and flags as a kubelet with these arguments would. It
// fails the overlay if any of Laminate's settings would not be in effect.
func kubeletSettings(files *overlay, args []string) formats.Settings {
	all, ours := []byte("{}"), []byte("{}")
	if main := formats.Flag(args, "config"); main != "" && len(files.read(main)) > 0 {
		all = withMainDefaults(files, mergeKubeletFile(files, all, main))
	}
	read := map[string]bool{}
	if dir := formats.Flag(args, "config-dir"); dir != "" {
		for _, name := range dropInsBeneath(files, files.follow(dir)) {
			read[name] = true
			all = mergeKubeletFile(files, all, name)
			if want, found := files.wanted[name]; found && isKubeletSettings(name, want.Managed) {
				ours = mergeKubeletFile(files, ours, name)
			}
		}
	}
	for name, want := range files.wanted {
		if isKubeletSettings(name, want.Managed) && want.Written.Kind == disk.File && !read[name] {
			files.fail("the kubelet does not read %q; "+
				"check for a --config-dir in its unit's drop-ins and environment files", name)
		}
	}

	var effective, wanted formats.Settings
	files.note(json.Unmarshal(all, &effective))
	files.note(json.Unmarshal(ours, &wanted))
	if key := formats.Overridden(wanted, effective); key != "" {
		files.fail("a later drop-in of this host's overrides the kubelet setting %q; "+
			"remove the setting from one of them", key)
	}
	flags := formats.ApplyFlags(effective, args)
	if key := formats.Overridden(wanted, effective); key != "" {
		top, _, _ := strings.Cut(key, ".")
		files.fail("the kubelet's flag %s overrides the setting %q; remove the flag from this host",
			cmp.Or(flags[key], flags[top]), key)
	}
	return effective
}

// isKubeletSettings reports whether a managed path is one of Laminate's kubelet drop-ins.
func isKubeletSettings(name string, managed store.Managed) bool {
	if managed.Source == rendered.SizingFile {
		return path.Base(name) == sizingDropIn
	}
	isDropIn := rendered.IsKubeletDropIn(name) || rendered.IsKubeletDropIn(managed.Source)
	return isDropIn && managed.Written.Kind == disk.File
}

func withMainDefaults(files *overlay, main []byte) []byte {
	var settings formats.Settings
	files.note(json.Unmarshal(main, &settings))
	merged, err := mergeSettings(main, formats.MainDefaults(settings))
	files.note(err)
	return merged
}

// dropInsBeneath lists files in the order in which the kubelet walks them.
func dropInsBeneath(files *overlay, dir string) (dropIns []string) {
	for _, base := range files.list(dir) {
		name := path.Join(dir, base)
		if files.stat(name).Kind == disk.Directory {
			dropIns = append(dropIns, dropInsBeneath(files, name)...)
		} else if strings.HasSuffix(name, ".conf") {
			dropIns = append(dropIns, name)
		}
	}
	return dropIns
}

// mergeKubeletFile lays a file over settings in JSON. The parser's error is left out of
// the failure, since it may quote the file.
func mergeKubeletFile(files *overlay, base []byte, name string) []byte {
	settings, err := kubelet.ParseConfig(files.read(name))
	if err == nil && formats.Overridden(kubelet.Header, settings) == "" {
		if merged, err := mergeSettings(base, settings); err == nil {
			return merged
		}
	}
	files.fail("the kubelet would not start: %q is not YAML with apiVersion %s and kind %s",
		name, kubelet.Header["apiVersion"], kubelet.Header["kind"])
	return base
}

func mergeSettings(base []byte, settings formats.Settings) ([]byte, error) {
	patch, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(base, patch)
}
