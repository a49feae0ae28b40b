package v1

import "time"

// Progress is the controller's record of a pool's rollout. It is in the pool's
// status because a node can edit its own annotations, and because a write that
// rests on a stale copy of it is refused.
type Progress struct {
	// targetSince is when the target last changed.
	TargetSince Timestamp `json:"targetSince,omitempty"`

	// started says that the target has been given to a node.
	Started bool `json:"started,omitempty"`

	// admitted lists the nodes that may update now. A node is added
	// before it is told, and removed once it is back in service.
	// +listType=atomic
	Admitted []Admission `json:"admitted,omitempty"`

	// previousConfig is the config that every node had reached before status.configuration.
	PreviousConfig string `json:"previousConfig,omitempty"`

	// haltedBy is the node whose failure halts the pool on this target.
	HaltedBy string `json:"haltedBy,omitempty"`

	// observedRetry is the last value of the retry annotation that was acted on.
	ObservedRetry string `json:"observedRetry,omitempty"`

	// retrying lists the failed nodes that are to try again.
	// +listType=atomic
	Retrying []string `json:"retrying,omitempty"`

	// blockedSince is when disruption budgets brought the rollout to a stop.
	BlockedSince Timestamp `json:"blockedSince,omitempty"`

	// takingOver lists the other pools whose former nodes this pool may reconfigure.
	// +listType=atomic
	TakingOver []string `json:"takingOver,omitempty"`

	// inherited lists the configs that nodes had from a deleted pool of the same name.
	// They keep them until the pool renders the same again, or until a retry.
	// +listType=atomic
	Inherited []string `json:"inherited,omitempty"`
}

// AdmissionKind is the reason for an admission. The schema has no list of values, so
// that a status which a later release wrote can still be stored after a downgrade.
type AdmissionKind string

// The kinds of admission.
const (
	// AdmissionUpdate moves a node to its pool's target.
	AdmissionUpdate AdmissionKind = "Update"
	// AdmissionJoin gives a new node its first config, outside budget and windows.
	AdmissionJoin AdmissionKind = "Join"
	// AdmissionRepair puts back what was changed by hand on a node that runs the target.
	AdmissionRepair AdmissionKind = "Repair"
)

// Admission lets one node move to one config.
type Admission struct {
	// node is the node's name.
	Node string `json:"node"`

	// kind is why the node is admitted: Update, Join or Repair. The first release
	// leaves it out, and says the same with joining and attempt.
	Kind AdmissionKind `json:"kind,omitempty"`

	// config is the rendered config that the node is given.
	Config string `json:"config"`

	// attempt is the token that the node is given with the config.
	Attempt string `json:"attempt"`

	// since is when the node was admitted.
	Since Timestamp `json:"since"`

	// joining marks a new node's first config, which is outside budget and windows.
	// It is set with the kind Join, for the releases that do not read kind.
	Joining bool `json:"joining,omitempty"`

	// down marks a node that has not been ready since it was admitted, and so is not
	// expected to answer yet.
	Down bool `json:"down,omitempty"`

	// priorFailure is a digest of the failure that the node reported when it was
	// admitted. With an agent that omits lastAttempt, the digest tells the old failure
	// from a new one.
	PriorFailure string `json:"priorFailure,omitempty"`
}

// Timestamp is a time in RFC 3339, kept as text so that any value decodes.
type Timestamp string

// NewTimestamp returns t as a Timestamp.
func NewTimestamp(t time.Time) Timestamp { return Timestamp(t.UTC().Format(time.RFC3339Nano)) }

// Time returns the time, which is zero if the text is empty or invalid.
func (t Timestamp) Time() time.Time {
	if t == "" {
		return time.Time{}
	}
	parsed, _ := time.Parse(time.RFC3339, string(t))
	return parsed
}
