package desired

import (
	"maps"
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// linkDirs maps each [Install] setting to the suffix of the directory that it links from.
var linkDirs = map[string]string{"WantedBy": ".wants", "RequiredBy": ".requires", "UpheldBy": ".upholds"}

// enable makes the links of a unit's [Install] section, and of the units in its Also=.
func (u units) enable(name string, seen map[string]bool) {
	if seen[name] {
		return
	}
	seen[name] = true
	unit, file := u.settings(name), u.file(name)
	if file == "" {
		file = path.Join("/usr/lib/systemd/system", name)
		_, hasStandIn := u.standIns.Unit(name)
		isFromAlso := len(seen) > 1
		if !hasStandIn && !isFromAlso {
			u.files.fail("unit %q cannot be enabled: this host does not have it, or masks it; "+
				"give it contents, or mask: false", name)
		}
	}
	suffix := path.Ext(name)
	prefix, instance, isTemplate := strings.Cut(strings.TrimSuffix(name, suffix), "@")
	if defaults := unit.Install("DefaultInstance"); isTemplate && instance == "" && len(defaults) > 0 {
		name = prefix + "@" + defaults[len(defaults)-1] + suffix
	}
	expand := specifiers(name).Replace
	for _, setting := range slices.Sorted(maps.Keys(linkDirs)) {
		for _, target := range unit.Install(setting) {
			u.link(path.Join(rendered.UnitDir, expand(target)+linkDirs[setting], name), file)
		}
	}
	for _, alias := range unit.Install("Alias") {
		alias = strings.Replace(expand(alias), "@"+suffix, "@"+instance+suffix, 1)
		u.link(path.Join(rendered.UnitDir, alias), file)
	}
	for _, also := range unit.Install("Also") {
		u.enable(expand(also), seen)
	}
}

// specifiers expands the names in a unit's [Install] section, which may then hold no slash.
func specifiers(unit string) *strings.Replacer {
	stem := strings.TrimSuffix(unit, path.Ext(unit))
	prefix, instance, _ := strings.Cut(stem, "@")
	lastPart := prefix[strings.LastIndex(prefix, "-")+1:]
	return strings.NewReplacer("%i", instance, "%p", prefix, "%j", lastPart, "%n", unit, "%N", stem, "/", "-")
}

// link keeps a link that is there already: systemd goes by a link's name.
func (u units) link(name, target string) {
	if entry := u.files.stat(u.files.locate(name)); entry.Kind == disk.Link {
		target = entry.Target
	} else if entry.Kind != disk.Absent {
		return
	}
	u.files.putLink(name, target)
}

// disabled returns the units that a config disables, with those of their Also=
// that it does not enable.
func (u units) disabled(list []ign.Unit) map[string]bool {
	off, on := map[string]bool{}, map[string]bool{}
	var pending []string
	for _, unit := range list {
		on[unit.Name] = ptr.Deref(unit.Enabled, false)
		if !ptr.Deref(unit.Enabled, true) {
			pending = append(pending, unit.Name)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !off[name] && !on[name] {
			off[name] = true
			for _, also := range u.settings(name).Install("Also") {
				pending = append(pending, specifiers(name).Replace(also))
			}
		}
	}
	// An instance that is enabled stays so while its template is disabled.
	for name, enabled := range on {
		if enabled {
			off[name] = false
		}
	}
	return off
}

// disable removes the links that enable units or are their aliases. Disabling a template
// disables its instances.
func (u units) disable(off map[string]bool) {
	if !slices.Contains(slices.Collect(maps.Values(off)), true) {
		return
	}
	isOff := func(unit string) bool {
		if disabled, named := off[unit]; named {
			return disabled
		}
		names := unitNames(unit)
		template := names[len(names)-1]
		return off[template]
	}
	remove := func(link string) {
		if name := u.files.locate(link); u.files.stat(name).Kind == disk.Link {
			delete(u.files.wanted, name) // another unit's Also= gives way
			u.files.putAs(name, link, disk.Entry{})
		}
	}
	for _, name := range u.files.list(rendered.UnitDir) {
		entry := path.Join(rendered.UnitDir, name)
		if slices.Contains(slices.Collect(maps.Values(linkDirs)), path.Ext(name)) {
			for _, unit := range u.files.list(entry) {
				if isOff(unit) {
					remove(path.Join(entry, unit))
				}
			}
		} else if target := path.Base(u.files.stat(u.files.locate(entry)).Target); target != name && off[target] {
			remove(entry)
		}
	}
}
