package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/test/scripted"
)

func (m *model) want(t *testing.T, want string) *Decision {
	t.Helper()
	decision := m.pass(worker)
	if got := summary(decision); got != want {
		t.Fatalf("got %q, want %q\n%s", got, want, decision.Status.Conditions.Get(mcv1.ConditionUpdating).Message)
	}
	return decision
}

func (m *model) rollout(edit func(*mcv1.Rollout)) {
	m.editPool(worker, func(pool *mcv1.MachineConfigPool) { edit(&pool.Spec.Rollout) })
}

func (m *model) all(edit func(*corev1.Node)) {
	for name := range m.nodes {
		m.editNode(name, edit)
	}
}

func nightly(r *mcv1.Rollout) {
	r.Windows = []mcv1.Window{{Cron: "0 2 * * *", Duration: "2h", TimeZone: "Europe/Berlin"}}
}

func runs(runtime string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Status.NodeInfo.ContainerRuntimeVersion = runtime }
}

func diskPressure(node *corev1.Node) {
	pressure := corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue}
	node.Status.Conditions = append(node.Status.Conditions, pressure)
}

func TestWhichNodeGoesFirst(t *testing.T) {
	const (
		first  = "go MaxUnavailable MaxUnavailable"
		second = "MaxUnavailable go MaxUnavailable"
		third  = "MaxUnavailable MaxUnavailable go"
	)
	thrice := func(word string) string { return word + " " + word + " " + word }
	limit := func(value string) func(*model) { return func(m *model) { m.limit(worker, intstr.Parse(value)) } }
	edit := func(node string, edits ...func(*corev1.Node)) func(*model) {
		return func(m *model) { m.editNode(node, edits...) }
	}
	for name, c := range map[string]struct {
		arrange func(*model)
		want    string
	}{
		"one by default":               {func(*model) {}, first},
		"zero means one":               {limit("0"), first},
		"a percentage rounds down":     {limit("99%"), "go go MaxUnavailable"},
		"a negative number stops":      {limit("-1"), thrice("Paused")},
		"zones before no zone":         {edit("n2", label(corev1.LabelTopologyZone, "z")), third},
		"a cordoned node is free":      {edit("n1", cordoned), second},
		"a node that is down is free":  {edit("n2", down), third},
		"but not a whole pool of them": {func(m *model) { m.all(down) }, first},
		"disk pressure is not ready": {
			edit("n1", note(mcv1.HoldAnnotation, ""), diskPressure),
			"MaxUnavailable NodeHeld MaxUnavailable",
		},
		"a window stops a drain": {func(m *model) {
			m.rollout(nightly)
			m.transition.Drains = true
		}, thrice("OutsideWindow")},
		"but not a restart": {func(m *model) { m.rollout(nightly) }, first},
		"a blocked node is passed over": {func(m *model) {
			m.transition.Drains = true
			m.blockers = map[string]*Blocker{"n0": {}}
		}, "DrainBlocked go MaxUnavailable"},
		"a pending render": {func(m *model) { m.render.Pending = true }, thrice("Settling")},
		"an invalid CR": {func(m *model) {
			m.render.InvalidConfigs = []finding.Object{{}}
		}, thrice("InvalidConfig")},
		"a pin passes an invalid CR and a failed render": {func(m *model) {
			m.render = Render{InvalidConfigs: []finding.Object{{}}, Findings: finding.List{{}}, Pending: true}
			m.rollout(func(r *mcv1.Rollout) { r.PinnedConfig = after })
		}, first},
		"one host that lacks a feature stops all": {func(m *model) {
			m.transition.Features = []string{"fips"}
			m.editNode("n2", note(mcv1.UnsupportedAnnotation, "disks,fips"))
		}, thrice("Unsupported")},
		"so does another runtime": {func(m *model) {
			m.transition.Runtimes = []mcv1.ContainerRuntime{mcv1.RuntimeCRIO}
			m.editNode("n2", runs("containerd://2.1.0"))
		}, thrice("RuntimeMismatch")},
		"but not the same runtime, or none": {func(m *model) {
			m.transition.Runtimes = []mcv1.ContainerRuntime{mcv1.RuntimeCRIO}
			m.editNode("n2", runs("cri-o://1.36.3"))
		}, first},
		"a target that is gone": {func(m *model) { m.transition.Missing = true }, thrice("NoTarget")},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(3)
			m.targets[worker] = after
			c.arrange(m)
			m.want(t, c.want)
		})
	}
}

