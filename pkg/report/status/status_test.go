package status

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// midRollout has completed version 1, and is rolling out version 2.
func midRollout(t *testing.T) *scene {
	s := newScene(t, 1)
	s.start(2)
	return s
}

func TestTheStateOfAPoolAndItsGroups(t *testing.T) {
	for name, c := range map[string]struct {
		arrange    func(*scene)
		wantState  string
		wantGroups string
	}{
		"updated": {func(s *scene) { s.addNode("a", 2) }, StateUpdated, ""},
		"updated but cordoned": {
			func(s *scene) { s.addNode("a", 2).Spec.Unschedulable = true },
			StateUpdated, "a Updated NodesUnavailable",
		},
		"no controller has told the next node": {
			func(s *scene) { s.addNode("a", 1) },
			StateWaiting, "a Waiting ControllerBehind",
		},
		"paused": {func(s *scene) {
			s.pool.Spec.Paused = true
			s.addNode("a", 1)
			s.addNode("b", 1)
		}, StatePaused, "a,b Waiting Paused"},
		"failed": {func(s *scene) {
			s.addNode("a", 1)
			s.addUpdatingNode("b", mcv1.StateDegraded)
		}, StateDegraded, "b Failed NodeFailed; a Waiting Halted"},
		"a blocked drain comes before nodes that update": {func(s *scene) {
			s.addNode("a", 1)
			s.addUpdatingNode("b", mcv1.StateWorking)
			s.addNode("c", 1)
			s.blockers = map[string]*rollout.Blocker{"c": {}}
		}, StateUpdating, "c Waiting DrainBlocked; b Updating Updating; a Waiting MaxUnavailable"},
		"an outdated agent": {func(s *scene) {
			s.addNode("a", 1)
			s.addOutdatedNode("b")
		}, StateWaiting, "a,b Waiting AgentOutdated"},
	} {
		s := midRollout(t)
		c.arrange(s)
		survey, pool := s.survey()
		status := survey.Status(pool)
		var groups []string
		for _, group := range status.Groups() {
			nodes := strings.Join(group.Nodes, ",")
			groups = append(groups, fmt.Sprintf("%s %s %s", nodes, group.Phase, group.Reason.Code))
		}
		if got := strings.Join(groups, "; "); status.State != c.wantState || got != c.wantGroups {
			t.Errorf("%s: got %s with %q, want %s with %q", name, status.State, got, c.wantState, c.wantGroups)
		}
	}
}

func TestAwait(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		// forPool awaits the pool's own manifest, and not the layer's.
		forPool  bool
		wantDone bool
		wantErr  string
	}{
		"in effect": {arrange: func(s *scene) {
			s.addNode("a", 2)
			s.complete(2)
		}, wantDone: true},
		"the controller has not seen the last node back": {arrange: func(s *scene) { s.addNode("a", 2) }},

		"a node to go":      {arrange: func(s *scene) { s.addNode("a", 1) }},
		"a pause":           {arrange: func(s *scene) { s.pool.Spec.Paused = true }},
		"an outdated agent": {arrange: func(s *scene) { s.addOutdatedNode("a") }},
		"a failure": {
			arrange: func(s *scene) { s.addUpdatingNode("a", mcv1.StateDegraded) },
			wantErr: "node a failed",
		},
		"an unsupported feature": {
			arrange: func(s *scene) { s.addNode("a", 1).Annotations[mcv1.UnsupportedAnnotation] = "kernelArguments" },
			wantErr: "cannot apply kernelArguments",
		},
		"an invalid pool": {
			arrange: func(s *scene) { s.pool.Spec.MaxUnavailable = new(intstr.FromString("many")) },
			wantErr: "spec.maxUnavailable",
		},
		"a layer that no pool takes":    {arrange: func(s *scene) { s.layer.Labels = nil }, wantErr: "reaches no pool"},
		"a pin keeps a layer away":      {arrange: func(s *scene) { s.pin(1) }, wantErr: "is pinned to"},
		"but not the pool's own change": {arrange: func(s *scene) { s.pin(1) }, forPool: true, wantDone: true},
	} {
		s := midRollout(t)
		c.arrange(s)
		manifest := dryrun.Manifest{Object: s.layer}
		if c.forPool {
			manifest = dryrun.Manifest{Object: s.pool}
		}
		survey, _ := s.survey()
		verdict, err := survey.Await([]dryrun.Manifest{manifest})
		if !isError(err, c.wantErr) {
			t.Errorf("%s: got the error %v, want %q", name, err, c.wantErr)
		}
		if err == nil && (verdict.Done != c.wantDone || len(verdict.Pools) != 1) {
			t.Errorf("%s: got %+v", name, verdict)
		}
	}
}
