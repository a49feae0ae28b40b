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
	// newNodeWait covers kubeadm, which labels a control-plane node well after it registers.
	newNodeWait = 2 * time.Minute
	// answerTime is how long an agent may take to say that it has begun.
	answerTime = 10 * time.Second
	// blockerRecheck catches a pod that moves with no change in its budget's status.
	blockerRecheck = 30 * time.Second
)

// wait is why a node may not go on. The zero value lets it.
type wait struct {
	reason *Reason
	// until is when to look again if time alone could end the wait, or zero.
	until time.Time
}

// A gate says why a node may not be admitted for its need. It changes nothing.
type gate func(*gates, *member) wait

// The first shut gate is what the admin sees, so deliberate stops come first. After these
// lists come the disruption budgets (firstShut), and last the pool's budget (admitter).
var (
	// updateGates are for a node that serves.
	updateGates = []gate{
		(*gates).held,
		(*gates).fromDeletedPool,
		(*gates).fromRestoredPool,
		(*gates).updatesStopped,
		(*gates).invalidInput,
		(*gates).partialTarget,
		(*gates).incompatibleHost,
		(*gates).outdatedAgent,
		(*gates).halted,
		(*gates).settling,
		(*gates).tooNew,
		(*gates).repairBackoff,
		(*gates).outsideWindow,
	}
	// joinGates are for a new node that takes the completed config.
	joinGates = []gate{
		(*gates).held,
		(*gates).incompatibleHost,
		(*gates).outdatedAgent,
	}
	// unprovenJoinGates are for a new node that takes a target which is not complete.
	unprovenJoinGates = []gate{
		(*gates).held,
		(*gates).invalidInput,
		(*gates).partialTarget,
		(*gates).incompatibleHost,
		(*gates).outdatedAgent,
		(*gates).settling,
	}
)

// gates has what the gates read.
type gates struct {
	in       *Input
	policy   *policy.Policy
	progress *mcv1.Progress

	// These reasons are about the whole pool. Each is nil if it does not apply.
	hold, invalid, incompatible, outdated, halt *Reason
	// settleTime is the longer one if any node of the pool needs a drain.
	settleTime time.Duration
	// opening is the first time at which a drain may start.
	opening time.Time
}

func newGates(in *Input, rules *policy.Policy, members []*member, progress *mcv1.Progress) *gates {
	g := &gates{
		in:         in,
		policy:     rules,
		progress:   progress,
		hold:       Hold(in.Pool),
		invalid:    findInvalidInput(in, rules),
		outdated:   outdatedAgents(filter(members, (*member).stopsPoolForItsAgent)),
		halt:       Halt(in.Pool.Name, progress.HaltedBy),
		settleTime: rules.SettleTime,
		opening:    rules.Opening(in.Now),
	}
	for _, m := range members {
		if !m.needs(mcv1.AdmissionUpdate) || m.node.Held {
			continue
		}
		if m.need.transition.Drains {
			g.settleTime = rules.DrainSettleTime
		}
		if g.incompatible == nil {
			g.incompatible = incompatibility(in.Pool, m)
		}
	}
	return g
}

func (g *gates) listFor(need *need) []gate {
	switch {
	case need.kind != mcv1.AdmissionJoin:
		return updateGates
	case need.config == g.in.completedConfig():
		return joinGates
	default:
		return unprovenJoinGates
	}
}

// firstShut returns the first reason, the pool's budget aside, not to admit a node.
func (g *gates) firstShut(m *member) (wait, error) {
	for _, gate := range g.listFor(m.need) {
		if shut := gate(g, m); shut.reason != nil {
			return shut, nil
		}
	}
	return g.drainBlocked(m)
}

// checkAgain looks for what may have changed between a node's admission and its delivery.
func (g *gates) checkAgain(m *member) (wait, error) {
	if shut := g.held(m); shut.reason != nil {
		return shut, nil
	}
	transition, err := g.in.Transitions.Between(m.node.Current, m.admission.Config)
	if err != nil {
		return wait{}, err
	}
	if lacks := m.node.Capabilities.Lacks(transition.Capabilities); lacks != 0 {
		return wait{reason: outdatedAgent(m.node, lacks)}, nil
	}
	// A halt and a window protect only the nodes that serve.
	if kindOf(m.admission) == mcv1.AdmissionJoin || m.outOfService {
		return wait{}, nil
	}
	if g.halt != nil {
		return wait{reason: g.halt}, nil
	}
	return g.windowFor(&transition), nil
}

