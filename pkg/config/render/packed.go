package render

import (
	"math"
	"sync"
	"weak"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const (
	// maxExpansion is how many times larger than its spec a layer may stay in memory.
	maxExpansion = 8
	// maxLayerContents is the most decoded bytes in all the layers of one pool, lost ones included.
	maxLayerContents = 64 << 20
)

// packed stands for a layer that decompresses to far more than it stores. It is decoded
// when a pool merges it, so that many such layers cannot exhaust time or memory first.
type packed struct {
	spec mcv1.MachineConfigSpec

	mutex sync.Mutex
	// open is shared by the pools that hold it.
	open weak.Pointer[Content]
}

func pack(parsed *Content, spec mcv1.MachineConfigSpec) *Content {
	content := &Content{Findings: parsed.Findings, size: parsed.size, files: make([]layerFile, len(parsed.files)), packed: &packed{spec: spec}}
	for i, file := range parsed.files {
		content.files[i].Path = file.Path
	}
	return content
}

// statedSize is what the gzipped files of a config say that they hold.
func statedSize(files []ign.File) (size int) {
	for _, file := range files {
		for _, resource := range append([]ign.Resource{file.Contents}, file.Append...) {
			// More is as likely to be a damaged file, which only reading it can tell.
			if stated := rendered.StatedSize(resource); stated <= maxLayerContents {
				size += stated
			}
		}
	}
	return size
}

// unpacked returns the layer with all its contents.
func (l Layer) unpacked() *Layer {
	if p := l.packed; p != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if l.Content = p.open.Value(); l.Content == nil {
			l.Content = parse(p.spec, math.MaxInt)
			p.open = weak.Make(l.Content)
		}
	}
	return &l
}
