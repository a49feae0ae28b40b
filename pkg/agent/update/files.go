package update

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/store"
)

// writeFiles takes every path of the update to its After or, in a rollback, its Before.
func (e *Engine) writeFiles(ctx context.Context, u store.Update) error {
	writes := slices.Clone(u.Writes)
	if u.Failure != "" {
		for i, write := range writes {
			writes[i].Before, writes[i].After = write.After, write.Before
		}
	}
	writes = slices.DeleteFunc(writes, func(write store.Write) bool { return write.Before.Same(write.After) })
	slices.SortFunc(writes, func(a, b store.Write) int {
		return cmp.Or(cmp.Compare(phase(a), phase(b)), strings.Compare(a.Path, b.Path))
	})
	var paths []string
	for len(writes) > 0 && ctx.Err() == nil {
		size := 1
		for size < min(len(writes), disk.BatchSize) && phase(writes[size]) == phase(writes[0]) {
			size++
		}
		if err := e.write(writes[:size], u.Failure == ""); err != nil {
			return err
		}
		for _, write := range writes[:size] {
			paths = append(paths, write.Path)
		}
		writes = writes[size:]
	}
	return cmp.Or(ctx.Err(), e.system.Relabel(ctx, paths))
}

// phase orders writes, and those of one phase are independent. Directories are emptied
// before they are removed, and made before they are filled. So the kubelet's flag goes
// before its directory, and comes after.
func phase(w store.Write) int {
	const first, last = math.MinInt32, math.MaxInt32
	switch depth := strings.Count(w.Path, "/"); {
	case w.After.Kind == disk.Absent && w.Before.Kind != disk.Directory:
		return first
	case w.After.Kind == disk.Absent:
		return -depth
	case w.After.Kind == disk.Directory:
		return depth
	case w.After.Kind == disk.File && w.After.Target != "": // a hard link
		return last
	default:
		return last - 1
	}
}

func (e *Engine) write(writes []store.Write, forward bool) error {
	d := e.store.Disk
	var changes []disk.Change
	var done []string
	for _, write := range writes {
		present, err := d.Read(write.Path)
		if err != nil {
			return err
		}
		if present.Same(write.After) { // by a pass that may have died before it had tidied up or synced
			done = append(done, write.Path)
			err = d.Sweep(write.Path)
		} else if err = e.keepEdit(write, present, forward); err == nil {
			write.After.Data, err = e.contents(write.After)
			changes = append(changes, disk.Change{Path: write.Path, Entry: write.After})
		}
		if err != nil {
			return err
		}
	}
	if err := d.WriteAll(changes); err != nil {
		return err
	}
	return d.SyncParents(done)
}

// keepEdit saves a copy of what a write is about to replace, if that was edited by hand.
func (e *Engine) keepEdit(write store.Write, present disk.Entry, forward bool) error {
	managed, known := e.state.Paths[write.Path]
	drifted := forward && known && !managed.Shared && present.Sum != managed.Written.Sum
	if present.Kind != disk.File || present.Sum == write.After.Sum || !drifted && present.Sum == write.Before.Sum {
		return nil
	}
	kept, err := e.store.KeepEdit(write.Path, present)
	if err == nil {
		klog.InfoS("Overwriting a file that was edited by hand", "path", write.Path, "copy", kept)
	}
	return err
}

// contents are in the entry itself or, once it has been saved, in the store.
func (e *Engine) contents(entry disk.Entry) ([]byte, error) {
	if entry.Data != nil {
		return entry.Data, nil
	}
	return e.store.Blob(entry.Sum)
}

// pathsAfter is what State.Paths becomes if the update is committed.
func (e *Engine) pathsAfter(u store.Update) map[string]store.Managed {
	paths := map[string]store.Managed{}
	maps.Copy(paths, e.state.Paths)
	for _, write := range u.Writes {
		if delete(paths, write.Path); write.Record != nil {
			record := *write.Record
			record.Original.Data, record.Written.Data = nil, nil
			paths[write.Path] = record
		}
	}
	return paths
}
