// Package disk reads and writes a host's files, and nothing outside its root.
//
// Paths are absolute and canonical: no method follows a link, and a path with a
// link among its parents is absent. Resolve makes a path canonical.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const stateDir = "/var/lib/laminate"

// Disk is the file tree of one host.
type Disk struct {
	root *os.Root
	// top is the root too, as the start of each walk.
	top *os.File
	// StateDir is the canonical path of the agent's own, private directory.
	StateDir string
	// BeforeWrite, if set, is called ahead of each change and can refuse it.
	BeforeWrite func(path string) error
}

// Open takes dir as the host's root, and creates the agent's directory in it.
func Open(dir string) (*Disk, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	d := &Disk{root: root}
	if d.top, err = root.Open("."); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	if err := d.makeStateDir(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Disk) makeStateDir() (err error) {
	d.StateDir, err = Resolve(stateDir, d.Stat)
	if err != nil {
		return err
	}
	if err := d.makeParents(d.StateDir); err != nil {
		return err
	}
	return d.root.MkdirAll(relative(d.StateDir), 0o700)
}

// Close releases the root.
func (d *Disk) Close() error { return errors.Join(d.top.Close(), d.root.Close()) }

// Outside returns the name by which the rest of the machine knows a path.
func (d *Disk) Outside(name string) string { return filepath.Join(d.root.Name(), name) }

func relative(name string) string { return path.Join(".", name) }

// Resolve follows every link in a path as a process confined to the root would:
// an absolute target starts at the root, and ".." stops there.
func Resolve(name string, stat func(string) (Entry, error)) (string, error) {
	const maxLinks = 40 // as in Linux
	resolved := "/"
	links := 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		if next == resolved {
			continue
		}
		entry, err := stat(next)
		if err != nil {
			return "", err
		}
		if entry.Kind != Link {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%q: %w", name, syscall.ELOOP)
		}
		if path.IsAbs(entry.Target) {
			resolved = "/"
		}
		rest = entry.Target + "/" + rest
	}
	return resolved, nil
}

// Parents lists the directories above a path, from the top down, without the root.
func Parents(name string) (parents []string) {
	for i := 1; i < len(name); i++ {
		if name[i] == '/' {
			parents = append(parents, name[:i])
		}
	}
	return parents
}

// Stat describes a path without reading a file's contents.
func (d *Disk) Stat(name string) (Entry, error) {
	fd, err := d.walk(name, unix.O_PATH)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return Entry{}, nil
	}
	if err != nil {
		return Entry{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	entry := Entry{Kind: Special, Mode: stat.Mode & 0o7777, UID: int(stat.Uid), GID: int(stat.Gid)}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		entry.Kind = File
	case unix.S_IFDIR:
		entry.Kind = Directory
	case unix.S_IFLNK:
		entry.Kind, entry.Mode = Link, 0
		entry.Target, err = d.root.Readlink(relative(name))
	}
	return entry, err
}

// Read describes a path, with a file's contents.
func (d *Disk) Read(name string) (Entry, error) {
	entry, err := d.Stat(name)
	if err != nil || entry.Kind != File {
		return entry, err
	}
	file, err := d.open(name)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	entry.Xattrs = xattrs(int(file.Fd()))
	return entry.WithData(data), err
}

// walk opens a path and lets the kernel refuse each link on the way. os.Root would follow
// a link that a user has swapped into a directory of theirs, such as ~/.ssh.
func (d *Disk) walk(name string, flags int) (int, error) {
	top := int(d.top.Fd())
	fd := top
	parts := strings.Split(relative(path.Join("/", name)), "/")
	for i, part := range parts {
		mode := unix.O_PATH | unix.O_DIRECTORY
		if i == len(parts)-1 {
			mode = flags
		}
		next, err := unix.Openat(fd, part, mode|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		for errors.Is(err, unix.EINTR) {
			next, err = unix.Openat(fd, part, mode|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		}
		if fd != top {
			unix.Close(fd)
		}
		if err != nil {
			return -1, &fs.PathError{Op: "open", Path: name, Err: err}
		}
		fd = next
	}
	return fd, nil
}

func (d *Disk) open(name string) (*os.File, error) {
	fd, err := d.walk(name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// xattrs returns a file's extended attributes. It ignores errors, since many file systems have
// no such attributes. SELinux labels are left out: they come from the policy.
func xattrs(fd int) (found map[string][]byte) {
	if size, _ := unix.Flistxattr(fd, nil); size <= 0 {
		return nil
	}
	buffer := make([]byte, 1<<16) // Linux's limit, for the list and for a value
	size, _ := unix.Flistxattr(fd, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(fd, name, buffer); err == nil && name != "security.selinux" {
			if found == nil {
				found = map[string][]byte{}
			}
			found[name] = slices.Clone(buffer[:size])
		}
	}
	return found
}

// List returns the names in a directory, and none for any other path.
func (d *Disk) List(dir string) ([]string, error) {
	if entry, err := d.Stat(dir); err != nil || entry.Kind != Directory {
		return nil, err
	}
	file, err := d.open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// Lock keeps other agents off this host until the result is closed.
func (d *Disk) Lock() (io.Closer, error) {
	dir, err := d.open(d.StateDir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		return nil, fmt.Errorf("another agent is using %s: %w", d.Outside(d.StateDir), err)
	}
	return dir, nil
}
