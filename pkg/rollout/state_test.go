package rollout

import (
	"testing"
	"time"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func TestStateOf(t *testing.T) {
	const drainTimeout = time.Hour
	ago := func(d time.Duration) mcv1.Timestamp { return mcv1.NewTimestamp(monday.Add(-d)) }

	// Each case starts from a node that was told a minute ago, and is Working.
	type edit func(*Node, *mcv1.Admission)
	var (
		degraded  edit = func(n *Node, _ *mcv1.Admission) { n.State = mcv1.StateDegraded }
		neverTold edit = func(n *Node, _ *mcv1.Admission) { *n = Node{} }
		asksDrain edit = func(n *Node, _ *mcv1.Admission) { n.DesiredDrain = mcv1.DrainPrefix + after }
		reboots   edit = func(n *Node, _ *mcv1.Admission) { n.Rebooting = true }
		oldAnswer edit = func(n *Node, _ *mcv1.Admission) { n.LastAttempt = after + "/earlier" }
		foreign   edit = func(n *Node, _ *mcv1.Admission) { n.LastAttempt = "" }
		readmit   edit = func(_ *Node, a *mcv1.Admission) { a.Attempt = "later" }
		wasDown   edit = func(_ *Node, a *mcv1.Admission) { a.Down = true }
		longAgo   edit = func(_ *Node, a *mcv1.Admission) { a.Since = ago(30 * time.Minute) }
		failedToo edit = func(n *Node, a *mcv1.Admission) { a.PriorFailure = n.failureDigest() }
	)
	done := func(n *Node, _ *mcv1.Admission) {
		n.State = mcv1.StateDone
		n.Current = after
	}
	drainBegan := func(d time.Duration) edit { return func(n *Node, _ *mcv1.Admission) { n.DrainStarted = ago(d) } }
	drainEnded := func(d time.Duration) edit { return func(n *Node, _ *mcv1.Admission) { n.DrainFinished = ago(d) } }

	for name, c := range map[string]struct {
		edits       []edit
		noAdmission bool
		want        nodeState
		failsIn     time.Duration
	}{
		"never given a config":   {edits: []edit{neverTold}, noAdmission: true, want: stateNew},
		"at rest":                {edits: []edit{done}, noAdmission: true, want: stateIdle},
		"moved in mid-update":    {noAdmission: true, want: stateStranded},
		"failed in another pool": {edits: []edit{degraded}, noAdmission: true, want: stateFailed},

		"not told yet":               {edits: []edit{readmit}, want: stateAdmitted},
		"not told, and done before":  {edits: []edit{readmit, done}, want: stateAdmitted},
		"not told, and failed":       {edits: []edit{readmit, degraded}, want: stateAdmitted},
		"not told for a long time":   {edits: []edit{readmit, longAgo}, want: stateAdmitted},
		"working":                    {want: stateApplying, failsIn: 29 * time.Minute},
		"rebooting":                  {edits: []edit{reboots}, want: stateRebooting, failsIn: 29 * time.Minute},
		"not ready since admission":  {edits: []edit{wasDown, longAgo}, want: stateDown},
		"a drain that has not begun": {edits: []edit{asksDrain, longAgo}, want: stateDraining},
		"a drain that has": {
			edits: []edit{asksDrain, drainBegan(time.Minute)}, want: stateDraining, failsIn: 59 * time.Minute,
		},
		"after a long drain": {
			edits: []edit{longAgo, drainEnded(10 * time.Minute)}, want: stateApplying, failsIn: 20 * time.Minute,
		},
		"done":                       {edits: []edit{done, longAgo}, want: stateReturning},
		"done on an earlier attempt": {edits: []edit{done, oldAnswer}, want: stateApplying, failsIn: 29 * time.Minute},

		"degraded":        {edits: []edit{degraded}, want: stateFailed},
		"an old failure":  {edits: []edit{degraded, oldAnswer}, want: stateApplying, failsIn: 29 * time.Minute},
		"MCO's, degraded": {edits: []edit{foreign, degraded}, want: stateFailed},
		"MCO's, as before": {
			edits: []edit{foreign, degraded, failedToo}, want: stateApplying, failsIn: 29 * time.Minute,
		},
		"a drain too long": {edits: []edit{asksDrain, drainBegan(drainTimeout)}, want: stateDrainTimedOut},
		"no result":        {edits: []edit{longAgo}, want: stateSilent},
		"a lost reboot":    {edits: []edit{reboots, longAgo}, want: stateSilent},
	} {
		node := &Node{Desired: after, Attempt: "1"}
		node.Current = before
		node.LastAttempt = after + "/1"
		node.State = mcv1.StateWorking
		admission := &mcv1.Admission{Config: after, Attempt: "1", Since: ago(time.Minute)}
		for _, apply := range c.edits {
			apply(node, admission)
		}
		if c.noAdmission {
			admission = nil
		}
		var wantDeadline time.Time
		if c.failsIn != 0 {
			wantDeadline = monday.Add(c.failsIn)
		}
		got, deadline := stateOf(node, admission, drainTimeout, monday)
		if got != c.want || !deadline.Equal(wantDeadline) {
			t.Errorf("%s: got state %d until %s, want %d until %s", name, got, deadline, c.want, wantDeadline)
		}
	}
}
