package render

import (
	"fmt"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// maxLayerContents is the most decoded bytes in all the layers of one pool. Contents that a
// later layer overrides count too.
const maxLayerContents = 64 << 20

func checkLayersSize(layers []Layer, found *finding.List) {
	size := 0
	for _, layer := range layers {
		size += layer.size
	}
	if size > maxLayerContents {
		found.Errorf(nil,
			"the layers may hold at most %d MiB together once decompressed; the largest layers are %s",
			maxLayerContents>>20, largest(layers))
	}
}

// checkConfigSize refuses a merged config that is too large, before memory is spent on encoding it.
func checkConfigSize(config *rendered.Config) error {
	contents := 0
	for _, file := range config.Files {
		contents += fileSize(file)
	}
	switch {
	case contents > rendered.MaxContents:
		return rendered.ErrTooLarge
	case len(config.OnChange) > maxRules:
		return fmt.Errorf("it has more than %d change rules", maxRules)
	case unitsSize(config.Units) > rendered.MaxStored: // units are never compressed
		return rendered.ErrCannotStore
	}
	return nil
}

func fileSize(file rendered.File) int {
	size := len(file.Contents)
	for _, data := range file.Append {
		size += len(data)
	}
	return size
}

func unitsSize(units []ign.Unit) (size int) {
	for _, unit := range units {
		size += len(ptr.Deref(unit.Contents, ""))
		for _, dropin := range unit.Dropins {
			size += len(ptr.Deref(dropin.Contents, ""))
		}
	}
	return size
}

// largest names the three largest layers, with their sizes.
func largest(layers []Layer) string {
	bySize := slices.Clone(layers)
	slices.SortStableFunc(bySize, func(a, b Layer) int { return b.size - a.size })
	var names []string
	for _, layer := range bySize[:min(3, len(bySize))] {
		names = append(names, fmt.Sprintf("%s (%d KiB)", layer.Name, layer.size>>10))
	}
	return strings.Join(names, ", ")
}
