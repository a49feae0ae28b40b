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

func (v *view) enable(name string, seen map[string]bool) {
	if seen[name] {
		return
	}
	seen[name] = true
	unit, file := v.unit(name), v.unitFile(name)
	if file == "" {
		if file = path.Join("/usr/lib/systemd/system", name); !v.Facts.Simulated && len(seen) == 1 {
			v.fail("unit %q cannot be enabled: this host does not have it, or masks it; give it contents, or mask: false", name)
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
			v.unitLink(path.Join(rendered.UnitDir, expand(target)+linkDirs[setting], name), file)
		}
	}
	for _, alias := range unit.Install("Alias") {
		alias = strings.Replace(expand(alias), "@"+suffix, "@"+instance+suffix, 1)
		v.unitLink(path.Join(rendered.UnitDir, alias), file)
	}
	for _, also := range unit.Install("Also") {
		v.enable(expand(also), seen)
	}
}

// specifiers expands the names in a unit's [Install] section, which may then hold no slash.
func specifiers(unit string) *strings.Replacer {
	stem := strings.TrimSuffix(unit, path.Ext(unit))
	prefix, instance, _ := strings.Cut(stem, "@")
	return strings.NewReplacer("%i", instance, "%p", prefix, "%j", prefix[strings.LastIndex(prefix, "-")+1:], "%n", unit, "%N", stem, "/", "-")
}

// unitLink keeps what is there already: systemd goes by a link's name.
func (v *view) unitLink(name, target string) {
	if entry := v.stat(v.locate(name)); entry.Kind == disk.Link {
		target = entry.Target
	} else if entry.Kind != disk.Absent {
		return
	}
	v.link(ign.Node{Path: name}, target)
}

// disabled returns the units that a config disables, with those of their Also=
// that it does not enable.
func (v *view) disabled(units []ign.Unit) map[string]bool {
	off, on := map[string]bool{}, map[string]bool{}
	var pending []string
	for _, unit := range units {
		if on[unit.Name] = ptr.Deref(unit.Enabled, false); !ptr.Deref(unit.Enabled, true) {
			pending = append(pending, unit.Name)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !off[name] && !on[name] {
			off[name] = true
			for _, also := range v.unit(name).Install("Also") {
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

// disable removes the links that enable units or are their aliases. A template's go with its instances'.
func (v *view) disable(off map[string]bool) {
	if !slices.Contains(slices.Collect(maps.Values(off)), true) {
		return
	}
	isOff := func(unit string) bool {
		disabled, named := off[unit]
		names := unitNames(unit)
		return disabled || !named && off[names[len(names)-1]]
	}
	remove := func(link string) {
		if name := v.locate(link); v.stat(name).Kind == disk.Link {
			delete(v.wanted, name) // another unit's Also= gives way
			v.putAs(name, link, disk.Entry{})
		}
	}
	for _, name := range v.list(rendered.UnitDir) {
		entry := path.Join(rendered.UnitDir, name)
		if slices.Contains(slices.Collect(maps.Values(linkDirs)), path.Ext(name)) {
			for _, unit := range v.list(entry) {
				if isOff(unit) {
					remove(path.Join(entry, unit))
				}
			}
		} else if target := path.Base(v.stat(v.locate(entry)).Target); target != name && off[target] {
			remove(entry)
		}
	}
}
