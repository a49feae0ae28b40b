package desired

import (
	"bytes"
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

// view is the host as it will be: its own files, without the outgoing config, and
// with what has been laid out so far. It keeps the first error.
type view struct {
	Host
	wanted map[string]Want
	stats  map[string]disk.Entry
	// children has, by directory, the names that are on disk, managed or wanted. See list.
	children map[string][]string
	listed   map[string]bool
	err      error
}

func (h Host) view() *view {
	v := &view{Host: h, wanted: map[string]Want{}, stats: map[string]disk.Entry{}, children: map[string][]string{}, listed: map[string]bool{}}
	for name := range h.Managed {
		v.index(name)
	}
	return v
}

func (v *view) index(name string) {
	if dir := path.Dir(name); dir != name {
		v.children[dir] = append(v.children[dir], path.Base(name))
	}
}

func (v *view) want(name string, want Want) {
	v.wanted[name] = want
	v.index(name)
}

func (v *view) note(err error) { v.err = cmp.Or(v.err, err) }

func (v *view) fail(format string, args ...any) { v.note(fmt.Errorf(format, args...)) }

// stat describes a canonical path, perhaps without a file's contents.
func (v *view) stat(name string) disk.Entry {
	if want, found := v.wanted[name]; found {
		return want.Written
	}
	if managed, found := v.Managed[name]; found && !managed.Shared {
		return managed.Original
	}
	entry, found := v.stats[name]
	if !found {
		var err error
		entry, err = v.Store.Disk.Stat(name)
		v.note(err)
		v.stats[name] = entry
	}
	if managed, found := v.Managed[name]; found && entry.Kind == disk.File {
		return v.unshare(name, managed)
	}
	return entry
}

// original is what the host would have at a canonical path without Laminate.
func (v *view) original(name string) disk.Entry {
	switch managed, found := v.Managed[name]; {
	case found && managed.Shared:
		return v.unshare(name, managed)
	case found:
		return managed.Original
	}
	entry, err := v.Store.Disk.Read(name)
	v.note(err)
	return entry
}

// unshare is a shared file without Laminate's additions, and with anyone else's.
func (v *view) unshare(name string, managed store.Managed) disk.Entry {
	present, err := v.Store.Disk.Read(name)
	v.note(err)
	if present.Same(managed.Written) {
		return managed.Original
	}
	if present.Kind != disk.File {
		return present
	}
	if original, written := managed.Original, managed.Written; original.Kind == disk.File &&
		present.Mode == written.Mode && present.UID == written.UID && present.GID == written.GID {
		present.Mode, present.UID, present.GID = original.Mode, original.UID, original.GID
	}
	data := present.Data
	if managed.Wires == actions.Containerd {
		data = formats.Unwire(data)
	}
	return present.WithData(formats.Unappend(data, v.blob(managed.Appended)))
}

func (v *view) blob(sum string) []byte {
	data, err := v.Store.Blob(sum)
	v.note(err)
	return data
}

// load describes a canonical path, with a file's contents.
func (v *view) load(name string) disk.Entry {
	entry := v.stat(name)
	if entry.Kind == disk.File && entry.Sum == "" {
		entry = v.original(name)
	}
	if entry.Kind == disk.File && entry.Data == nil {
		entry.Data = v.blob(entry.Sum)
	}
	return entry
}

// follow resolves every link in a path, and locate all but one at its end.
func (v *view) follow(name string) string {
	resolved, err := disk.Resolve(name, func(name string) (disk.Entry, error) { return v.stat(name), nil })
	v.note(err)
	return cmp.Or(resolved, "/")
}

func (v *view) locate(name string) string {
	return path.Join(v.follow(path.Dir(name)), path.Base(name))
}

// read returns the contents of a file, or nil if there is none.
func (v *view) read(name string) []byte { return v.load(v.follow(name)).Data }

// list returns the sorted names in a directory.
func (v *view) list(dir string) []string {
	dir = v.follow(dir)
	if !v.listed[dir] {
		names, err := v.Store.Disk.List(dir)
		v.note(err)
		v.children[dir], v.listed[dir] = append(v.children[dir], names...), true
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(v.children[dir]))), func(name string) bool {
		return v.stat(path.Join(dir, name)).Kind == disk.Absent
	})
}

