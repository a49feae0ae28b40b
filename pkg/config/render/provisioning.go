package render

import (
	"bytes"
	"reflect"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Ignition's merge and checks of these sections take time in the square of their size.
const (
	maxProvisioningLayers = 100
	maxProvisioningValues = 10_000
)

// provisioningValues counts the values in the sections that only Ignition applies.
func provisioningValues(config ign.Config) int {
	rest := rendered.Provisioning(config)
	if reflect.ValueOf(rest).IsZero() {
		return 0
	}
	// The version, which is always written, stands for the one value that no comma follows.
	return bytes.Count(typecheck.Canonical(rest), []byte(","))
}

func checkProvisioningSize(layers []*Layer, found *finding.List) {
	count, values := 0, 0
	for _, layer := range layers {
		count, values = count+min(layer.provisioning, 1), values+layer.provisioning
	}
	if count > maxProvisioningLayers || values > maxProvisioningValues {
		found.Errorf(nil, "disks, RAID, filesystems, LUKS and Ignition's own settings may have at most %d values in %d layers, and have %d in %d",
			maxProvisioningValues, maxProvisioningLayers, values, count)
	}
}

// provisioning merges the sections that only Ignition applies, by Ignition's own merge.
// That is given one entry at a time, as it walks all that it is given.
type provisioning struct {
	config ign.Config
	// layers are those that have any such section.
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
			(*at)[entry.Key()], *merged = len(*merged), append(*merged, entry)
		}
	}
}

func (m *merger) finishProvisioning(config *rendered.Config) {
	config.Provisioning = m.provisioning.config
	if layers := m.provisioning.layers; len(layers) > 1 {
		for _, found := range provisioningFindings(config.Provisioning).Errors() {
			m.fail(layers[len(layers)-1], configPath, "is invalid once merged with the layers beneath it: %s", found)
		}
	}
}

func provisioningFindings(config ign.Config) finding.List {
	config.Ignition.Version = ign.MaxVersion.String()
	return ignitionFindings(config, configPath, false)
}
