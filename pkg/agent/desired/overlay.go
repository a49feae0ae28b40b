package desired

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// overlay is the host's files as they will be: the host's own, without the outgoing
// config, and with what has been laid out so far. It keeps the first error, so that
// its users need not check each call.
type overlay struct {
	store   store.Store
	managed map[string]store.Managed
	// editor takes the wiring out of the host's containerd files.
	editor formats.ContainerdEditor

	wanted map[string]Want
	stats  map[string]disk.Entry
	// children has, by directory, the names that are managed or wanted, and those on
	// disk if the directory is in listed.
	children map[string][]string
	listed   map[string]bool
	err      error
}

func newOverlay(saved store.Store, managed map[string]store.Managed, editor formats.ContainerdEditor) *overlay {
	o := &overlay{
		store:    saved,
		managed:  managed,
		editor:   editor,
		wanted:   map[string]Want{},
		stats:    map[string]disk.Entry{},
		children: map[string][]string{},
		listed:   map[string]bool{},
	}
	for name := range managed {
		o.index(name)
	}
	return o
}

func (o *overlay) index(name string) {
	if dir := path.Dir(name); dir != name {
		o.children[dir] = append(o.children[dir], path.Base(name))
	}
}

// want lays out a canonical path with no checks. See put.
func (o *overlay) want(name string, want Want) {
	o.wanted[name] = want
	o.index(name)
}

func (o *overlay) note(err error) { o.err = cmp.Or(o.err, err) }

func (o *overlay) fail(format string, args ...any) { o.note(fmt.Errorf(format, args...)) }

// stat describes a canonical path, perhaps without a file's contents.
func (o *overlay) stat(name string) disk.Entry {
	if want, found := o.wanted[name]; found {
		return want.Written
	}
	managed, isManaged := o.managed[name]
	if isManaged && !managed.Shared {
		return managed.Original
	}
	entry, found := o.stats[name]
	if !found {
		var err error
		entry, err = o.store.Disk.Stat(name)
		o.note(err)
		o.stats[name] = entry
	}
	if isManaged && entry.Kind == disk.File {
		return o.unshare(name, managed)
	}
	return entry
}

// original is what the host would have at a canonical path without Laminate.
func (o *overlay) original(name string) disk.Entry {
	switch managed, found := o.managed[name]; {
	case found && managed.Shared:
		return o.unshare(name, managed)
	case found:
		return managed.Original
	}
	entry, err := o.store.Disk.Read(name)
	o.note(err)
	return entry
}

// unshare is a shared file without Laminate's additions, and with anyone else's.
func (o *overlay) unshare(name string, managed store.Managed) disk.Entry {
	present, err := o.store.Disk.Read(name)
	o.note(err)
	if present.Same(managed.Written) {
		return managed.Original
	}
	if present.Kind != disk.File {
		return present
	}
	original, written := managed.Original, managed.Written
	hasWrittenAccess := present.Mode == written.Mode && present.UID == written.UID && present.GID == written.GID
	if original.Kind == disk.File && hasWrittenAccess {
		present.Mode, present.UID, present.GID = original.Mode, original.UID, original.GID
	}
	data := present.Data
	if managed.Wires == actions.Containerd.Service() {
		data = o.editor.Unwire(data)
	}
	return present.WithData(formats.Unappend(data, o.blob(managed.Appended)))
}

func (o *overlay) blob(sum string) []byte {
	data, err := o.store.Blob(sum)
	o.note(err)
	return data
}

// load describes a canonical path, with a file's contents.
func (o *overlay) load(name string) disk.Entry {
	entry := o.stat(name)
	if entry.Kind == disk.File && entry.Sum == "" {
		entry = o.original(name)
	}
	if entry.Kind == disk.File && entry.Data == nil {
		entry.Data = o.blob(entry.Sum)
	}
	return entry
}

// follow resolves every link in a path.
func (o *overlay) follow(name string) string {
	resolved, err := disk.Resolve(name, func(name string) (disk.Entry, error) { return o.stat(name), nil })
	o.note(err)
	return cmp.Or(resolved, "/")
}

// locate resolves the links above a path, but not one at the path itself.
func (o *overlay) locate(name string) string {
	return path.Join(o.follow(path.Dir(name)), path.Base(name))
}

