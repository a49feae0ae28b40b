// Package render merges a pool's layers into the config that its nodes get, and
// records which layer set what.
//
// The package is pure: it touches no cluster, disk or clock.
package render

import (
	"cmp"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Layer is a MachineConfig that is ready to merge. Equal layers merge alike.
type Layer struct {
	// Name is the MachineConfig's.
	Name string
	Role string
	// Source is the object that an admin would edit: a config CR, or the MachineConfig.
	Source finding.Object
	*Content
}

// Object names the layer's MachineConfig.
func (l Layer) Object() finding.Object {
	return finding.Object{Kind: mcv1.KindMachineConfig, Name: l.Name}
}

// Sort puts layers in merge order: by name, except that those of role worker go
// beneath all others, so that a custom pool overrides what it inherits.
func Sort(layers []Layer) {
	rank := func(layer Layer) int {
		if layer.Role == mcv1.WorkerPool {
			return 0
		}
		return 1
	}
	slices.SortFunc(layers, func(a, b Layer) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name))
	})
}

// Content is the spec of a MachineConfig, decoded and checked. It never changes,
// so it can be kept for as long as the spec is the same.
type Content struct {
	// Findings do not name an object. If one is an error the content cannot be merged.
	Findings finding.List

	spec     mcv1.MachineConfigSpec
	ignition ign.Config // without its files
	files    []layerFile
	// size is the number of decoded bytes in files and units.
	size int
	// provisioning is the number of values in the sections that only Ignition applies.
	provisioning int
	// packed is set if the contents were dropped to save memory. Of the fields above, only
	// Findings, size and the paths in files are then set.
	packed *packed
}

type layerFile struct {
	rendered.File
	// document is set for a file that merges key by key.
	document map[string]any
	// replaces is set where the file inherits nothing from an earlier entry.
	replaces bool
}

var (
	specPath    = field.NewPath("spec")
	configPath  = specPath.Child("config")
	storagePath = configPath.Child("storage")
)

// maxFindings is the most findings that are kept of one layer.
const maxFindings = 1000

// Parse decodes and checks the spec of one MachineConfig.
func Parse(spec mcv1.MachineConfigSpec) *Content {
	content := parse(spec)
	if spec.Config != nil && content.size > maxExpansion*len(spec.Config.Raw) {
		return pack(content, spec)
	}
	return content
}

func parse(spec mcv1.MachineConfigSpec) *Content {
	content := &Content{spec: spec}
	content.spec.Config = nil
	if spec.Config != nil {
		content.parseIgnition(spec.Config.Raw)
	}
	content.checkSpec()
	if !content.Findings.Failed() {
		content.parseDocuments()
	}
	content.Findings = firstFindings(content.Findings)
	return content
}

// firstFindings cuts a list down to maxFindings, and then prefers errors to warnings.
func firstFindings(found finding.List) finding.List {
	if len(found) <= maxFindings {
		return found
	}
	errorsFirst := slices.Concat(found.Errors(), found.Warnings())
	kept := slices.Clone(errorsFirst[:maxFindings]) // a clone frees the rest
	kept.Warnf(nil, "has %d more problems", len(found)-maxFindings)
	return kept
}

// Writes reports whether the layer has a file in a directory.
func (c *Content) Writes(directory string) bool {
	return slices.ContainsFunc(c.files, func(file layerFile) bool {
		return rendered.Beneath(file.Path, directory)
	})
}
