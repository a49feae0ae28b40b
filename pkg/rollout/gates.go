package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

const (
	defaultHistoryLimit = 10
	silenceLimit        = 30 * time.Minute
	// newNodeWait covers kubeadm, which labels a control-plane node well after it registers.
	newNodeWait = 2 * time.Minute
	// maxAdmitted keeps the list of admissions, and so the pool, small enough to store.
	maxAdmitted      = 500
	maxRepairBackoff = time.Hour
	// answerTime is how long an agent may take to say that it has begun.
	answerTime = 10 * time.Second
	// blockerRecheck catches a pod that moves with no change in its budget's status.
	blockerRecheck = 30 * time.Second
)

// A gate returns why a node may not be admitted, or nil.
type gate func(*decider, *NodeStatus) *Reason

// The first shut gate is what the admin sees, so deliberate stops come first.
var (
	updateGates = []gate{
		(*decider).held, (*decider).orphaned, (*decider).restoring, (*decider).stopped, (*decider).misconfigured, (*decider).halfRendered,
		(*decider).unsuited, (*decider).halted, (*decider).settling, (*decider).young, (*decider).backingOff,
		(*decider).outsideWindow, (*decider).blocked, (*decider).overBudget,
	}
	// A joining node that has no proven config to take waits for the target to settle.
	firstTargetGates = []gate{
		(*decider).held, (*decider).misconfigured, (*decider).halfRendered, (*decider).unsuited, (*decider).settling, (*decider).crowded,
	}
	joinGates = []gate{(*decider).held, (*decider).unsuited, (*decider).crowded}
)

func (d *decider) gatesOf(s *NodeStatus) []gate {
	switch {
	case !s.Unconfigured:
		return updateGates
	case s.wants == d.Status.Configuration.Name:
		return joinGates
	default:
		return firstTargetGates
	}
}

func (d *decider) gate(s *NodeStatus) *Reason {
	for _, gate := range d.gatesOf(s) {
		if why := gate(d, s); why != nil {
			return why
		}
	}
	return nil
}

// survey finds what each node needs, and from that what holds for the whole pool.
func (d *decider) survey() {
	d.hold, d.invalid = Hold(d.Pool), d.invalidInput()
	d.opening, d.settle = d.policy.Opening(d.Now), d.policy.SettleTime
	for i := range d.Nodes {
		s := &d.Nodes[i]
		if d.need(s); s.wants == "" || s.repair || s.Held || s.Unconfigured {
			continue
		}
		if s.change.Drains {
			d.settle = d.policy.DrainSettleTime
		}
		if d.unfit == nil {
			d.unfit = d.misfit(s)
		}
	}
	d.halt = Halt(d.Pool.Name, d.progress.HaltedBy)
}

// pinned reports whether the target is a pin. Nothing that is wrong with the
// pool's objects then holds the rollout, or a rollback would fail when it is needed.
func (d *decider) pinned() bool { return d.Pool.Pin() != "" && d.Pool.Pin() == d.Target }

func (d *decider) invalidInput() *Reason {
	switch pin := d.Pool.Pin(); {
	case d.policy.Findings.Failed():
		return invalidRollout(d.policy)
	case pin != "" && pin != d.Target && !d.Render.Pending:
		return because(ReasonInvalidRollout, "the pool is pinned to %s, which does not exist or is damaged", pin).
			fix("pin one from `laminate history %s`, or remove the pin", d.Pool.Name)
	case len(d.Render.InvalidConfigs) > 0 && pin == "":
		return because(ReasonInvalidConfig, "the rollout is held by invalid %s", firstFew(d.Render.InvalidConfigs, ", ", finding.Object.String)).
			fix("correct what its Failure condition names, or delete it")
	default:
		return nil
	}
}

func invalidRollout(p *policy.Policy) *Reason {
	return because(ReasonInvalidRollout, "%s", p.Findings.Errors()).fix("correct the pool")
}

func (d *decider) noTarget() *Reason {
	return because(ReasonNoTarget, "the pool has no rendered config yet").fix("if this lasts, see its RenderDegraded condition")
}

func (d *decider) held(s *NodeStatus) *Reason { return cmp.Or(d.hold, NodeHold(s.Node)) }

// orphaned keeps the deletion of a pool, or a typo in its selector, from
// reconfiguring its nodes as members of the next pool that matches them.
func (d *decider) orphaned(s *NodeStatus) *Reason {
	former := poolOfConfig(s.Desired)
	if former == "" || former == d.Pool.Name || slices.Contains(d.progress.TakingOver, former) ||
		strings.TrimPrefix(s.Desired, "rendered-"+former) == strings.TrimPrefix(d.Target, "rendered-"+d.Pool.Name) {
		return nil
	}
	return because(ReasonPoolDeleted, "its config is from pool %s, which was deleted or has an invalid nodeSelector", quoted(former)).
		fix("restore that pool, or run `laminate retry %s` to give it this pool's config", d.Pool.Name)
}

func (d *decider) stopped(*NodeStatus) *Reason {
	if d.Budget > 0 {
		return nil
	}
	return because(ReasonPaused, "maxUnavailable is negative, which stops updates").fix("set it to 1 or more")
}

func (d *decider) misconfigured(*NodeStatus) *Reason { return d.invalid }

