package update

import (
	"context"
	"maps"

	"k8s.io/klog/v2"
)

// Resize works autoSizingReserved out again for a host whose size has changed. It acts
// only while the kubelet is down, as it is early in a boot, so that it needs no drain
// and no restart. It is no attempt, and leaves the last one's result alone.
func (e *Engine) Resize(ctx context.Context) error {
	if e.state.Update != nil {
		return nil
	}
	name, file, err := e.host(e.state.Paths).Resized()
	if err != nil || name == "" || e.system.Running(ctx, e.profile.Kubelet.Unit) {
		return err
	}
	managed := e.state.Paths[name]
	present, err := e.store.Disk.Read(name)
	if err != nil {
		return err
	}
	// A drifted file stays. One that has the new size is from a call that was cut short.
	if !present.Same(managed.Written) && !present.Same(file) {
		return nil
	}
	klog.InfoS("Sizing the kubelet's reservations for a resized host", "path", name)
	// The state comes last, so that an interruption leaves it all to be done again.
	if err := e.deleteKubeletState(); err != nil {
		return err
	}
	if err := e.store.PutBlobs(map[string][]byte{file.Sum: file.Data}); err != nil {
		return err
	}
	if err := e.store.Disk.Write(name, file); err != nil {
		return err
	}
	if err := e.system.Relabel(ctx, []string{name}); err != nil {
		return err
	}
	next := e.state
	next.Paths = maps.Clone(next.Paths)
	managed.Written = file
	next.Paths[name] = managed
	return e.save(next)
}
