package rollout

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// kindOf returns the reason for an admission. The first release stored no kind: it marked
// a join with a flag, and a repair with its token.
func kindOf(admission *mcv1.Admission) mcv1.AdmissionKind {
	if admission.Kind != "" {
		return admission.Kind
	}
	if admission.Joining {
		return mcv1.AdmissionJoin
	}
	if _, isRepair := protocol.ReadRepair(admission.Attempt); isRepair {
		return mcv1.AdmissionRepair
	}
	return mcv1.AdmissionUpdate
}

// refreshAdmission returns a copy of a member's admission, brought up to date. It returns
// nil if the node has none, or is back in service.
func refreshAdmission(in *Input, node *Node) *mcv1.Admission {
	stored, found := in.admissions[node.Name]
	if !found || node.isBackFrom(&stored) {
		return nil
	}
	admission := new(stored)
	hasBegun := node.State == mcv1.StateWorking && node.answered(admission)
	if admission.Down && (node.Ready || hasBegun) {
		admission.Down = false
		admission.Since = mcv1.NewTimestamp(in.Now)
	}
	// Once the old failure has left the node, the same failure again is a new one.
	if node.wasTold(admission) && admission.PriorFailure != node.failureDigest() {
		admission.PriorFailure = ""
	}
	return admission
}

// admitter admits nodes, and counts what each admission uses up.
type admitter struct {
	*assessment
	budget budget
	// joining counts the nodes that are admitted for their first config.
	joining int
	// refusal is the budget's first refusal. All nodes that await their turn share it, so
	// that the status lists them together.
	refusal *Reason
}

func newAdmitter(found *assessment) *admitter {
	a := &admitter{assessment: found}
	serving := 0
	for _, m := range a.members {
		a.budget.count(m.claim(a.in))
		if !m.node.Unconfigured {
			serving++
		}
		if m.admission != nil && kindOf(m.admission) == mcv1.AdmissionJoin {
			a.joining++
		}
	}
	a.budget.maxUnavailable = a.policy.MaxUnavailable(serving)
	return a
}

// admitAll admits, in order, each node that has a need, finds every gate open, and fits.
func (a *admitter) admitAll() error {
	for _, m := range a.members {
		if m.need == nil {
			continue
		}
		shut, err := a.gates.firstShut(m)
		switch {
		case err != nil:
			return err
		case shut.reason != nil:
			m.notAdmitted = shut.reason
			a.alarm.add(shut.until)
		case m.need.kind == mcv1.AdmissionJoin:
			a.admitOutsideBudget(m)
		default:
			a.admitWithinBudget(m)
		}
	}
	return nil
}

func (a *admitter) admitOutsideBudget(m *member) {
	if m.admission == nil {
		if a.joining >= maxAdmitted {
			m.notAdmitted = tooManyJoining
			return
		}
		a.joining++
	}
	a.admit(m)
}

var tooManyJoining = because(ReasonMaxUnavailable, "%d other new nodes are getting their first config", maxAdmitted)

func (a *admitter) admitWithinBudget(m *member) {
	claim := m.claim(a.in)
	if !a.budget.allows(claim) {
		if a.refusal == nil {
			a.refusal = a.budget.refusal()
		}
		m.notAdmitted = a.refusal
		return
	}
	a.budget.spend(claim)
	a.admit(m)
}

func (a *admitter) admit(m *member) {
	m.admission = &mcv1.Admission{
		Node:         m.node.Name,
		Kind:         m.need.kind,
		Config:       m.need.config,
		Attempt:      newToken(a.in, m),
		Since:        mcv1.NewTimestamp(a.in.Now),
		Joining:      m.need.kind == mcv1.AdmissionJoin,
		Down:         !m.node.Ready,
		PriorFailure: m.node.failureDigest(),
	}
	m.state = stateBarringFailure(m.node, m.admission)
	if m.need.config == a.in.Target {
		a.progress.Started = true
	}
}

func newToken(in *Input, m *member) string {
	if m.need.kind == mcv1.AdmissionRepair {
		repair := protocol.Repair{InARow: recentRepair(m.node, in.Now).InARow + 1, Began: in.Now}
		return repair.Token(in.Pool.ResourceVersion)
	}
	return protocol.Token(in.Now, in.Pool.ResourceVersion)
}

// recordAdmissions puts the admissions in the progress. A node that was to try again and
// has been admitted has had its retry.
func recordAdmissions(progress *mcv1.Progress, in *Input, members []*member) {
	progress.Admitted = slices.Clone(in.leaving)
	for _, m := range admittedByName(members) {
		progress.Admitted = append(progress.Admitted, *m.admission)
	}
	var retrying []string
	for _, m := range members {
		if m.state.isFailure() && isRetrying(progress, m.node) {
			retrying = append(retrying, m.node.Name)
		}
	}
	slices.Sort(retrying)
	progress.Retrying = retrying
}

func admittedByName(members []*member) []*member {
	admitted := filter(members, func(m *member) bool { return m.admission != nil })
	slices.SortFunc(admitted, func(a, b *member) int { return strings.Compare(a.node.Name, b.node.Name) })
	return admitted
}