// glob returns the sorted paths that match a pattern, or the path itself if it is no pattern.
func (v *view) glob(pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}
	}
	for _, dir := range v.glob(path.Dir(pattern)) {
		for _, name := range v.list(dir) {
			if matches, _ := path.Match(path.Base(pattern), name); matches {
				paths = append(paths, path.Join(dir, name))
			}
		}
	}
	return paths
}

// put lays out an entry at a canonical path, and the directories that it needs.
func (v *view) put(name string, want Want) {
	if want.Written.Kind != disk.Absent {
		v.makeParents(name)
	}
	earlier, taken := v.wanted[name]
	if want.Original = earlier.Original; !taken {
		want.Original = v.original(name)
	}
	if want.Source == name {
		want.Source = ""
	}
	switch had, kind := want.Original.Kind, want.Written.Kind; {
	case v.err != nil:
	case rendered.Beneath(name, v.Store.Disk.StateDir):
		v.fail("%q is inside the agent's own directory; choose another path", name)
	case had == disk.Special || had == disk.Directory && kind != disk.Directory:
		v.fail("%q is a %s on this host, which the agent never replaces; choose another path", name, had)
	case taken && !earlier.Written.Same(want.Written) && (!earlier.Parent || kind != disk.Directory):
		v.fail("%q and %q lead to the same place on this host; keep one", cmp.Or(earlier.Source, name), cmp.Or(want.Source, name))
	default:
		v.want(name, want)
	}
}

func (v *view) makeParents(name string) {
	for _, parent := range disk.Parents(name) {
		switch kind := v.stat(parent).Kind; kind {
		case disk.Absent:
			v.want(parent, Want{Managed: store.Managed{Written: disk.Owned(disk.Directory, 0o755), Parent: true}})
		case disk.Directory:
		default:
			v.fail("%q needs a directory at %q, which is a %s", name, parent, kind)
		}
	}
}

// edit changes a file in place. Unless the config has laid out all of it, it stays
// the host's. A file that is missing starts from blank.
func (v *view) edit(name string, blank disk.Entry, change func(*Want)) {
	want, taken := v.wanted[name]
	if !taken {
		want.Shared, want.Written = true, blank
	}
	if entry := v.load(name); entry.Kind == disk.File {
		want.Written = entry
	} else if entry.Kind != disk.Absent {
		v.fail("%q is a %s on this host, not a file", name, entry.Kind)
	}
	change(&want)
	delete(v.wanted, name)
	v.put(name, want)
}

// append adds text to the end of a file.
func (w *Want) append(text []byte) {
	w.Written = w.Written.WithData(slices.Concat(w.Written.Data, text))
	if w.Shared && len(text) > 0 {
		w.AppendedText = slices.Concat(w.AppendedText, text)
		w.Appended = disk.Sum(w.AppendedText)
	}
}

// Drifted reports whether a managed path has lost what Laminate put there.
func (h Host) Drifted(name string) (bool, error) {
	managed := h.Managed[name]
	present, err := h.Store.Disk.Read(name)
	switch {
	case err != nil || managed.Parent || present.Same(managed.Written):
		return false, err
	case !managed.Shared || present.Kind != disk.File:
		return true, nil
	case managed.Wires != "" && bytes.Equal(formats.Unwire(present.Data), present.Data):
		return true, nil
	}
	appended, err := h.Store.Blob(managed.Appended)
	// The rest of a shared file is the host's to edit.
	present.Sum = managed.Written.Sum
	return !present.Same(managed.Written) || !bytes.Contains(present.Data, appended), err
}