// read returns the contents of a file, or nil if there is none.
func (o *overlay) read(name string) []byte { return o.load(o.follow(name)).Data }

// readAll returns the contents of each file that a path or a glob names.
func (o *overlay) readAll(pattern string) (files [][]byte) {
	for _, name := range o.glob(pattern) {
		files = append(files, o.read(name))
	}
	return files
}

// list returns the sorted names in a directory.
func (o *overlay) list(dir string) []string {
	dir = o.follow(dir)
	if !o.listed[dir] {
		names, err := o.store.Disk.List(dir)
		o.note(err)
		o.children[dir] = append(o.children[dir], names...)
		o.listed[dir] = true
	}
	names := slices.Compact(slices.Sorted(slices.Values(o.children[dir])))
	return slices.DeleteFunc(names, func(name string) bool {
		return o.stat(path.Join(dir, name)).Kind == disk.Absent
	})
}

// glob returns the sorted paths that match a pattern, or the path itself if it is no pattern.
func (o *overlay) glob(pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}
	}
	for _, dir := range o.glob(path.Dir(pattern)) {
		for _, name := range o.list(dir) {
			if matches, _ := path.Match(path.Base(pattern), name); matches {
				paths = append(paths, path.Join(dir, name))
			}
		}
	}
	return paths
}

// put lays out an entry at a canonical path, and the directories that the entry needs.
func (o *overlay) put(name string, want Want) {
	kind := want.Written.Kind
	if kind != disk.Absent {
		o.makeParents(name)
	}
	earlier, taken := o.wanted[name]
	if taken {
		want.Original = earlier.Original
	} else {
		want.Original = o.original(name)
	}
	if want.Source == name {
		want.Source = ""
	}
	had := want.Original.Kind
	replacesDirectory := had == disk.Directory && kind != disk.Directory
	takesOverParent := earlier.Parent && kind == disk.Directory
	switch {
	case o.err != nil:
	case rendered.Beneath(name, o.store.Disk.StateDir):
		o.fail("%q is inside the agent's own directory; choose another path", name)
	case had == disk.Special || replacesDirectory:
		o.fail("%q is a %s on this host, which the agent never replaces; choose another path", name, had)
	case taken && !earlier.Written.Same(want.Written) && !takesOverParent:
		o.fail("%q and %q lead to the same place on this host; keep one",
			cmp.Or(earlier.Source, name), cmp.Or(want.Source, name))
	default:
		o.want(name, want)
	}
}

// putAs lays out an entry at a canonical path, for the path by which configs know the entry.
func (o *overlay) putAs(name, source string, entry disk.Entry) {
	o.put(name, Want{Managed: store.Managed{Source: source, Written: entry}})
}

func (o *overlay) putText(name string, data []byte) { o.putAs(o.locate(name), name, plainFile(data)) }

func (o *overlay) putLink(name, target string) { o.putAs(o.locate(name), name, linkTo(target)) }

func (o *overlay) makeParents(name string) {
	for _, parent := range disk.Parents(name) {
		switch kind := o.stat(parent).Kind; kind {
		case disk.Absent:
			made := store.Managed{Written: disk.Owned(disk.Directory, 0o755), Parent: true}
			o.want(parent, Want{Managed: made})
		case disk.Directory:
		default:
			o.fail("%q needs a directory at %q, which is a %s", name, parent, kind)
		}
	}
}

// edit changes a file in place. The file stays the host's, unless the config has laid
// out all of it. A file that is missing starts from blank.
func (o *overlay) edit(name string, blank disk.Entry, change func(*Want)) {
	want, taken := o.wanted[name]
	if !taken {
		want.Shared = true
		want.Written = blank
	}
	if entry := o.load(name); entry.Kind == disk.File {
		want.Written = entry
	} else if entry.Kind != disk.Absent {
		o.fail("%q is a %s on this host, not a file", name, entry.Kind)
	}
	change(&want)
	delete(o.wanted, name)
	o.put(name, want)
}

// plainFile is a file that everyone may read.
func plainFile(data []byte) disk.Entry {
	return disk.Owned(disk.File, rendered.DefaultFileMode).WithData(data)
}

func linkTo(target string) disk.Entry {
	entry := disk.Owned(disk.Link, 0)
	entry.Target = target
	return entry
}
