package rollout

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func TestMembership(t *testing.T) {
	for labels, want := range map[string]string{
		"":                 "worker",
		"gpu":              "gpu",
		"master":           "master",
		"master gpu":       "master",
		"gpu infra":        "",
		"master gpu infra": "",
	} {
		m := newModel(1)
		for _, pool := range []string{"master", "gpu", "infra"} {
			m.addPool(pool)
		}
		for _, key := range strings.Fields(labels) {
			m.editNode("n0", label(key, ""))
		}
		got := ""
		if pool := m.fleet().PoolOf("n0"); pool != nil {
			got = pool.Name
		}
		contested := m.pass("gpu").Status.Conditions.Get(mcv1.ConditionDegraded).Reason == ReasonContested
		if got != want || contested != (want == "") {
			t.Errorf("a worker also labelled %q is in %q, want %q; reported as contested: %v",
				labels, got, want, contested)
		}
	}

	m := newModel(1)
	m.editNode("n0", label(corev1.LabelOSStable, "windows"))
	if m.fleet().PoolOf("n0") != nil {
		t.Error("a Windows node is in a pool")
	}
}

func TestAHeartbeatIsNoChange(t *testing.T) {
	m := newModel(1)
	f := m.fleet()
	heartbeat := func(node *corev1.Node) { node.Status.Conditions[0].LastHeartbeatTime = metav1.Now() }
	m.editNode("n0", note("other", "value"), label("other", "value"), heartbeat)
	if change := f.SetNode(m.nodes["n0"]); change != nil {
		t.Errorf("got %+v", change)
	}
	m.editNode("n0", down)
	if f.SetNode(m.nodes["n0"]) == nil {
		t.Error("going down is no change")
	}
}

func TestWhichPodsABudgetKeeps(t *testing.T) {
	type budget = policyv1.PodDisruptionBudget
	for name, c := range map[string]struct {
		edit    func(*corev1.Pod, *budget)
		blocked bool
	}{
		"a ready pod": {func(*corev1.Pod, *budget) {}, true},
		"with room":   {func(_ *corev1.Pod, b *budget) { b.Status.DisruptionsAllowed = 1 }, false},
		"with stale room": {func(_ *corev1.Pod, b *budget) {
			b.Status.DisruptionsAllowed = 1
			b.Generation = 1
		}, true},
		"a pending pod": {func(p *corev1.Pod, _ *budget) { p.Status.Phase = corev1.PodPending }, false},
		"a static pod": {func(p *corev1.Pod, _ *budget) {
			p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""}
		}, false},
		"an unready pod": {func(p *corev1.Pod, _ *budget) { p.Status.Conditions = nil }, true},
		"that is not needed": {func(p *corev1.Pod, b *budget) {
			p.Status.Conditions = nil
			b.Status.CurrentHealthy = 1
		}, false},
		"a DaemonSet's pod": {func(p *corev1.Pod, _ *budget) {
			owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Controller: ptr.To(true)}
			p.OwnerReferences = []metav1.OwnerReference{owner}
		}, false},
	} {
		b := &budget{Status: policyv1.PodDisruptionBudgetStatus{DesiredHealthy: 1}}
		pod := corev1.Pod{
			Spec: corev1.PodSpec{NodeName: "n0"},
			Status: corev1.PodStatus{
				Phase:      corev1.PodRunning,
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			},
		}
		c.edit(&pod, b)
		if got := Blockers(b, []corev1.Pod{pod})["n0"] != nil; got != c.blocked {
			t.Errorf("%s: blocked is %v", name, got)
		}
	}
}
