package desired

import (
	"bytes"

	"github.com/laminate-project/laminate/pkg/agent/disk"
)

// Drifted reports whether a managed path has lost what Laminate put there.
func (h Host) Drifted(name string) (bool, error) {
	managed := h.Managed[name]
	present, err := h.Store.Disk.Read(name)
	switch {
	case err != nil || managed.Parent || present.Same(managed.Written):
		return false, err
	case !managed.Shared || present.Kind != disk.File:
		return true, nil
	case managed.Wires != "" && bytes.Equal(h.ContainerdEditor().Unwire(present.Data), present.Data):
		return true, nil
	}
	appended, err := h.Store.Blob(managed.Appended)
	// The rest of a shared file is the host's to edit.
	present.Sum = managed.Written.Sum
	return !present.Same(managed.Written) || !bytes.Contains(present.Data, appended), err
}
