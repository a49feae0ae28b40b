// Package protocol reads and writes the values of the Node annotations through which
// the controller and an agent talk. The annotations' names are in the API package.
// It is pure: it has no client, disk or clock.
package protocol

import (
	"fmt"
	"strings"
	"time"
)

// repairPrefix starts the one sort of attempt token that has a meaning for an agent.
const repairPrefix = "repair-"

// Token returns a new value for desiredAttempt. The resource version of the pool
// makes it unique, since only one write of the pool can rest on that version.
func Token(now time.Time, poolVersion string) string {
	return fmt.Sprintf("%d.%s", now.Unix(), poolVersion)
}

// Repair is a request to put back a node's drifted paths. It stays on the Node in
// desiredAttempt, and so is also the controller's record of that node's last repair.
type Repair struct {
	// InARow counts this repair and those just before it.
	InARow int
	Began  time.Time
}

// Token returns the value of desiredAttempt that asks for the repair.
func (r Repair) Token(poolVersion string) string {
	return fmt.Sprintf("%s%d.%s", repairPrefix, r.InARow, Token(r.Began, poolVersion))
}

// ReadRepair reports whether a token asks for a repair. The Repair is zero if the
// token has no count and time, as one written by hand may not.
func ReadRepair(token string) (repair Repair, isRepair bool) {
	rest, isRepair := strings.CutPrefix(token, repairPrefix)
	if !isRepair {
		return Repair{}, false
	}
	var began int64
	if _, err := fmt.Sscanf(rest, "%d.%d", &repair.InARow, &began); err != nil || repair.InARow < 1 {
		return Repair{}, true
	}
	repair.Began = time.Unix(began, 0)
	return repair, true
}
