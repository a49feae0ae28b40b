package v1

// Node annotations that the controller writes.
const (
	// DesiredConfigAnnotation names the rendered config that the node should run.
	DesiredConfigAnnotation = prefix + "desiredConfig"
	// DesiredAttemptAnnotation is a token that is new with each admission. It tells the
	// agent to try its desired config again, or to repair drift. Only the package
	// node/protocol makes and reads tokens.
	DesiredAttemptAnnotation = prefix + "desiredAttempt"
	// LastAppliedDrainAnnotation is a copy of desiredDrain once it is carried out.
	LastAppliedDrainAnnotation = prefix + "lastAppliedDrain"
	// CordonedAnnotation marks a cordon as Laminate's own, the only kind that it undoes.
	CordonedAnnotation = prefix + "cordoned"
	// DrainStartedAnnotation is the time at which an unfinished drain began.
	DrainStartedAnnotation = prefix + "drainStarted"
	// EvictingAnnotation is the time since which an unfinished drain has seen its node cordoned.
	EvictingAnnotation = prefix + "drainEvicting"
	// DrainBlockedAnnotation says what an unfinished drain waits for.
	DrainBlockedAnnotation = prefix + "drainBlocked"
	// DrainFinishedAnnotation is the time at which this attempt's drain ended.
	DrainFinishedAnnotation = prefix + "drainFinished"
)

// Node annotations that the agent writes.
const (
	// CurrentConfigAnnotation names the rendered config that the node runs.
	CurrentConfigAnnotation = prefix + "currentConfig"
	// StateAnnotation holds one of the State values.
	StateAnnotation = prefix + "state"
	// ReasonAnnotation explains a Degraded or Unreconcilable state.
	ReasonAnnotation = prefix + "reason"
	// LastAttemptAnnotation is the Attempt that state and reason are about, so
	// that an old result is never taken for the answer to a new request. Other
	// agents may leave it out.
	LastAttemptAnnotation = prefix + "lastAttempt"
	// DesiredDrainAnnotation is DrainPrefix or UncordonPrefix and a config name.
	DesiredDrainAnnotation = prefix + "desiredDrain"
	// PostConfigActionAnnotation is Rebooting while the node reboots.
	PostConfigActionAnnotation = prefix + "post-config-action"
	// DriftAnnotation lists, with commas, the managed paths that were changed by
	// hand. A long list is cut short.
	DriftAnnotation = prefix + "drift"
	// UnsupportedAnnotation lists, with commas, the features that the agent cannot
	// apply on its host.
	UnsupportedAnnotation = prefix + "unsupported"
	// CapabilitiesAnnotation says what the running agent can do: its version, a space,
	// and a list with commas. An agent that omits it can do what the first release could.
	CapabilitiesAnnotation = prefix + "capabilities"
	// AgentVersionAnnotation is the version of the running agent.
	AgentVersionAnnotation = prefix + "agentVersion"
)

// Values of StateAnnotation.
const (
	StateDone           = "Done"
	StateWorking        = "Working"
	StateDegraded       = "Degraded"
	StateUnreconcilable = "Unreconcilable"
)

// Values of DesiredDrainAnnotation and PostConfigActionAnnotation.
const (
	DrainPrefix    = "drain-"
	UncordonPrefix = "uncordon-"
	Rebooting      = "Rebooting"
)

// UnconfiguredTaint keeps pods off a new node until it has its first config.
const UnconfiguredTaint = prefix + "unconfigured"

// NodeAccessRole names the ClusterRole, and its binding, through which nodes get
// the rendered configs in use.
const NodeAccessRole = "laminate-rendered-configs"

// Attempt identifies what a node with these annotations is asked to do.
func Attempt(annotations map[string]string) string {
	return annotations[DesiredConfigAnnotation] + "/" + annotations[DesiredAttemptAnnotation]
}
