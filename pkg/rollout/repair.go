package rollout

import (
	"time"

	"github.com/laminate-project/laminate/pkg/node/protocol"
)

const (
	firstRepairBackoff = 5 * time.Second
	maxRepairBackoff   = time.Hour
	// repairMemory is how long after a repair the next one counts as in a row with it.
	repairMemory = 2 * maxRepairBackoff
)

// recentRepair returns the node's last admission if that was a recent repair, or else zero.
func recentRepair(node *Node, now time.Time) protocol.Repair {
	repair, _ := protocol.ReadRepair(node.Attempt)
	if repair.InARow == 0 || now.Sub(repair.Began) > repairMemory {
		return protocol.Repair{}
	}
	return repair
}

// nextRepairTime is when a node may be repaired again, or zero if at any time. Each repair
// in a row makes the wait four times as long.
func nextRepairTime(node *Node, now time.Time) time.Time {
	last := recentRepair(node, now)
	if last.InARow == 0 {
		return time.Time{}
	}
	backoff := firstRepairBackoff
	for n := 1; n < last.InARow && backoff < maxRepairBackoff; n++ {
		backoff *= 4
	}
	return last.Began.Add(min(backoff, maxRepairBackoff))
}