func (g *gates) held(m *member) wait { return wait{reason: cmp.Or(g.hold, NodeHold(m.node))} }

// fromDeletedPool keeps the deletion of a pool, or a typo in its selector, from
// reconfiguring its nodes as members of the next pool that matches them.
func (g *gates) fromDeletedPool(m *member) wait {
	pool, former := g.in.Pool.Name, m.node.desiredPool
	if former == "" || former == pool || slices.Contains(g.progress.TakingOver, former) {
		return wait{}
	}
	hash := strings.TrimPrefix(m.node.Desired, mcv1.RenderedName(former, ""))
	if mcv1.RenderedName(pool, hash) == g.in.Target {
		return wait{} // only the name differs
	}
	reason := because(ReasonPoolDeleted,
		"its config is from pool %s, which was deleted or has an invalid nodeSelector", quoted(former)).
		withRemedy("restore that pool, or run `laminate retry %s` to give it this pool's config", pool)
	return wait{reason: reason}
}

// fromRestoredPool keeps a pool that was deleted and has come back, from Git or a backup,
// from stripping its nodes while the other objects are still on their way.
func (g *gates) fromRestoredPool(m *member) wait {
	if !slices.Contains(g.progress.Inherited, m.node.Desired) || g.in.isPinned() {
		return wait{}
	}
	reason := because(ReasonPoolDeleted,
		"its config is from before the pool was deleted, and the objects that exist now give another").
		withRemedy("restore the missing objects, or run `laminate retry %s` to give it the new config", g.in.Pool.Name)
	return wait{reason: reason}
}

func (g *gates) updatesStopped(*member) wait {
	if !g.policy.StopsUpdates() {
		return wait{}
	}
	reason := because(ReasonPaused, "maxUnavailable is negative, which stops updates").
		withRemedy("set it to 1 or more")
	return wait{reason: reason}
}

func (g *gates) invalidInput(*member) wait { return wait{reason: g.invalid} }

func findInvalidInput(in *Input, rules *policy.Policy) *Reason {
	pin := in.Pool.Pin()
	switch {
	case rules.Findings.Failed():
		return invalidRollout(rules)
	case pin != "" && pin != in.Target && !in.Render.Pending:
		return because(ReasonInvalidRollout, "the pool is pinned to %s, which does not exist or is damaged", pin).
			withRemedy("pin one from `laminate history %s`, or remove the pin", in.Pool.Name)
	case pin == "" && len(in.Render.InvalidConfigs) > 0:
		configs := firstFew(in.Render.InvalidConfigs, ", ", finding.Object.String)
		return because(ReasonInvalidConfig, "the rollout is held by invalid %s", configs).
			withRemedy("correct what its Failure condition names, or delete it")
	default:
		return nil
	}
}

func invalidRollout(rules *policy.Policy) *Reason {
	return because(ReasonInvalidRollout, "%s", rules.Findings.Errors()).withRemedy("correct the pool")
}

// partialTarget stops a target that no node has yet while rendering fails. That target
// may be the first few files of a commit whose next file is the bad one.
func (g *gates) partialTarget(m *member) wait {
	if !g.in.Render.Findings.Failed() || g.in.isPinned() || m.admission != nil {
		return wait{}
	}
	if g.progress.Started || g.in.Target == g.in.completedConfig() {
		return wait{}
	}
	reason := because(ReasonRenderFailed,
		"the pool's objects do not render, so its last good target may hold only part of a change").
		withRemedy("correct what RenderDegraded names")
	return wait{reason: reason}
}

// startsWithPool reports whether the node would begin an update. Such a node starts only
// if every node of the pool that is not held can take the target, so that a pool is not
// left half on it. A node that joins, is repaired or has begun answers only for itself.
func (m *member) startsWithPool() bool {
	return m.need.kind == mcv1.AdmissionUpdate && m.admission == nil
}

