package installer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/templates"
)

// Leftovers says what Uninstall does about a host that still has config.
type Leftovers int

// The choices.
const (
	RefuseConfig Leftovers = iota
	// KeepConfig leaves the files, which from then on count as the host's own.
	KeepConfig
)

// Uninstall removes the agent, but never in the middle of an update.
func (h Host) Uninstall(ctx context.Context, leftovers Leftovers) error {
	if _, err := h.checkState(leftovers); err != nil {
		return err
	}
	if err := h.System.Stop(ctx, templates.AgentUnitName); err != nil {
		return err
	}
	lock, err := h.Disk.Lock()
	if err != nil {
		return err
	}
	precious, err := h.checkState(leftovers)
	lock.Close()
	if err != nil { // an update began between the first check and the stop
		return errors.Join(err, h.restart(ctx))
	}
	if err := h.delete(enableLink, active.unit); err != nil {
		return err
	}
	if err := h.reloadUnits(ctx); err != nil {
		return err
	}
	home, err := h.locate(templates.AgentHome)
	if err != nil {
		return err
	}
	if err := h.Disk.Discard(home); err != nil {
		return err
	}
	if !precious {
		return h.Disk.Discard(h.Disk.StateDir)
	}
	// Under another name, so that a later agent does not undo a config that was kept on purpose.
	kept := path.Join(path.Dir(h.Disk.StateDir), "laminate-kept-"+time.Now().UTC().Format("20060102T150405Z"))
	klog.InfoS("Keeping the saved copies of the host's own files", "directory", kept)
	return os.Rename(h.Disk.Outside(h.Disk.StateDir), h.Disk.Outside(kept))
}

// checkState reports whether the agent's directory holds the only copy of anything.
func (h Host) checkState(leftovers Leftovers) (precious bool, err error) {
	saved := store.Store{Disk: h.Disk}
	state, err := saved.Load()
	switch {
	case err != nil && leftovers == KeepConfig:
		return true, nil // no agent can be working from it
	case err != nil:
		return false, err
	case state.Update != nil:
		return false, fmt.Errorf("the agent is in the middle of its update to %s; try again when that has ended",
			state.Update.Target)
	}
	configured := len(state.Paths) > 0 || !rendered.IsBlank(state.Current)
	if configured && leftovers != KeepConfig {
		return false, fmt.Errorf("the host still runs %s; roll out an empty config first, or pass --keep-config",
			state.Current)
	}
	edits, err := saved.HasEdits()
	return configured || edits, err
}
