// Package store keeps the agent's state on the host: one state file, the rendered
// configs that it names, and file contents by their sum.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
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
	switch name := s.Disk.Outside(s.path(stateFile)); {
	case state.Format > Format:
		return State{}, fmt.Errorf("%s has format %d, and this agent knows up to %d; run a newer agent", name, state.Format, Format)
	case err != nil || state.Format < 1 || state.Update != nil && state.Update.Next >= len(state.Update.Steps):
		return State{}, fmt.Errorf("%s is damaged; restore it from a backup", name)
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

// Rendered is a rendered config whose hash has been checked.
type Rendered struct {
	Name   string
	Config *rendered.Config
	// JSON is the MachineConfig, as it was received.
	JSON []byte
}

// Parse opens a rendered MachineConfig.
func Parse(data []byte) (*Rendered, error) {
	var object mcv1.MachineConfig
	if json.Unmarshal(data, &object) != nil {
		return nil, errors.New("not a MachineConfig in JSON")
	}
	config, err := rendered.Open(&object)
	if err != nil {
		return nil, err
	}
	return &Rendered{Name: object.Name, Config: config, JSON: data}, nil
}

// PutConfig keeps a rendered config, for use without the API server.
func (s Store) PutConfig(rendered *Rendered) error {
	return s.putOnce(s.path(configDir, rendered.Name), rendered.JSON)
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
	rendered, err := Parse(file.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path(configDir, name), err)
	}
	return rendered, nil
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
		used[managed.Original.Sum], used[managed.Written.Sum], used[managed.Appended] = true, true, true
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
