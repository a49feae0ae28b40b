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

func (e *Engine) writeNewFiles(ctx context.Context, u *store.Update) error {
	return e.writeFiles(ctx, slices.Clone(u.Writes), store.Forward)
}

func (e *Engine) restoreOldFiles(ctx context.Context, u *store.Update) error {
	writes := make([]store.Write, len(u.Writes))
	for i, write := range u.Writes {
		writes[i] = reversed(write)
	}
	return e.writeFiles(ctx, writes, store.Backward)
}

func reversed(write store.Write) store.Write {
	write.Before, write.After = write.After, write.Before
	return write
}

// writeFiles takes every path to its After. It reorders the list.
func (e *Engine) writeFiles(ctx context.Context, writes []store.Write, direction store.Direction) error {
	writes = slices.DeleteFunc(writes, func(write store.Write) bool { return write.Before.Same(write.After) })
	slices.SortFunc(writes, func(a, b store.Write) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Path, b.Path))
	})
	var paths []string
	for len(writes) > 0 && ctx.Err() == nil {
		size := 1
		for size < min(len(writes), disk.BatchSize) && rank(writes[size]) == rank(writes[0]) {
			size++
		}
		if err := e.writeBatch(writes[:size], direction); err != nil {
			return err
		}
		for _, write := range writes[:size] {
			paths = append(paths, write.Path)
		}
		writes = writes[size:]
	}
	return cmp.Or(ctx.Err(), e.system.Relabel(ctx, paths))
}

// rank orders writes, and those of one rank are independent. Directories are emptied
// before they are removed, and made before they are filled. So the kubelet's wiring is
// removed before the directory that it names, and written after that directory.
func rank(w store.Write) int {
	const first, last = math.MinInt32, math.MaxInt32
	depth := strings.Count(w.Path, "/")
	switch {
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

func (e *Engine) writeBatch(writes []store.Write, direction store.Direction) error {
	d := e.store.Disk
	var changes []disk.Change
	var done []string
	for _, write := range writes {
		present, err := d.Read(write.Path)
		if err != nil {
			return err
		}
		// An earlier run wrote this path, but may have died before it had tidied up or synced.
		if present.Same(write.After) {
			if err := d.Sweep(write.Path); err != nil {
				return err
			}
			done = append(done, write.Path)
			continue
		}
		if err := e.keepEdit(write, present, direction); err != nil {
			return err
		}
		if write.After.Data, err = e.contents(write.After); err != nil {
			return err
		}
		changes = append(changes, disk.Change{Path: write.Path, Entry: write.After})
	}
	if err := d.WriteAll(changes); err != nil {
		return err
	}
	return d.SyncParents(done)
}

// keepEdit saves a copy of the file that a write is about to replace, if it was edited by hand.
func (e *Engine) keepEdit(write store.Write, present disk.Entry, direction store.Direction) error {
	if present.Kind != disk.File || present.Sum == write.After.Sum {
		return nil
	}
	managed, known := e.state.Paths[write.Path]
	drifted := direction == store.Forward && known && !managed.Shared && present.Sum != managed.Written.Sum
	editedSincePlanning := present.Sum != write.Before.Sum
	if !drifted && !editedSincePlanning {
		return nil
	}
	kept, err := e.store.KeepEdit(write.Path, present)
	if err == nil {
		klog.InfoS("Overwriting a file that was edited by hand", "path", write.Path, "copy", kept)
	}
	return err
}

// contents are in the entry itself or, once the entry has been saved, in the store.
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
		delete(paths, write.Path)
		if write.Record != nil {
			record := *write.Record
			record.Original.Data, record.Written.Data = nil, nil
			paths[write.Path] = record
		}
	}
	return paths
}
