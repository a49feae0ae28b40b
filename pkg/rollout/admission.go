package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// repairToken is the attempt token of the nth repair in a row, with its time.
const repairToken = "repair-%d.%d"

// carry returns a member's admission brought up to date, or nil if it needs none any more.
func (d *decider) carry(node *Node) *mcv1.Admission {
	found, ok := d.admissions[node.Name]
	if !ok || node.back(&found) {
		return nil
	}
	admission := found
	if admission.Down && (node.Ready || node.State == mcv1.StateWorking && node.answered(&admission)) {
		admission.Down, admission.Since = false, mcv1.NewTimestamp(d.Now)
	}
	if node.Has(&admission) && admission.PriorFailure != node.failureDigest() {
		admission.PriorFailure = ""
	}
	return &admission
}

// flies reports whether a node holds a place in this pool's budget by an admission.
// One that another pool made but never delivered does not: it took nothing out.
func (d *decider) flies(s *NodeStatus) bool {
	return s.admission != nil && !s.admission.Joining && (s.Has(s.admission) || poolOfConfig(s.admission.Config) == d.Pool.Name)
}

func (d *decider) admit(s *NodeStatus) {
	// The resource version makes the token unique: only one write can rest on it.
	token := fmt.Sprint(d.Now.Unix())
	if s.repair {
		repairs, _ := d.lastRepair(s)
		token = fmt.Sprintf(repairToken, repairs+1, d.Now.Unix())
	}
	d.joining += count(s.Unconfigured && s.admission == nil)
	d.flying += count(!s.Unconfigured && !d.flies(s))
	d.airborne += count(!s.Unconfigured && !d.flies(s) && s.out())
	d.out += count(!s.Unconfigured && !s.Out)
	s.admission = &mcv1.Admission{
		Node: s.Name, Config: s.wants, Attempt: token + "." + d.Pool.ResourceVersion, Since: mcv1.NewTimestamp(d.Now),
		Joining: s.Unconfigured, Down: !s.Ready, PriorFailure: s.failureDigest(),
	}
	s.Out, s.failure = !s.Unconfigured, nil
	d.progress.Started = d.progress.Started || s.wants == d.Target
	delete(d.retrying, s.Name)
}

// lastRepair returns how many repairs in a row a node has had, and when the last began.
func (d *decider) lastRepair(s *NodeStatus) (repairs int, began time.Time) {
	var unix int64
	if _, err := fmt.Sscanf(s.Attempt, repairToken, &repairs, &unix); err != nil || repairs < 1 {
		return 0, time.Time{}
	}
	if began = time.Unix(unix, 0); d.Now.Sub(began) > 2*maxRepairBackoff {
		return 0, time.Time{}
	}
	return repairs, began
}

// offered reports whether an admission is for a config that the pool still hands out.
func (d *decider) offered(admission *mcv1.Admission) bool {
	return admission.Config == d.Target || admission.Joining && admission.Config == d.Status.Configuration.Name
}

// record stores the admissions in the status, and picks those to deliver.
func (d *decider) record() {
	var admitted []*NodeStatus
	room := d.Budget
	for i := range d.Nodes {
		s := &d.Nodes[i]
		room -= count(s.Out && s.out())
		if s.admission != nil {
			admitted = append(admitted, s)
		}
	}
	// If room is short, every pass must give it to the same nodes: those that the
	// last one told may not show it yet.
	slices.SortFunc(admitted, func(a, b *NodeStatus) int { return strings.Compare(a.Name, b.Name) })

	d.progress.Admitted = slices.Clone(d.leaving)
	for _, s := range admitted {
		if !s.Has(s.admission) {
			// The budget may have shrunk since a pass admitted the node and then died.
			takesOut := d.flies(s) && !s.out()
			room -= count(takesOut)
			if (!takesOut || room >= 0) && d.deliverable(s) {
				if d.Now.Sub(s.admission.Since.Time()) > time.Minute {
					s.admission.Since = mcv1.NewTimestamp(d.Now) // silence counts from delivery
				}
				d.Deliver = append(d.Deliver, *s.admission)
			}
		}
		d.progress.Admitted = append(d.progress.Admitted, *s.admission)
	}
	d.progress.Retrying = slices.Sorted(maps.Keys(d.retrying))
}

// deliverable checks again what may have changed since an earlier pass admitted a node.
func (d *decider) deliverable(s *NodeStatus) bool {
	if d.hold != nil || s.Held || !d.offered(s.admission) {
		return false
	}
	if s.admission.Joining || s.out() {
		return true
	}
	return d.halt == nil && (!d.Transitions.Between(s.Current, s.admission.Config).Drains || d.passed(d.opening))
}