// wakes checks when a decision asks to run again, and moves the clock there.
func (m *model) wakes(t *testing.T, decision *Decision, in time.Duration) {
	t.Helper()
	if got := decision.Wake.Sub(m.now); got != in {
		t.Fatalf("it wakes in %s, want %s", got, in)
	}
	m.now = decision.Wake
}

func TestSettling(t *testing.T) {
	for drains, wait := range map[bool]time.Duration{false: 2 * time.Second, true: 30 * time.Second} {
		m := newModel(1)
		m.rollout(func(r *mcv1.Rollout) { r.SettleTime = "" })
		m.transition.Drains = drains
		m.targets[worker] = after
		m.want(t, "Settling")
		m.now = m.now.Add(time.Second)
		m.targets[worker] = config(worker, 2)
		m.wakes(t, m.want(t, "Settling"), wait)
		m.want(t, "go")
	}
}

func TestAWindowOpensAndClosesInItsTimeZone(t *testing.T) {
	m := newModel(2)
	m.rollout(nightly)
	m.transition.Drains = true
	m.targets[worker] = after
	m.wakes(t, m.want(t, "OutsideWindow OutsideWindow"), 13*time.Hour)
	m.want(t, "go MaxUnavailable")
	m.step("n0", scripted.Behaviour{})
	m.now = m.now.Add(2 * time.Hour)
	m.want(t, "Updated OutsideWindow")
}

func TestASilentNodeFailsAndItsHaltOutlivesIt(t *testing.T) {
	m := newModel(3)
	m.targets[worker] = after
	m.pass(worker)
	m.wakes(t, m.want(t, "Updating MaxUnavailable MaxUnavailable"), 30*time.Minute)
	m.want(t, "NodeSilent Halted Halted")
	delete(m.nodes, "n0")
	if !m.want(t, "Halted Halted").Status.Conditions.IsTrue(mcv1.ConditionDegraded) {
		t.Error("a halted pool is not Degraded")
	}
	m.retry(worker)
	m.want(t, "go MaxUnavailable")
}

func TestANodeThatWasDownIsSilentOnlyOnceItIsBack(t *testing.T) {
	m := newModel(1)
	m.editNode("n0", down)
	m.targets[worker] = after
	m.want(t, "go")
	m.now = m.now.Add(24 * time.Hour)
	m.want(t, "Updating")
	m.editNode("n0", up)
	m.wakes(t, m.want(t, "Updating"), 30*time.Minute)
}

func TestAnOldFailureIsNotTheAnswerToANewTarget(t *testing.T) {
	for _, foreign := range []bool{false, true} {
		m := newModel(2)
		m.targets[worker] = after
		m.pass(worker)
		m.step("n0", scripted.Behaviour{Fails: true, Foreign: foreign})
		m.want(t, "NodeFailed Halted")
		m.targets[worker] = config(worker, 2)
		m.want(t, "go MaxUnavailable")
		m.want(t, "Updating MaxUnavailable")
		m.step("n0", scripted.Behaviour{Fails: true, Foreign: foreign})
		m.want(t, "NodeFailed Halted")
	}
}

func TestAnAdmissionIsCheckedAgainAfterACrash(t *testing.T) {
	m := newModel(2)
	m.targets[worker] = after
	m.admit(worker)
	m.editNode("n1", cordoned)
	m.want(t, "Updating MaxUnavailable")
	m.editNode("n1", restored)
	m.now = m.now.Add(time.Hour)
	m.want(t, "go MaxUnavailable")
	m.want(t, "Updating MaxUnavailable") // not silent for that hour
}

func TestANodeLeftInMidUpdateDoesNotWaitForOneThatWaitsForIt(t *testing.T) {
	m := newModel(2)
	m.targets[worker] = after
	m.admit(worker) // n0 is admitted, but not told
	m.editNode("n1", note(mcv1.DesiredConfigAnnotation, config(worker, 7)))
	m.editNode("n1", note(mcv1.StateAnnotation, mcv1.StateWorking))
	told := m.pass(worker).Deliver
	if len(told) != 1 || told[0].Node != "n1" {
		t.Errorf("told %v, want n1 alone", told)
	}
}

