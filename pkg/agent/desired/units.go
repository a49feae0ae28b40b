package desired

import (
	"maps"
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

const devNull = "/dev/null"

// unitDirs are systemd's, the strongest first.
var unitDirs = []string{
	rendered.UnitDir, "/run/systemd/system", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
}

// units lays out enablement as plain links, in place of running systemctl enable,
// so that it is planned, undone and watched like any other path.
func (v *view) units(units []ign.Unit) {
	for _, unit := range units {
		name := path.Join(rendered.UnitDir, unit.Name)
		switch {
		case ptr.Deref(unit.Mask, false):
			v.link(ign.Node{Path: name}, devNull)
		case ptr.Deref(unit.Contents, "") != "":
			v.text(name, []byte(*unit.Contents))
		case unit.Mask != nil && v.masks(name):
			v.putAs(v.locate(name), name, disk.Entry{})
		}
		for _, dropIn := range unit.Dropins {
			if dropIn.Contents != nil {
				v.text(path.Join(name+".d", dropIn.Name), []byte(*dropIn.Contents))
			}
		}
	}
	for _, unit := range units {
		if ptr.Deref(unit.Enabled, false) && !ptr.Deref(unit.Mask, false) {
			v.enable(unit.Name, map[string]bool{})
		}
	}
	v.disable(v.disabled(units))
}

func (v *view) masks(name string) bool {
	entry := v.stat(v.locate(name))
	return entry.Kind == disk.Link && entry.Target == devNull
}

// unitNames are a unit's own name and, for an instance, its template's.
func unitNames(unit string) []string {
	if prefix, instance, found := strings.Cut(unit, "@"); found && instance != path.Ext(unit) {
		return []string{unit, prefix + "@" + path.Ext(unit)}
	}
	return []string{unit}
}

// unitFile is the path of a unit's file, or empty if it has none or is masked.
func (v *view) unitFile(unit string) string {
	for _, name := range unitNames(unit) {
		for _, dir := range unitDirs {
			if file := path.Join(dir, name); v.masks(file) {
				return ""
			} else if v.stat(v.follow(file)).Kind == disk.File {
				return file
			}
		}
	}
	return ""
}

// dropInDirs has the strongest first. The last are those for every unit of a type.
func dropInDirs(unit string) (dirs []string) {
	for _, names := range [][]string{unitNames(unit), {strings.TrimPrefix(path.Ext(unit), ".")}} {
		for _, dir := range unitDirs {
			for _, name := range names {
				dirs = append(dirs, path.Join(dir, name+".d"))
			}
		}
	}
	return dirs
}

// args is a service's command line.
func (v *view) args(service string) []string { return v.unit(service).Args(v.environment) }

func (v *view) environment(pattern string) (files [][]byte) {
	for _, name := range v.glob(pattern) {
		files = append(files, v.read(name))
	}
	return files
}

// unit returns a unit's settings with its drop-ins', or nil if it has no file.
func (v *view) unit(name string) formats.Unit {
	var files [][]byte
	switch file := v.unitFile(name); {
	case file != "":
		files = append(files, v.read(file))
	case !v.Facts.Simulated:
		return nil
	case name == actions.Kubelet:
		files = append(files, []byte(templates.SimulatedKubeletUnit))
	default:
		files = append(files, []byte("[Install]\nWantedBy=multi-user.target\n"))
	}
	dropIns := map[string]string{}
	for _, dir := range slices.Backward(dropInDirs(name)) {
		for _, dropIn := range v.list(dir) {
			dropIns[dropIn] = path.Join(dir, dropIn)
		}
	}
	for _, dropIn := range slices.Sorted(maps.Keys(dropIns)) {
		if strings.HasSuffix(dropIn, ".conf") && !strings.HasPrefix(dropIn, ".") {
			files = append(files, v.read(dropIns[dropIn]))
		}
	}
	unit, err := formats.ParseUnit(files...)
	if err != nil {
		v.fail("unit %q: %w", name, err)
	}
	return unit
}
