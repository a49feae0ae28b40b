package rollout

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/laminate-project/laminate/pkg/base/lists"
)

// Reasons in a pool's conditions, a config CR's Applied condition and a Why.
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

func (w *Reason) String() string {
	if w.Remedy == "" {
		return w.Message
	}
	return w.Message + "; " + w.Remedy
}

// Known returns those of some reasons that are not nil.
func Known(reasons ...*Reason) (known []Reason) {
	for _, why := range reasons {
		if why != nil {
			known = append(known, *why)
		}
	}
	return known
}

func because(reason, format string, args ...any) *Reason {
	return &Reason{Code: reason, Message: fmt.Sprintf(format, args...)}
}

func (w *Reason) fix(format string, args ...any) *Reason {
	w.Remedy = fmt.Sprintf(format, args...)
	return w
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
