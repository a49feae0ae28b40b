package rollout

import (
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// lateDelivery is the age past which an admission is dated anew when it is delivered, so
// that the node's silence counts from when it was told.
const lateDelivery = time.Minute

// pickDeliveries returns the admissions to tell their nodes of now. room is how many nodes
// that still serve may be taken out of service.
//
// Nodes get the room in the order of their names, which is the same in every pass. The
// nodes that the last pass told may not show it yet, and must get the room again.
func pickDeliveries(a *assessment, room int) (deliver []mcv1.Admission, err error) {
	for _, m := range admittedByName(a.members) {
		if m.state != stateAdmitted {
			continue
		}
		if m.hasPlace(a.in) && !m.outOfService {
			room--
			if room < 0 {
				continue
			}
		}
		if !isStillOffered(a.in, m.admission) {
			continue
		}
		shut, err := a.gates.checkAgain(m)
		if err != nil {
			return nil, err
		}
		if shut.reason != nil {
			m.notTold = shut.reason
			a.alarm.add(shut.until)
			continue
		}
		if a.in.Now.Sub(m.admission.Since.Time()) > lateDelivery {
			m.admission.Since = mcv1.NewTimestamp(a.in.Now)
		}
		deliver = append(deliver, *m.admission)
	}
	return deliver, nil
}

// isStillOffered reports whether an admission is for a config that the pool still hands out.
func isStillOffered(in *Input, admission *mcv1.Admission) bool {
	if admission.Config == in.Target {
		return true
	}
	return kindOf(admission) == mcv1.AdmissionJoin && admission.Config == in.completedConfig()
}
