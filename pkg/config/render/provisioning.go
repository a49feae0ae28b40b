package render

import (
	"reflect"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// The provisioning sections are those that only Ignition applies: see rendered.Provisioning.
// Ignition's merge and checks of them take time in the square of their size.
const (
	maxProvisioningLayers = 100
	maxProvisioningValues = 10_000
)

// provisioningValues counts the values in a config's provisioning sections.
func provisioningValues(config ign.Config) int {
	sections := rendered.Provisioning(config)
	if reflect.ValueOf(sections).IsZero() {
		return 0
	}
	var tree map[string]any
	_ = typecheck.Convert(sections, &tree) // plain data always converts
	header, _ := tree["ignition"].(map[string]any)
	delete(header, "version") // it is written even when empty
	return countValues(tree)
}

// countValues counts strings, numbers and booleans. An empty entry of a list counts as one too.
func countValues(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			count += countValues(member)
		}
	case []any:
		for _, entry := range value {
			count += max(1, countValues(entry))
		}
	default:
		count = 1
	}
	return count
}

func checkProvisioningSize(layers []*Layer, found *finding.List) {
	var values, layersWithValues int
	for _, layer := range layers {
		if layer.provisioning > 0 {
			values += layer.provisioning
			layersWithValues++
		}
	}
	if layersWithValues > maxProvisioningLayers || values > maxProvisioningValues {
		found.Errorf(nil, "disks, RAID, filesystems, LUKS and Ignition's own settings "+
			"may have at most %d values in %d layers, and have %d in %d",
			maxProvisioningValues, maxProvisioningLayers, values, layersWithValues)
	}
}

// provisioning merges the provisioning sections by Ignition's own merge. That merge walks all
// of its input, so it is given one entry at a time.
type provisioning struct {
	config ign.Config
	// layers are the layers that have a provisioning section.
	layers                         []*Layer
	disks, raid, filesystems, luks positions
}

// positions holds the index of each entry of a list, by its key.
type positions map[string]int

func (p *provisioning) merge(layer *Layer) {
	if layer.provisioning == 0 {
		return
	}
	next := rendered.Provisioning(layer.ignition)
	p.layers = append(p.layers, layer)
	p.config.Ignition = mergeAsIgnition(p.config.Ignition, next.Ignition)
	p.config.KernelArguments = mergeAsIgnition(p.config.KernelArguments, next.KernelArguments)
	storage := &p.config.Storage
	mergeByKey(&storage.Disks, &p.disks, next.Storage.Disks)
	mergeByKey(&storage.Raid, &p.raid, next.Storage.Raid)
	mergeByKey(&storage.Filesystems, &p.filesystems, next.Storage.Filesystems)
	mergeByKey(&storage.Luks, &p.luks, next.Storage.Luks)
}

func mergeByKey[T interface{ Key() string }](merged *[]T, at *positions, entries []T) {
	if *at == nil {
		*at = positions{}
	}
	for _, entry := range entries {
		if i, found := (*at)[entry.Key()]; found {
			(*merged)[i] = mergeAsIgnition((*merged)[i], entry)
		} else {
			(*at)[entry.Key()] = len(*merged)
			*merged = append(*merged, entry)
		}
	}
}

func (m *merger) finishProvisioning(config *rendered.Config) {
	config.Provisioning = m.provisioning.config
	layers := m.provisioning.layers
	if len(layers) <= 1 { // Parse has checked each layer alone
		return
	}
	last := layers[len(layers)-1]
	for _, found := range provisioningFindings(config.Provisioning).Errors() {
		m.fail(last, configPath, "is invalid once merged with the layers beneath it: %s", found)
	}
}

func provisioningFindings(config ign.Config) finding.List {
	config.Ignition.Version = ign.MaxVersion.String()
	return ignitionFindings(config, configPath, false)
}
