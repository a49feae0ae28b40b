package rollout

import (
	"cmp"
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/policy"
)

// windowGrace lets a node that was admitted just before its window closed still be drained.
const windowGrace = time.Minute

// DrainAction is what to do about a node's side of the drain handshake.
type DrainAction int

// The drain actions.
const (
	// Leave changes nothing.
	Leave DrainAction = iota
	// Drain cordons the node, if no disruption budget is in the way, and evicts its pods.
	Drain
	// Confirm undoes Laminate's cordon, if there is one, and answers the request.
	Confirm
	// Release undoes Laminate's cordon on a node that finished without asking for that.
	Release
	// Abandon undoes Laminate's cordon after a timeout, and keeps the record of it.
	Abandon
	// Suspend stops evicting, and stops the drain's clock.
	Suspend
)

// InHandshake reports whether a node has a request open, or anything left of a drain.
func (n *Node) InHandshake() bool {
	return n.DesiredDrain != n.AppliedDrain || n.OwnCordon || n.DrainStarted != "" || n.DrainBlocked != ""
}

// NextDrainAction decides about one node, and says when to look again if time
// alone could change the answer. A node is drained only on its pool's admission.
func (f *Fleet) NextDrainAction(node *Node, now time.Time) (DrainAction, time.Time) {
	pool := f.PoolOf(node.Name)
	admission := admissionIn(pool, node.Name)
	switch {
	case node.asks(mcv1.UncordonPrefix):
		return Confirm, time.Time{}
	case node.done(nil) && (admission == nil || node.Has(admission)):
		return Release, time.Time{}
	case !node.asks(mcv1.DrainPrefix):
		return Suspend, time.Time{}
	case admission == nil || !node.Has(admission) || node.reportsFailure() && node.answered(admission):
		return Leave, time.Time{}
	}
	rules := policy.Read(pool)
	deadline := node.DrainStarted.Time().Add(rules.DrainTimeout)
	if node.DrainStarted != "" && !deadline.After(now) {
		return Abandon, time.Time{} // the host is untouched, so it may as well take pods again
	}
	if why, opens := drainHold(pool, rules, node, admission, now); why != nil {
		return Suspend, opens
	}
	if len(f.nodes) == 1 {
		return Confirm, time.Time{} // its pods, the controller among them, have nowhere to go
	}
	return Drain, time.Time{}
}

// drainHold says why the drain of an admitted node may not go on, and when a window opens.
// Windows are checked here too because other agents drain for changes that ours would not.
func drainHold(pool *mcv1.MachineConfigPool, rules *policy.Policy, node *Node, admission *mcv1.Admission, now time.Time) (*Reason, time.Time) {
	if why := cmp.Or(Hold(pool), NodeHold(node)); why != nil {
		return why, time.Time{}
	}
	if node.OwnCordon || admission.Joining {
		return nil, time.Time{}
	}
	if rules.Findings.Failed() {
		return invalidRollout(rules), time.Time{}
	}
	opening, since := rules.Opening(now), admission.Since.Time()
	if !opening.After(now) || now.Sub(since) < windowGrace && !rules.Opening(since).After(since) {
		return nil, time.Time{}
	}
	return closedUntil(opening), opening
}