// halfRendered holds a target that no node has yet while rendering fails: it may
// be the first few files of a commit whose next file is the bad one.
func (d *decider) halfRendered(s *NodeStatus) *Reason {
	if !d.Render.Findings.Failed() || d.pinned() || d.progress.Started || s.admission != nil || d.Target == d.Status.Configuration.Name {
		return nil
	}
	return because(ReasonRenderFailed, "the pool's objects do not render, so its last good target may hold only part of a change").
		fix("correct what RenderDegraded names")
}

func (d *decider) unsuited(s *NodeStatus) *Reason {
	if s.admission != nil || s.Unconfigured || s.repair {
		return d.misfit(s)
	}
	return d.unfit
}

// misfit says why a node cannot take the config that it needs.
func (d *decider) misfit(s *NodeStatus) *Reason {
	if s.change.Missing {
		return because(ReasonNoTarget, "%s no longer exists", s.wants).fix("restore it, or make the pool's objects render")
	}
	if runtime := d.Pool.Runtime(); s.Runtime != "" && s.Runtime != runtime && slices.Contains(s.change.Runtimes, runtime) {
		return d.mismatch(s.Node)
	}
	for feature := range strings.SplitSeq(s.Unsupported, ",") {
		if feature = strings.TrimSpace(feature); slices.Contains(s.change.Features, feature) {
			return because(ReasonUnsupported, "the agent on node %s cannot apply %s", s.Name, feature).
				fix("take it out of the pool's objects, or hold that node")
		}
	}
	return nil
}

func (d *decider) mismatch(node *Node) *Reason {
	return because(ReasonRuntimeMismatch, "node %s runs %s, but the pool is set to %s", node.Name, quoted(string(node.Runtime)), d.Pool.Runtime()).
		fix("set spec.containerRuntime, or move the node to another pool")
}

func (d *decider) halted(s *NodeStatus) *Reason {
	if d.retrying[s.Name] {
		return nil
	}
	return d.halt
}

var settling = &Reason{Code: ReasonSettling, Message: "the target changed a moment ago, and more changes may follow"}

func (d *decider) settling(s *NodeStatus) *Reason {
	wait := d.settle
	if s.admission != nil && !s.change.Drains {
		wait = d.policy.SettleTime // a revert need not wait for what other nodes would need
	}
	if d.Render.Pending && !d.pinned() || !d.passed(d.progress.TargetSince.Time().Add(wait)) {
		return settling
	}
	// Sent back to what it still runs, such a node would look finished at once, though
	// its agent may be just about to say that it has begun the other config.
	if s.admission != nil && s.LastAttempt == "" && s.State == mcv1.StateDone && s.Current == s.wants &&
		!d.passed(s.admission.Since.Time().Add(answerTime)) {
		return settling
	}
	return nil
}

var young = &Reason{
	Code: ReasonNewNode, Message: "it is under two minutes old, and its labels may still change",
	Remedy: "register nodes with the taint " + mcv1.UnconfiguredTaint + " to skip this wait",
}

func (d *decider) young(s *NodeStatus) *Reason {
	if s.Current != "" || s.Desired != "" || d.passed(s.Created.Add(newNodeWait)) {
		return nil
	}
	return young
}

// backingOff keeps a file that something rewrites at once from rebooting its node without end.
func (d *decider) backingOff(s *NodeStatus) *Reason {
	if !s.repair {
		return nil
	}
	repairs, began := d.lastRepair(s)
	if repairs == 0 || d.passed(began.Add(min(5*time.Second<<(2*min(repairs-1, 5)), maxRepairBackoff))) {
		return nil
	}
	return because(ReasonRepairBackoff, "it drifted again after a repair").fix("find what rewrites the files")
}

func (d *decider) outsideWindow(s *NodeStatus) *Reason {
	if !s.change.Drains || d.passed(d.opening) {
		return nil
	}
	return closedUntil(d.opening)
}

func closedUntil(opening time.Time) *Reason {
	return because(ReasonOutsideWindow, "it needs a drain, and the next window opens at %s", opening.UTC().Format(time.RFC3339)).
		fix("wait, or change spec.rollout.windows")
}

func (d *decider) blocked(s *NodeStatus) *Reason {
	if !s.change.Drains || d.alone || s.admission != nil {
		return nil
	}
	blocker := d.Blocker(s.Name)
	if blocker == nil {
		return nil
	}
	d.passed(d.Now.Add(blockerRecheck))
	return blocker.Reason()
}

// overBudget lets a node that is already out go for nothing, but keeps the number
// that Laminate updates at once within the budget too. Otherwise a short network
// fault, or an admin who cordons a whole pool, would have all of it reboot together.
func (d *decider) overBudget(s *NodeStatus) *Reason {
	limit := min(d.Budget, maxAdmitted)
	// A node left in mid-update, as by a move between pools, comes back only by a new admission.
	// It cannot wait for a node that is yet to be told, since that one waits for it.
	stranded := s.Desired != "" && !s.done(nil) && d.airborne < limit
	if d.flies(s) || stranded || d.flying < limit && (s.Out || d.out < d.Budget) {
		return nil
	}
	if d.spent == nil {
		d.spent = because(ReasonMaxUnavailable, "maxUnavailable allows no more than %d out at once", limit)
		if d.out > d.flying {
			d.spent.fix("bring back the nodes that are cordoned or not ready, or raise it")
		}
	}
	return d.spent
}

func (d *decider) crowded(s *NodeStatus) *Reason {
	if s.admission != nil || d.joining < maxAdmitted {
		return nil
	}
	return because(ReasonMaxUnavailable, "%d other new nodes are getting their first config", maxAdmitted)
}
