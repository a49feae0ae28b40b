package store

import (
	"cmp"
	"encoding/json"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Format is the version of the state on disk. Every later release must open it,
// so fields may be added but never renamed or given a new meaning.
const Format = 1

// State is all that the agent remembers.
type State struct {
	Format int `json:"format"`
	// Current names the last good config. It is empty before the first.
	Current string `json:"current,omitempty"`
	// Paths is keyed by canonical path.
	Paths map[string]Managed `json:"paths,omitempty"`
	// HostKernelArguments are those that the boot loader had without Laminate's.
	HostKernelArguments []string `json:"hostKernelArguments,omitempty"`
	// Update is in progress. Until it is committed, Current and Paths are as before it.
	Update *Update `json:"update,omitempty"`
	Result Result  `json:"result,omitzero"`
}

// Managed is a path that Laminate has taken over.
type Managed struct {
	// Original is what the host would have without Laminate.
	Original disk.Entry `json:"original,omitzero"`
	Written  disk.Entry `json:"written,omitzero"`
	// Source is the path as configs and plans know it, if that is another.
	Source string `json:"source,omitempty"`
	// Shared marks a file that stays the host's, with Laminate's additions in it.
	Shared bool `json:"shared,omitempty"`
	// Appended is the sum of the text that was appended to a shared file.
	Appended string `json:"appended,omitempty"`
	// Wires is the Service name of the component that this file points at Laminate's settings.
	Wires string `json:"wires,omitempty"`
	// FromProfile marks a file of containerd's wiring that the host's profile gave whole.
	FromProfile bool `json:"fromProfile,omitempty"`
	// Parent marks a directory that was made only to hold something else.
	Parent bool `json:"parent,omitempty"`
}

// Result is how the last attempt ended.
type Result struct {
	Attempt string `json:"attempt,omitempty"`
	// State is Done, Degraded or Unreconcilable.
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Unhealthy lists the services that a rollback did not bring back.
	Unhealthy []string `json:"unhealthy,omitempty"`
}

// Update is a saved plan and how far it has come.
type Update struct {
	Attempt string  `json:"attempt,omitempty"`
	Target  string  `json:"target"`
	Writes  []Write `json:"writes,omitempty"`
	// Steps are each safe to repeat. Next is the first that is not known to be done.
	Steps []Step `json:"steps"`
	Next  int    `json:"next,omitempty"`
	// Verify lists the services that must be healthy afterwards, Running those that
	// ran before, and Optional those that may not exist.
	Verify   []string `json:"verify,omitempty"`
	Running  []string `json:"running,omitempty"`
	Optional []string `json:"optional,omitempty"`
	// Boot is the boot in which the update began, RebootFrom the one that it left.
	Boot       string `json:"boot,omitempty"`
	RebootFrom string `json:"rebootFrom,omitempty"`
	// Failure says why the update is being rolled back. See Direction.
	Failure string `json:"failure,omitempty"`
}

// Direction is the way in which an update is going.
type Direction int

// The directions.
const (
	// Forward leads to the update's target.
	Forward Direction = iota
	// Backward is the rollback, and leads to the current config.
	Backward
)

// Direction is stored as the presence of a Failure.
func (u Update) Direction() Direction {
	if u.Failure == "" {
		return Forward
	}
	return Backward
}

// TurnedBack returns the update as its own rollback, about to run the first of some steps.
func (u Update) TurnedBack(cause error, steps []Step) Update {
	u.Failure = cmp.Or(cause.Error(), "an unknown error")
	u.Steps = steps
	u.Next = 0
	u.RebootFrom = ""
	return u
}

// Step is an action of an update, with the host's own unit in place of a component.
type Step struct {
	actions.Action
	// Saved is what the step's undo needs to know of the host. It is stored before the step acts.
	Saved json.RawMessage `json:"saved,omitempty"`
}

// Write is the change of one path, and what undoes it.
type Write struct {
	Path   string     `json:"path"`
	Before disk.Entry `json:"before,omitzero"`
	After  disk.Entry `json:"after,omitzero"`
	// Record replaces the path's entry in State.Paths; nil gives the path back.
	Record *Managed `json:"record,omitempty"`
}
