package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// BatchSize is how many changes WriteAll has in hand at once.
const BatchSize = 32

// Owned returns an entry that belongs to the agent's user.
func Owned(kind Kind, mode uint32) Entry {
	return Entry{Kind: kind, Mode: mode, UID: os.Geteuid(), GID: os.Getegid()}
}

// Private returns a file that only the agent's user can read.
func Private(data []byte) Entry {
	entry := Owned(File, 0o600)
	entry.Data = data
	return entry
}

// Put writes a private file.
func (d *Disk) Put(name string, data []byte) error { return d.Write(name, Private(data)) }

// Change is what a path is to hold.
type Change struct {
	Path  string
	Entry Entry
}

func (c Change) failed(err error) error {
	if err != nil {
		return fmt.Errorf("write %q: %w", c.Path, err)
	}
	return nil
}

// CanSetOwners reports whether this process can give a file to another user, as only root can.
func CanSetOwners() bool { return os.Geteuid() == 0 }

// Write makes a path hold an entry, atomically and durably. A directory that is to
// be absent stays if it has something in it: what others have put there is theirs.
func (d *Disk) Write(name string, entry Entry) error { return d.WriteAll([]Change{{name, entry}}) }

// WriteAll is Write for changes in order, none of which creates the parent or the
// hard link's target of another. The changes are durable only once WriteAll has returned.
func (d *Disk) WriteAll(changes []Change) error {
	for batch := range slices.Chunk(changes, BatchSize) {
		if err := d.writeBatch(batch); err != nil {
			return err
		}
	}
	return nil
}

func (d *Disk) writeBatch(changes []Change) (err error) {
	present := make([]Entry, len(changes))
	paths := make([]string, len(changes))
	for i, change := range changes {
		if present[i], err = d.Stat(change.Path); err != nil {
			return change.failed(err)
		}
		paths[i] = change.Path
	}
	stagings := map[string]bool{}
	defer func() {
		for staging := range stagings {
			_ = d.Discard(staging) // the next Sweep tries again
		}
	}()
	staged, err := d.stage(changes, present, stagings)
	if err != nil {
		return err
	}
	for i, change := range changes {
		if err := d.place(change, present[i].Kind, staged[i]); err != nil {
			return change.failed(err)
		}
	}
	return d.SyncParents(paths)
}

// place makes one change, with what has been staged for it, and does not wait for its directory.
func (d *Disk) place(change Change, had Kind, staged string) error {
	name := change.Path
	kind := change.Entry.Kind
	if d.BeforeWrite != nil {
		if err := d.BeforeWrite(name); err != nil {
			return err
		}
	}
	switch {
	case had == Absent && kind == Absent:
		return nil
	case had == Directory && kind == Directory:
		return d.change(name, func(dir *os.File) error { return setOwnerAndMode(dir, change.Entry) })
	case kind == Absent:
		if err := d.remove(name, had); !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
		return nil
	case had != Absent && (had == Directory || kind == Directory):
		// rename cannot replace a directory with another kind of entry, or the reverse.
		if err := d.remove(name, had); err != nil {
			return err
		}
	}
	return d.inParent(staged, func(from int, old string) error {
		return d.inParent(name, func(to int, base string) error {
			return unix.Renameat(from, old, to, base)
		})
	})
}

// SyncParents waits for the disk to have the directories that hold some paths, where they exist.
func (d *Disk) SyncParents(paths []string) error {
	done := map[string]bool{}
	for _, name := range paths {
		dir := path.Dir(name)
		if done[dir] {
			continue
		}
		done[dir] = true
		entry, err := d.Stat(dir)
		if err == nil && entry.Kind == Directory {
			err = d.change(dir, func(*os.File) error { return nil })
		}
		if err != nil {
			return Change{Path: name}.failed(err)
		}
	}
	return nil
}

func (d *Disk) inParent(name string, do func(dir int, base string) error) error {
	dir, err := d.walk(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, path.Base(name))
}

// change opens a path, changes it and waits for the disk.
func (d *Disk) change(name string, do func(*os.File) error) error {
	file, err := d.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := do(file); err != nil {
		return err
	}
	return file.Sync()
}

func (d *Disk) remove(name string, kind Kind) error {
	flags := 0
	if kind == Directory {
		flags = unix.AT_REMOVEDIR
	}
	return d.inParent(name, func(dir int, base string) error { return unix.Unlinkat(dir, base, flags) })
}

func (d *Disk) makeParents(name string) error {
	for _, parent := range Parents(name) {
		entry, err := d.Stat(parent)
		if err == nil && entry.Kind == Absent {
			mkdir := func(dir *os.File) error { return unix.Mkdirat(int(dir.Fd()), path.Base(parent), 0o755) }
			// Another process may have made the directory since the Stat.
			if err := d.change(path.Dir(parent), mkdir); err != nil && !errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("make %q: %w", parent, err)
			}
			entry, err = d.Stat(parent)
		}
		switch {
		case err != nil:
			return err
		case entry.Kind != Directory:
			return fmt.Errorf("%q: %w", parent, syscall.ENOTDIR)
		}
	}
	return nil
}

// Reserve holds size bytes of the disk in a file, until the file is removed.
func (d *Disk) Reserve(name string, size int) error {
	file, err := d.root.OpenFile(relative(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	err = unix.Fallocate(int(file.Fd()), 0, 0, int64(size))
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("reserve %d bytes in %s for a rollback: %w", size, path.Dir(name), err)
	}
	return nil
}

// Discard deletes one of the agent's own files, without waiting for the disk.
func (d *Disk) Discard(name string) error { return d.root.RemoveAll(relative(name)) }