func (g *gates) incompatibleHost(m *member) wait {
	if m.startsWithPool() {
		return wait{reason: g.incompatible}
	}
	return wait{reason: incompatibility(g.in.Pool, m)}
}

func (g *gates) outdatedAgent(m *member) wait {
	switch {
	case m.startsWithPool():
		return wait{reason: g.outdated}
	case m.lacks != 0:
		return wait{reason: outdatedAgent(m.node, m.lacks)}
	default:
		return wait{}
	}
}

func (g *gates) halted(m *member) wait {
	if isRetrying(g.progress, m.node) {
		return wait{}
	}
	return wait{reason: g.halt}
}

var stillSettling = because(ReasonSettling, "the target changed a moment ago, and more changes may follow")

func (g *gates) settling(m *member) wait {
	if g.in.Render.Pending && !g.in.isPinned() {
		return wait{reason: stillSettling}
	}
	settleTime := g.settleTime
	if m.admission != nil && !m.need.transition.Drains {
		settleTime = g.policy.SettleTime // a revert need not wait for what other nodes would need
	}
	if settled := g.progress.TargetSince.Time().Add(settleTime); settled.After(g.in.Now) {
		return wait{reason: stillSettling, until: settled}
	}
	// With an agent that omits lastAttempt, a quick revert has this race:
	//
	//  1. The node runs config A, and is told to take B.
	//  2. The target returns to A, and the node is told to take A.
	//  3. The node still says Done on A, so it looks finished and loses its place.
	//  4. Its agent, which saw step 1, says that it has begun B.
	//
	// So step 2 waits until the agent has had time to answer step 1.
	node := m.node
	looksFinished := node.LastAttempt == "" && node.State == mcv1.StateDone && node.Current == m.need.config
	if m.admission != nil && looksFinished {
		return g.waitUntil(m.admission.Since.Time().Add(answerTime), stillSettling)
	}
	return wait{}
}

var underTwoMinutesOld = because(ReasonNewNode, "it is under two minutes old, and its labels may still change").
	withRemedy("register nodes with the taint %s to skip this wait", mcv1.UnconfiguredTaint)

func (g *gates) tooNew(m *member) wait {
	if m.node.Current != "" || m.node.Desired != "" {
		return wait{}
	}
	return g.waitUntil(m.node.Created.Add(newNodeWait), underTwoMinutesOld)
}

var driftedAgain = because(ReasonRepairBackoff, "it drifted again after a repair").
	withRemedy("find what rewrites the files")

// repairBackoff keeps a file that something rewrites at once from rebooting its node without end.
func (g *gates) repairBackoff(m *member) wait {
	if m.need.kind != mcv1.AdmissionRepair {
		return wait{}
	}
	return g.waitUntil(nextRepairTime(m.node, g.in.Now), driftedAgain)
}

func (g *gates) outsideWindow(m *member) wait { return g.windowFor(&m.need.transition) }

func (g *gates) windowFor(transition *Transition) wait {
	if !transition.Drains || !g.opening.After(g.in.Now) {
		return wait{}
	}
	return closedUntil(g.opening)
}

func closedUntil(opening time.Time) wait {
	reason := because(ReasonOutsideWindow,
		"it needs a drain, and the next window opens at %s", opening.UTC().Format(time.RFC3339)).
		withRemedy("wait, or change spec.rollout.windows")
	return wait{reason: reason, until: opening}
}

// drainBlocked passes over a node that a disruption budget would keep from being drained.
// It is not in the lists of gates because its look-up can fail.
func (g *gates) drainBlocked(m *member) (wait, error) {
	startsDrain := m.need.transition.Drains && m.admission == nil && m.need.kind != mcv1.AdmissionJoin
	if !startsDrain || g.in.isOneNodeCluster {
		return wait{}, nil
	}
	blocker, err := g.in.Blocker(m.node.Name)
	if blocker == nil || err != nil {
		return wait{}, err
	}
	return wait{reason: blocker.Reason(), until: g.in.Now.Add(blockerRecheck)}, nil
}

// waitUntil returns a wait that ends at a time, or no wait if that time has come.
func (g *gates) waitUntil(end time.Time, reason *Reason) wait {
	if !end.After(g.in.Now) {
		return wait{}
	}
	return wait{reason: reason, until: end}
}
