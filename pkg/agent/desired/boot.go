package desired

import (
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const grubDefaultsFile = "/etc/default/grub.d/zz-laminate.cfg"

// layOutKernelArguments writes the file that update-grub reads, and refuses arguments
// that the host's boot tool would mangle.
func layOutKernelArguments(files *overlay, bootTool string, config *rendered.Config) {
	arguments := rendered.SplitKernelArguments(config.KernelArguments...)
	if len(arguments) == 0 {
		return
	}
	switch bootTool {
	case system.Grubby:
		files.note(formats.CheckForGrubby(arguments))
	case system.UpdateGRUB:
		data, err := formats.GRUBDefaults(arguments)
		files.note(err)
		files.putText(grubDefaultsFile, data)
	}
}
