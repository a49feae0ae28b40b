// Package store keeps the agent's state on the host: one state file, the rendered
// configs that it names, and file contents by their sum. It writes only in the agent's directory.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const (
	stateFile      = "state.json"
	reserveFile    = "reserve"
	blobDir        = "contents"
	configDir      = "configs"
	overwrittenDir = "overwritten"
)

// Store is the agent's directory.
type Store struct{ Disk *disk.Disk }

func (s Store) path(parts ...string) string { return path.Join(s.Disk.StateDir, path.Join(parts...)) }

// Load returns the saved state, which is empty on a new host. State that it cannot
// read is an error: starting afresh would take Laminate's files for the host's.
func (s Store) Load() (State, error) {
	file, err := s.Disk.Read(s.path(stateFile))
	if err != nil || file.Kind == disk.Absent {
		return State{}, err
	}
	var state State
	err = json.Unmarshal(file.Data, &state)
	name := s.Disk.Outside(s.path(stateFile))
	if state.Format > Format {
		return State{}, fmt.Errorf("%s has format %d, and this agent knows up to %d; run a newer agent",
			name, state.Format, Format)
	}
	update := state.Update
	hasNoNextStep := update != nil && (update.Next < 0 || update.Next >= len(update.Steps))
	if err != nil || state.Format < 1 || hasNoNextStep {
		return State{}, fmt.Errorf("%s is damaged; restore it from a backup", name)
	}
	if update != nil {
		for _, step := range update.Steps {
			if _, err := step.Traits(); err != nil {
				return State{}, fmt.Errorf("%s has an update with an %w; run a newer agent", name, err)
			}
		}
	}
	return state, nil
}

// Save replaces the saved state.
func (s Store) Save(state State) error {
	state.Format = Format
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return s.Disk.Put(s.path(stateFile), data)
}

// PutBlobs keeps contents under their sums.
func (s Store) PutBlobs(blobs map[string][]byte) error {
	var changes []disk.Change
	for _, sum := range slices.Sorted(maps.Keys(blobs)) {
		name := s.path(blobDir, sum)
		if entry, err := s.Disk.Stat(name); err != nil {
			return err
		} else if entry.Kind != disk.File {
			changes = append(changes, disk.Change{Path: name, Entry: disk.Private(blobs[sum])})
		}
	}
	return s.Disk.WriteAll(changes)
}

func (s Store) putOnce(name string, data []byte) error {
	if entry, err := s.Disk.Stat(name); err != nil || entry.Kind == disk.File {
		return err
	}
	return s.Disk.Put(name, data)
}

// Blob returns the contents with a sum, and none for the empty string.
func (s Store) Blob(sum string) ([]byte, error) {
	if sum == "" {
		return nil, nil
	}
	file, err := s.Disk.Read(s.path(blobDir, sum))
	if err == nil && file.Sum != sum {
		err = fmt.Errorf("the saved copy %s is missing or damaged", s.path(blobDir, sum))
	}
	return file.Data, err
}

// PutConfig keeps a rendered config, for use without the API server.
func (s Store) PutConfig(config *Rendered) error {
	return s.putOnce(s.path(configDir, config.Name), config.JSON)
}

// Config returns a kept config. The empty name is that of the empty config.
func (s Store) Config(name string) (*Rendered, error) {
	if name == "" {
		return &Rendered{Config: &rendered.Config{}}, nil
	}
	file, err := s.Disk.Read(s.path(configDir, name))
	if err != nil {
		return nil, err
	}
	config, err := Parse(file.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path(configDir, name), err)
	}
	return config, nil
}

// KeepEdit saves, for good, a hand-edited file that is about to be overwritten.
func (s Store) KeepEdit(name string, file disk.Entry) (kept string, err error) {
	kept = s.path(overwrittenDir, file.Sum[:12], name)
	return kept, s.putOnce(kept, file.Data)
}

// HasEdits reports whether KeepEdit has ever saved a file.
func (s Store) HasEdits() (bool, error) {
	names, err := s.Disk.List(s.path(overwrittenDir))
	return len(names) > 0, err
}

// Reserve sets disk space aside, so that a rollback works on a disk that is full.
func (s Store) Reserve(size int) error { return s.Disk.Reserve(s.path(reserveFile), size) }

// Release gives the reserved space back.
func (s Store) Release() error { return s.Disk.Discard(s.path(reserveFile)) }

// Collect deletes what a state with no update in progress does not refer to.
func (s Store) Collect(state State) error {
	used := map[string]bool{state.Current: true}
	for _, managed := range state.Paths {
		for _, sum := range []string{managed.Original.Sum, managed.Written.Sum, managed.Appended} {
			used[sum] = true
		}
	}
	errs := []error{s.Release(), s.Disk.Sweep(s.path(stateFile))}
	for _, dir := range []string{blobDir, configDir} {
		names, err := s.Disk.List(s.path(dir))
		errs = append(errs, err)
		for _, name := range names {
			if !used[name] {
				errs = append(errs, s.Disk.Discard(s.path(dir, name)))
			}
		}
	}
	return errors.Join(errs...)
}
