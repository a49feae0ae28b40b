package desired

import (
	"maps"
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const devNull = "/dev/null"

// unitDirs are systemd's, the strongest first.
var unitDirs = []string{
	rendered.UnitDir, "/run/systemd/system", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
}

// units reads systemd's units as systemd would, and lays out those of a config.
type units struct {
	files    *overlay
	standIns distro.StandIns
}

// layOut lays out enablement as plain links, in place of running systemctl enable,
// so that enablement is planned, undone and watched like any other path.
func (u units) layOut(list []ign.Unit) {
	for _, unit := range list {
		name := path.Join(rendered.UnitDir, unit.Name)
		switch {
		case ptr.Deref(unit.Mask, false):
			u.files.putLink(name, devNull)
		case ptr.Deref(unit.Contents, "") != "":
			u.files.putText(name, []byte(*unit.Contents))
		case unit.Mask != nil && u.masks(name):
			u.files.putAs(u.files.locate(name), name, disk.Entry{})
		}
		for _, dropIn := range unit.Dropins {
			if dropIn.Contents != nil {
				u.files.putText(path.Join(name+".d", dropIn.Name), []byte(*dropIn.Contents))
			}
		}
	}
	for _, unit := range list {
		if ptr.Deref(unit.Enabled, false) && !ptr.Deref(unit.Mask, false) {
			u.enable(unit.Name, map[string]bool{})
		}
	}
	u.disable(u.disabled(list))
}

func (u units) masks(name string) bool {
	entry := u.files.stat(u.files.locate(name))
	return entry.Kind == disk.Link && entry.Target == devNull
}

// unitNames are a unit's own name and, for an instance, its template's.
func unitNames(unit string) []string {
	if prefix, instance, found := strings.Cut(unit, "@"); found && instance != path.Ext(unit) {
		return []string{unit, prefix + "@" + path.Ext(unit)}
	}
	return []string{unit}
}

// file is the path of a unit's file, or empty if it has none or is masked.
func (u units) file(unit string) string {
	for _, name := range unitNames(unit) {
		for _, dir := range unitDirs {
			file := path.Join(dir, name)
			if u.masks(file) {
				return ""
			}
			if u.files.stat(u.files.follow(file)).Kind == disk.File {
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

// settings returns a unit's settings with its drop-ins', or nil if it has no file.
func (u units) settings(name string) formats.Unit {
	var files [][]byte
	if file := u.file(name); file != "" {
		files = append(files, u.files.read(file))
	} else if text, found := u.standIns.Unit(name); found {
		files = append(files, text)
	} else {
		return nil
	}
	dropIns := map[string]string{}
	for _, dir := range slices.Backward(dropInDirs(name)) {
		for _, dropIn := range u.files.list(dir) {
			dropIns[dropIn] = path.Join(dir, dropIn)
		}
	}
	for _, dropIn := range slices.Sorted(maps.Keys(dropIns)) {
		if strings.HasSuffix(dropIn, ".conf") && !strings.HasPrefix(dropIn, ".") {
			files = append(files, u.files.read(dropIns[dropIn]))
		}
	}
	unit, err := formats.ParseUnit(files...)
	if err != nil {
		u.files.fail("unit %q: %w", name, err)
	}
	return unit
}
