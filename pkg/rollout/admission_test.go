package rollout

import (
	"encoding/json"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func tainted(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{{Key: mcv1.UnconfiguredTaint}} }

func repairsDrift(r *mcv1.Rollout) { r.DriftPolicy = mcv1.DriftRepair }

func TestAnAdmissionSaysWhy(t *testing.T) {
	for want, arrange := range map[mcv1.AdmissionKind]func(*model){
		mcv1.AdmissionUpdate: func(m *model) { m.targets[worker] = after },
		mcv1.AdmissionJoin:   func(m *model) { m.addNode("new", tainted) },
		mcv1.AdmissionRepair: func(m *model) {
			m.rollout(repairsDrift)
			m.editNode("n0", note(mcv1.DriftAnnotation, "/etc/motd"))
		},
	} {
		m := newModel(1)
		arrange(m)
		admission := m.pass(worker).Status.Progress.Admitted[0]
		if admission.Kind != want {
			t.Errorf("got the kind %q, want %q", admission.Kind, want)
		}
		admission.Kind = "" // as the first release would store it again
		if got := kindOf(&admission); got != want {
			t.Errorf("without its kind, an admission to %s reads as %s", want, got)
		}
	}
}

func TestTheKindOfAnAdmissionThatTheFirstReleaseStored(t *testing.T) {
	for stored, want := range map[string]mcv1.AdmissionKind{
		`{"attempt": "1803902400.7"}`:                  mcv1.AdmissionUpdate,
		`{"attempt": "1803902400.7", "joining": true}`: mcv1.AdmissionJoin,
		`{"attempt": "repair-2.1803902400.7"}`:         mcv1.AdmissionRepair,
	} {
		var admission mcv1.Admission
		if err := json.Unmarshal([]byte(stored), &admission); err != nil {
			t.Fatal(err)
		}
		if got := kindOf(&admission); got != want {
			t.Errorf("%s: got %s, want %s", stored, got, want)
		}
	}
}

func TestAJoinThatTheFirstReleaseStoredTakesNoBudget(t *testing.T) {
	m := newModel(1)
	m.addNode("new", tainted)
	m.pass(worker)
	m.editPool(worker, func(pool *mcv1.MachineConfigPool) { pool.Status.Progress.Admitted[0].Kind = "" })
	m.targets[worker] = after
	m.want(t, "go Updating")
}

func TestAFailedLookUpGivesNoDecision(t *testing.T) {
	refused := errors.New("refused")
	for name, arrange := range map[string]func(*model){
		"a config":           func(m *model) { m.transitionErr = refused },
		"disruption budgets": func(m *model) { m.blockerErr = refused },
	} {
		m := newModel(2)
		m.targets[worker] = after
		m.transition.Drains = true
		arrange(m)
		in := m.input(m.fleet(), worker)
		if decision, err := Decide(in); decision != nil || !errors.Is(err, refused) {
			t.Errorf("%s: got a decision %v and the error %v", name, decision, err)
		}
		if _, err := NewForecast(in); !errors.Is(err, refused) {
			t.Errorf("%s: a forecast gives the error %v", name, err)
		}
	}
}

func TestAPlannerDoesNotRememberAFailedLookUp(t *testing.T) {
	planner := &Planner{Load: func(string) (*rendered.Config, error) { return nil, errors.New("refused") }}
	if _, err := planner.Between(before, after); err == nil {
		t.Fatal("the error is lost")
	}
	planner.Load = func(string) (*rendered.Config, error) { return &rendered.Config{}, nil }
	if got, err := planner.Between(before, after); err != nil || got.Missing || got.Drains {
		t.Errorf("got %+v and the error %v", got, err)
	}
}

func TestANodeWhoseAdmissionIsOutOfDateShowsWhatItWaitsFor(t *testing.T) {
	m := newModel(1)
	m.targets[worker] = after
	m.admit(worker)
	m.targets[worker] = config(worker, 9)
	m.pools[worker].Status.Progress.Inherited = []string{before}
	m.editNode("n0", note(mcv1.DesiredAttemptAnnotation, "1.1"), note(mcv1.LastAttemptAnnotation, before+"/1.1"))
	status := m.want(t, "PoolDeleted").Status
	if degraded := status.Conditions.Get(mcv1.ConditionDegraded); degraded.Reason != ReasonPoolDeleted {
		t.Errorf("Degraded is %+v", degraded)
	}
	if len(status.Progress.Admitted) != 1 { // the node may have been told, unseen by the cache
		t.Errorf("the node lost its place: %v", status.Progress.Admitted)
	}
}
