package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const stagingName = ".laminate-tmp"

// stage builds new entries in a private directory, and returns where each lies. A
// temporary file beside its destination would be read by services such as CRI-O.
// The entries are built concurrently, so that the file system can commit them together.
// Each staging directory that is made is added to stagings, for the caller to remove.
func (d *Disk) stage(changes []Change, present []Entry, stagings map[string]bool) ([]string, error) {
	staged := make([]string, len(changes))
	byDirectory := map[string]string{}
	for i, change := range changes {
		dir := path.Dir(change.Path)
		staysDirectory := change.Entry.Kind == Directory && present[i].Kind == Directory
		if change.Entry.Kind == Absent || staysDirectory {
			continue
		}
		if byDirectory[dir] == "" {
			var err error
			if byDirectory[dir], err = d.makeStaging(change.Path, stagings); err != nil {
				return nil, change.failed(err)
			}
		}
		staged[i] = path.Join(byDirectory[dir], strconv.Itoa(i))
	}
	var group errgroup.Group
	for i, change := range changes {
		if staged[i] != "" {
			group.Go(func() error { return change.failed(d.create(staged[i], change.Entry)) })
		}
	}
	return staged, group.Wait()
}

func (d *Disk) makeStaging(name string, made map[string]bool) (string, error) {
	if err := d.makeParents(name); err != nil {
		return "", err
	}
	staging := d.staging(name)
	if made[staging] {
		return staging, nil
	}
	if err := d.Sweep(name); err != nil {
		return "", err
	}
	made[staging] = true
	return staging, d.root.Mkdir(relative(staging), 0o700)
}

// Sweep removes what an interrupted write of a path may have left behind.
func (d *Disk) Sweep(name string) error {
	staging := d.staging(name)
	if entry, err := d.Stat(staging); err != nil || entry.Kind == Absent {
		return err
	}
	return d.root.RemoveAll(relative(staging))
}

// staging lies in the agent's directory or, since rename cannot cross mounts, at
// the top of the mount that holds the path.
func (d *Disk) staging(name string) string {
	wanted := d.mountOf(path.Dir(name))
	for _, dir := range slices.Concat([]string{d.StateDir, "/"}, Parents(name)) {
		if d.mountOf(dir) == wanted {
			return path.Join(dir, stagingName)
		}
	}
	return path.Join(d.StateDir, stagingName)
}

type mount struct {
	major, minor uint32
	id           uint64
}

func (d *Disk) mountOf(dir string) mount {
	var stat unix.Statx_t
	// A directory that is missing gives zeros, and nothing is renamed into it.
	_ = unix.Statx(unix.AT_FDCWD, d.Outside(dir)+"/.", 0, unix.STATX_MNT_ID, &stat)
	return mount{major: stat.Dev_major, minor: stat.Dev_minor, id: stat.Mnt_id}
}

func (d *Disk) create(name string, entry Entry) error {
	switch {
	case entry.Kind == File && entry.Target != "":
		return d.root.Link(relative(entry.Target), relative(name))
	case entry.Kind == File:
		return d.createFile(name, entry)
	case entry.Kind == Directory:
		if err := d.root.Mkdir(relative(name), 0o700); err != nil {
			return err
		}
		return d.change(name, func(dir *os.File) error { return setOwnerAndMode(dir, entry) })
	case entry.Kind == Link:
		if err := d.root.Symlink(entry.Target, relative(name)); err != nil {
			return err
		}
		return unlessUnprivileged(d.root.Lchown(relative(name), entry.UID, entry.GID))
	default:
		return fmt.Errorf("cannot create a %s", entry.Kind)
	}
}

func (d *Disk) createFile(name string, entry Entry) error {
	dir, err := d.root.OpenRoot(relative(path.Dir(name)))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := renameio.NewPendingFile(path.Base(name), renameio.WithRoot(dir))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // its directory is removed as well
	if _, err := file.Write(entry.Data); err != nil {
		return err
	}
	err = setOwnerAndMode(file.File, entry) // first, since chown clears capabilities
	for key, value := range entry.Xattrs {
		err = errors.Join(err, unlessUnprivileged(unix.Fsetxattr(int(file.Fd()), key, value, 0)))
	}
	if err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// setOwnerAndMode keeps this order, since chown clears setuid bits.
func setOwnerAndMode(file *os.File, entry Entry) error {
	ownerErr := unlessUnprivileged(file.Chown(entry.UID, entry.GID))
	modeErr := unix.Fchmod(int(file.Fd()), entry.Mode)
	return errors.Join(ownerErr, modeErr)
}

// unlessUnprivileged lets an ordinary user run a simulated host.
func unlessUnprivileged(err error) error {
	if os.Geteuid() != 0 && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