func TestANewNodeWaitsTwoMinutes(t *testing.T) {
	m := newModel(0)
	m.addNode("new")
	m.wakes(t, m.want(t, "NewNode"), 2*time.Minute)
	m.want(t, "go")
}

func TestDriftIsRepairedOnlyOnRequestAndEverMoreSlowly(t *testing.T) {
	m := newModel(1)
	drift := note(mcv1.DriftAnnotation, "/etc/motd")
	m.editNode("n0", drift, note(mcv1.LastAttemptAnnotation, before+"/"))
	got := m.want(t, "Updated").Status.Conditions.Get(mcv1.ConditionNodeDegraded)
	if got.Reason != ReasonDrift || !strings.Contains(got.Message, "/etc/motd") {
		t.Errorf("drift is not reported: %+v", got)
	}
	m.rollout(repairsDrift)
	for _, wait := range []time.Duration{5 * time.Second, 20 * time.Second, 80 * time.Second} {
		if token := m.want(t, "go").Deliver[0].Attempt; !strings.HasPrefix(token, "repair-") {
			t.Fatalf("the token is %q", token)
		}
		m.want(t, "Updating")
		m.step("n0", scripted.Behaviour{})
		m.editNode("n0", drift)
		m.pass(worker)
		m.wakes(t, m.want(t, "RepairBackoff"), wait)
	}
}

func TestWaves(t *testing.T) {
	m := newModel(5)
	m.limit(worker, intstr.FromInt(2))
	m.targets[worker] = after
	if got := fmt.Sprint(m.pass(worker).Waves()); got != "[[n0 n1] [n2 n3] [n4]]" {
		t.Errorf("got %s", got)
	}
}

func TestAHugePoolHasASmallStatus(t *testing.T) {
	m := newModel(2000)
	m.limit(worker, intstr.FromString("100%"))
	m.targets[worker] = after
	status := m.pass(worker).Status
	if got := len(status.Progress.Admitted); got != maxAdmitted {
		t.Errorf("%d nodes were admitted", got)
	}
	if message := status.Conditions.Get(mcv1.ConditionUpdating).Message; len(message) > 600 {
		t.Errorf("the message has %d bytes", len(message))
	}
}

func TestNextDrainAction(t *testing.T) {
	ago := func(d time.Duration) string { return string(mcv1.NewTimestamp(monday.Add(-d))) }
	annotate := func(key, value string) func(*model) {
		return func(m *model) { m.editNode("n0", note(key, value)) }
	}
	late := func(m *model) {
		m.rollout(nightly)
		m.now = m.now.Add(10 * time.Minute)
	}
	for name, c := range map[string]struct {
		arrange func(*model)
		want    DrainAction
	}{
		"admitted": {func(*model) {}, Drain},
		"not admitted": {func(m *model) {
			m.editPool(worker, func(p *mcv1.MachineConfigPool) { p.Status.Progress.Admitted = nil })
		}, Leave},
		"in no pool":       {func(m *model) { delete(m.pools, worker) }, Leave},
		"the only node":    {func(m *model) { delete(m.nodes, "n1") }, Confirm},
		"held":             {annotate(mcv1.HoldAnnotation, ""), Suspend},
		"outside a window": {late, Suspend},
		"begun in a window": {func(m *model) {
			late(m)
			m.editNode("n0", cordoned, note(mcv1.CordonedAnnotation, "true"))
		}, Drain},
		"timed out": {annotate(mcv1.DrainStartedAnnotation, ago(time.Hour)), Abandon},
		"failed":    {annotate(mcv1.StateAnnotation, mcv1.StateDegraded), Leave},
		"done with no uncordon": {func(m *model) {
			m.editNode("n0", note(mcv1.StateAnnotation, mcv1.StateDone), note(mcv1.CurrentConfigAnnotation, after))
		}, Release},
	} {
		m := newModel(2)
		m.targets[worker] = after
		m.pass(worker)
		m.step("n0", scripted.Behaviour{Drains: true})
		c.arrange(m)
		if got, _ := m.fleet().NextDrainAction(ReadNode(m.nodes["n0"]), m.now); got != c.want {
			t.Errorf("%s: got action %d, want %d", name, got, c.want)
		}
	}
}
