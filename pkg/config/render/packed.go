package render

import (
	"sync"
	"weak"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// maxExpansion is how many times larger than its spec a layer may stay in memory.
const maxExpansion = 8

// packed stands for the contents of a layer that decompresses to far more than it stores.
// Parse checks the contents and drops them, so that any number of such layers take little
// memory. A merge decodes them again, but only if its layers are within maxLayerContents.
type packed struct {
	spec mcv1.MachineConfigSpec

	mutex sync.Mutex
	// decoded is shared by the merges that hold the layer, and freed with the last of them.
	// Validating 100 pools that inherit one layer of 8 MiB peaks at 200 MiB, and at 2.2 GiB
	// with a copy for each merge.
	decoded weak.Pointer[Content]
}

// pack keeps a layer's findings, its size and the paths of its files.
func pack(parsed *Content, spec mcv1.MachineConfigSpec) *Content {
	paths := make([]layerFile, len(parsed.files))
	for i, file := range parsed.files {
		paths[i].Path = file.Path
	}
	return &Content{
		Findings: parsed.Findings,
		size:     parsed.size,
		files:    paths,
		packed:   &packed{spec: spec},
	}
}

// unpacked returns the layer with all its contents.
func (l Layer) unpacked() *Layer {
	if l.packed != nil {
		l.Content = l.packed.decode()
	}
	return &l
}

func (p *packed) decode() *Content {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	content := p.decoded.Value()
	if content == nil {
		content = parse(p.spec)
		p.decoded = weak.Make(content)
	}
	return content
}
