package render

import (
	"maps"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

type unit struct {
	ign.Unit
	dropins map[string]*string
}

func (m *merger) unit(source ign.Unit) {
	merged := m.units[source.Name]
	if merged == nil {
		merged = &unit{Unit: ign.Unit{Name: source.Name}, dropins: map[string]*string{}}
		m.units[source.Name] = merged
	}
	setting := Setting{Kind: KindUnit, Name: source.Name}
	override(&m.ledger, setting, PartContents, &merged.Contents, source.Contents)
	override(&m.ledger, setting, "enabled", &merged.Enabled, source.Enabled)
	override(&m.ledger, setting, "mask", &merged.Mask, source.Mask)
	for _, dropin := range source.Dropins {
		contents := merged.dropins[dropin.Name]
		override(&m.ledger, setting, dropin.Name, &contents, dropin.Contents)
		merged.dropins[dropin.Name] = contents
	}
}

func (m *merger) finishUnits(config *rendered.Config) {
	for _, name := range slices.Sorted(maps.Keys(m.units)) {
		merged := m.units[name]
		unitPath := rendered.UnitDir + "/" + name
		m.checkUnitFile(name, PartContents, merged.Contents, unitPath)
		for _, dropin := range slices.Sorted(maps.Keys(merged.dropins)) {
			contents := merged.dropins[dropin]
			m.checkUnitFile(name, dropin, contents, unitPath+".d/"+dropin)
			merged.Dropins = append(merged.Dropins, ign.Dropin{Name: dropin, Contents: contents})
		}
		config.Units = append(config.Units, merged.Unit)
	}
}

// checkUnitFile finds a storage entry in the way of a unit's or drop-in's text.
func (m *merger) checkUnitFile(name, part string, contents *string, path string) {
	if ptr.Deref(contents, "") == "" {
		return
	}
	obstacle := m.entries[path]
	if obstacle == nil {
		obstacle = m.nonDirectoryAbove(path)
	}
	if obstacle != nil {
		writer := m.holders[Setting{Kind: KindUnit, Name: name, Part: part}].Layer.Source
		m.fail(obstacle.layer, obstacle.at, "%s is in the way of the unit %s from %s; keep one of the two",
			obstacle.Path, name, writer)
	}
}
