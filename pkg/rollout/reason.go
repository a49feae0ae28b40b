package rollout

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/laminate-project/laminate/pkg/base/lists"
)

// Reasons in a pool's conditions, a config CR's Applied condition and a node's status.
// docs/conditions.md explains each.
const (
	ReasonUpdated     = "Updated"
	ReasonUpdating    = "Updating"
	ReasonAsExpected  = "AsExpected"
	ReasonUnavailable = "NodesUnavailable"
	ReasonDrift       = "Drift"
	ReasonWarnings    = "Warnings"
	ReasonApplied     = "Applied"
	ReasonPinned      = "Pinned"

	ReasonPaused          = "Paused"
	ReasonHeld            = "Held"
	ReasonNodeHeld        = "NodeHeld"
	ReasonPoolDeleted     = "PoolDeleted"
	ReasonNoTarget        = "NoTarget"
	ReasonInvalidRollout  = "InvalidRollout"
	ReasonInvalidConfig   = "InvalidConfig"
	ReasonRenderFailed    = "RenderFailed"
	ReasonRuntimeMismatch = "RuntimeMismatch"
	ReasonUnsupported     = "Unsupported"
	ReasonAgentOutdated   = "AgentOutdated"
	ReasonHalted          = "Halted"
	ReasonSettling        = "Settling"
	ReasonNewNode         = "NewNode"
	ReasonRepairBackoff   = "RepairBackoff"
	ReasonOutsideWindow   = "OutsideWindow"
	ReasonDrainBlocked    = "DrainBlocked"
	ReasonMaxUnavailable  = "MaxUnavailable"
	ReasonContested       = "NodeInTwoPools"

	ReasonNodeFailed     = "NodeFailed"
	ReasonUnreconcilable = "Unreconcilable"
	ReasonNodeSilent     = "NodeSilent"
	ReasonDrainTimeout   = "DrainTimeout"
)

// Reason is the one reason for which a node is not updated, or a pool not healthy.
type Reason struct {
	Code    string `json:"reason"`
	Message string `json:"message"`
	// Remedy is empty when there is nothing to do but wait.
	Remedy string `json:"remedy,omitempty"`
}

func (r *Reason) String() string {
	if r.Remedy == "" {
		return r.Message
	}
	return r.Message + "; " + r.Remedy
}

// Known returns those of some reasons that are not nil.
func Known(reasons ...*Reason) (known []Reason) {
	for _, reason := range reasons {
		if reason != nil {
			known = append(known, *reason)
		}
	}
	return known
}

// NeedsPerson reports whether a node that waits for this reason would do so for ever.
func NeedsPerson(reason *Reason) bool {
	return reason.Code == ReasonPoolDeleted || reason.Code == ReasonUnsupported || reason.Code == ReasonRuntimeMismatch
}

func because(code, format string, args ...any) *Reason {
	return &Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// withRemedy completes a reason that is being built.
func (r *Reason) withRemedy(format string, args ...any) *Reason {
	r.Remedy = fmt.Sprintf(format, args...)
	return r
}

// quoted makes text that a node or an admin wrote fit for one line of a status.
func quoted(text string) string {
	return fmt.Sprintf("%.1000s", strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text))
}

// firstFew shortens a list for a condition's message.
func firstFew[T any](items []T, separator string, text func(T) string) string {
	return lists.FirstFew(items, 5, separator, text)
}
