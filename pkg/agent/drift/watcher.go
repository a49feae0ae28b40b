// Package drift tells, from inotify, which managed paths may have changed.
// It only watches the host's files: it reads no contents and writes nothing.
package drift

import (
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/disk"
)

// quiet lets an editor finish saving, and bounds the work that a busy file causes.
const quiet = 200 * time.Millisecond

// Watcher watches every directory above a managed path, so that it also sees such a
// directory being moved or replaced.
type Watcher struct {
	// Changed receives soon after a path has become suspect.
	Changed chan struct{}

	disk    *disk.Disk
	inotify *fsnotify.Watcher

	mutex sync.Mutex
	// beneath maps the outside name of each path and parent to the paths that it affects.
	beneath  map[string][]string
	suspects map[string]bool
	// pending says that a timer is running, which will send to Changed.
	pending bool
}

// NewWatcher watches nothing until Suspects is called.
func NewWatcher(d *disk.Disk) (*Watcher, error) {
	inotify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		Changed:  make(chan struct{}, 1),
		disk:     d,
		inotify:  inotify,
		suspects: map[string]bool{},
	}
	go w.listen()
	return w, nil
}

// Close ends the watch.
func (w *Watcher) Close() error { return w.inotify.Close() }

func (w *Watcher) listen() {
	for {
		select {
		case event, open := <-w.inotify.Events:
			if !open {
				return
			}
			w.suspect(event.Name)
		case _, open := <-w.inotify.Errors:
			if !open {
				return
			}
			w.suspect(w.disk.Outside("/")) // events were lost
		}
	}
}

func (w *Watcher) suspect(outside string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	paths := w.beneath[path.Clean(outside)]
	for _, name := range paths {
		w.suspects[name] = true
	}
	if len(paths) == 0 || w.pending {
		return
	}
	w.pending = true
	time.AfterFunc(quiet, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.pending = false
		select {
		case w.Changed <- struct{}{}:
		default:
		}
	})
}

// Suspects watches these paths from now on. It returns the paths that may have changed
// since the last call. A path that was not watched then counts as changed.
func (w *Watcher) Suspects(paths []string) []string {
	beneath := map[string][]string{}
	dirs := map[string][]string{} // the paths beneath each directory
	for _, name := range paths {
		outside := w.disk.Outside(name)
		beneath[outside] = append(beneath[outside], name)
		for _, dir := range append(disk.Parents(name), "/") {
			dirs[dir] = append(dirs[dir], name)
		}
	}
	for dir, names := range dirs {
		outside := w.disk.Outside(dir)
		beneath[outside] = append(beneath[outside], names...)
	}
	w.mutex.Lock()
	suspects := w.suspects
	for _, name := range paths {
		if !slices.Contains(w.beneath[w.disk.Outside(name)], name) {
			suspects[name] = true
		}
	}
	w.beneath = beneath
	w.suspects = map[string]bool{}
	w.mutex.Unlock()
	w.watch(dirs, suspects)
	return slices.Sorted(maps.Keys(suspects))
}

// watch makes inotify watch just these directories. It adds to suspects the paths beneath each
// directory that was not watched before.
func (w *Watcher) watch(dirs map[string][]string, suspects map[string]bool) {
	unused := map[string]bool{}
	for _, outside := range w.inotify.WatchList() {
		unused[outside] = true
	}
	for dir, names := range dirs {
		outside := w.disk.Outside(dir)
		watched := unused[outside]
		delete(unused, outside)
		// A watch follows its directory when a parent is moved. So the watch is renewed
		// whenever a path beneath the directory is suspect.
		hasSuspect := slices.ContainsFunc(names, func(name string) bool { return suspects[name] })
		if watched && !hasSuspect {
			continue
		}
		// Stat follows no link, so nothing outside the root is watched.
		if entry, err := w.disk.Stat(dir); err != nil || entry.Kind != disk.Directory {
			continue
		}
		if err := w.inotify.Add(outside); err != nil {
			klog.ErrorS(err, "Cannot watch for drift", "directory", dir)
		}
		if !watched {
			for _, name := range names {
				suspects[name] = true
			}
		}
	}
	for outside := range unused {
		_ = w.inotify.Remove(outside) // the watch may have gone with its directory
	}
}
