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
	// An uncordon takes nothing out of service, so any node may ask for one.
	if node.asksFor(mcv1.UncordonPrefix) {
		return Confirm, time.Time{}
	}
	pool := f.PoolOf(node.Name)
	admission := admissionIn(pool, node.Name)
	rules := &policy.Policy{} // no rule bears on a node with no admission
	if admission != nil {
		rules = policy.Read(pool)
	}

	state, _ := stateOf(node, admission, rules.DrainTimeout, now)
	switch state {
	case stateIdle, stateReturning:
		return Release, time.Time{}
	case stateNew, stateStranded, stateAdmitted, stateFailed:
		if node.asksFor(mcv1.DrainPrefix) {
			return Leave, time.Time{} // the request has no admission behind it
		}
	case stateDown, stateApplying, stateRebooting, stateSilent:
	case stateDrainTimedOut:
		return Abandon, time.Time{} // the host is untouched, so it may as well take pods again
	case stateDraining:
		if wait := drainWait(pool, rules, node, admission, now); wait.reason != nil {
			return Suspend, wait.until
		}
		if len(f.nodes) == 1 {
			return Confirm, time.Time{} // its pods, the controller among them, have nowhere to go
		}
		return Drain, time.Time{}
	}
	return Suspend, time.Time{} // no drain is asked for
}

// drainWait says why the drain of an admitted node may not go on. Windows are checked
// here too, because other agents drain for changes that Laminate's would not.
func drainWait(
	pool *mcv1.MachineConfigPool, rules *policy.Policy, node *Node, admission *mcv1.Admission, now time.Time,
) wait {
	if hold := cmp.Or(Hold(pool), NodeHold(node)); hold != nil {
		return wait{reason: hold}
	}
	// A window governs neither a drain that has begun nor a new node.
	if node.OwnCordon || kindOf(admission) == mcv1.AdmissionJoin {
		return wait{}
	}
	if rules.Findings.Failed() {
		return wait{reason: invalidRollout(rules)}
	}
	opening := rules.Opening(now)
	if !opening.After(now) {
		return wait{}
	}
	admitted := admission.Since.Time()
	wasOpen := !rules.Opening(admitted).After(admitted)
	if wasOpen && now.Sub(admitted) < windowGrace {
		return wait{}
	}
	return closedUntil(opening)
}
