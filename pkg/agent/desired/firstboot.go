package desired

import (
	"bytes"
	"path"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Provisioned returns the paths that Ignition wrote for a config, each with what
// it holds now and an Original that leaves Ignition's work out.
func (h Host) Provisioned(config *rendered.Config) (map[string]Want, error) {
	d := h.draft()
	d.paths.layOut(config, func(string) bool { return true })
	// The image may have enabled its own units itself, and they must stay enabled.
	units := slices.Clone(config.Units)
	for i, unit := range units {
		if unit.Contents == nil {
			units[i] = ign.Unit{Name: unit.Name, Mask: unit.Mask, Dropins: unit.Dropins}
		}
	}
	d.units.layOut(units)
	d.accounts.layOutSSHKeys(config.Users)
	d.files.putText(rendered.FirstBootFile, nil)

	found := map[string]Want{}
	for name, want := range d.files.wanted {
		present, original := want.Original, disk.Entry{}
		if present.Kind == disk.Absent || want.Written.Kind == disk.Absent {
			continue
		}
		if want.Shared {
			original = present.WithData(formats.Unappend(present.Data, want.AppendedText))
			if len(bytes.TrimSpace(original.Data)) == 0 && want.Appended != "" {
				original = disk.Entry{}
			}
		}
		want.Original, want.Written = original, present
		found[name] = want
	}
	dir := d.files.follow(path.Dir(rendered.FirstBootFile))
	found[dir] = Want{Managed: store.Managed{Written: d.files.stat(dir), Parent: true}}
	return found, d.files.err
}
