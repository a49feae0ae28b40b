package update

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"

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
	slices.SortFunc(writes, compareWrites)
	var paths []string
	for _, write := range writes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if write.Before.Same(write.After) {
			continue
		}
		if err := e.write(write, u.Failure == ""); err != nil {
			return err
		}
		paths = append(paths, write.Path)
	}
	return e.system.Relabel(ctx, paths)
}

// compareWrites empties directories before it removes them, and makes them before
// it fills them. So the kubelet's flag goes before its directory, and comes after.
func compareWrites(a, b store.Write) int {
	const removeFile, removeDirectory, makeDirectory, makeFile, makeHardLink = 0, 1, 2, 3, 4
	rank := func(w store.Write) int {
		switch {
		case w.After.Kind == disk.Absent && w.Before.Kind != disk.Directory:
			return removeFile
		case w.After.Kind == disk.Absent:
			return removeDirectory
		case w.After.Kind == disk.Directory:
			return makeDirectory
		case w.After.Kind == disk.File && w.After.Target != "":
			return makeHardLink
		default:
			return makeFile
		}
	}
	if rank(a) == removeDirectory && rank(b) == removeDirectory {
		a, b = b, a
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.Path, b.Path))
}

func (e *Engine) write(write store.Write, forward bool) error {
	d, entry := e.store.Disk, write.After
	present, err := d.Read(write.Path)
	if err != nil {
		return err
	}
	if present.Same(entry) {
		return d.Sweep(write.Path)
	}
	managed, known := e.state.Paths[write.Path]
	drifted := forward && known && !managed.Shared && present.Sum != managed.Written.Sum
	if present.Kind == disk.File && present.Sum != entry.Sum && (drifted || present.Sum != write.Before.Sum) {
		kept, err := e.store.KeepEdit(write.Path, present)
		if err != nil {
			return err
		}
		klog.InfoS("Overwriting a file that was edited by hand", "path", write.Path, "copy", kept)
	}
	if entry.Data, err = e.contents(entry); err != nil {
		return err
	}
	err = d.Write(write.Path, entry)
	if entry.Kind == disk.Absent && errors.Is(err, syscall.ENOTEMPTY) {
		return nil // what others have put in a directory is theirs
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
