package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Problem is a finding and its place. A finding about an object that was not loaded has no place.
type Problem struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	finding.Finding
}

// Position is the file and line.
func (p Problem) Position() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

func (p Problem) String() string {
	text := "error: " + p.Finding.String()
	if p.Warning {
		text = "warning: " + p.Finding.String()
	}
	if p.File == "" {
		return text
	}
	return p.Position() + ": " + text
}

// origin is where an object was read.
type origin struct {
	source *parsed
	item   item
}

// replaces is the warning for an object that has the kind and name of an earlier object.
func (o origin) replaces(earlier origin) Problem {
	position := earlier.locate(finding.Finding{}).Position()
	return o.locate(finding.Finding{
		Object:  o.item.id,
		Warning: true,
		Message: "replaces the object of the same name at " + position,
	})
}

// locate gives a finding about the object its file and line.
func (o origin) locate(found finding.Finding) Problem {
	if o.source == nil {
		return Problem{Finding: found}
	}
	if built := o.source.file; built.inputs != nil {
		if written, ok := built.firstInput(o.item.id); ok {
			return written.locate(found)
		}
		return Problem{File: built.name, Finding: found}
	}
	if o.source.locator == nil {
		o.source.locator = new(o.source.document.Locator())
	}
	line := o.source.locator.Line(strings.TrimSuffix(o.item.prefix+found.Field, "."))
	return Problem{File: o.source.file.name, Line: line, Finding: found}
}

// firstInput finds where an object stands before kustomize patches it.
func (f *file) firstInput(id finding.Object) (origin, bool) {
	if f.written == nil {
		f.written = map[finding.Object]origin{}
		documents, _ := parse(f.inputs, nil) // not every input is a manifest
		for _, source := range slices.Backward(documents) {
			for _, item := range source.items {
				f.written[item.id] = origin{source: source, item: item}
			}
		}
	}
	written, found := f.written[id]
	return written, found && id.Name != ""
}
