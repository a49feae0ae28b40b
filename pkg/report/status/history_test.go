package status

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func TestPrevious(t *testing.T) {
	for name, c := range map[string]struct {
		completed int
		arrange   func(*scene)
		want      int
	}{
		"the first config has none": {1, func(*scene) {}, 0},
		"at rest":                   {3, func(*scene) {}, 2},
		"in mid-rollout":            {3, func(s *scene) { s.start(4) }, 3},
		"an attempt that never completed is passed over": {2, func(s *scene) {
			s.start(3)
			s.start(4)
			s.complete(4)
		}, 2},
		"and is not used when the right one was pruned": {2, func(s *scene) {
			s.start(3)
			s.start(4)
			s.complete(4)
			delete(s.stored, 2)
		}, 0},
		"a rollback that is under way": {3, func(s *scene) { s.pin(2) }, 1},
		"a rollback that is complete": {3, func(s *scene) {
			s.pin(2)
			s.complete(2)
		}, 1},
		"a third rollback": {4, func(s *scene) {
			s.pin(3)
			s.complete(3)
			s.pin(2)
			s.complete(2)
		}, 1},
		"a pin on the oldest config": {3, func(s *scene) { s.pin(1) }, 0},
		"under a pin, not what the objects give": {3, func(s *scene) {
			s.start(2)
			s.pin(3)
		}, 1},
		"under a pin, not a config that is being deleted": {4, func(s *scene) {
			s.pin(3)
			s.stored[2].DeletionTimestamp = &metav1.Time{Time: noon}
		}, 1},
		"under a pin, not a config that reached no node": {4, func(s *scene) {
			s.pin(3)
			s.stored[2].Annotations = nil
		}, 1},
		"under a pin, not another pool's config": {3, func(s *scene) {
			s.pin(2)
			s.stored[1].Name = mcv1.RenderedName("gpu", contents(1).Hash())
		}, 0},
	} {
		s := newScene(t, c.completed)
		c.arrange(s)
		survey, pool := s.survey()
		if got := survey.Previous(pool); got != nameOf(c.want) {
			t.Errorf("%s: got %q, want version %d", name, got, c.want)
		}
	}
}

func TestHistoryMarksTheTargetTheRenderAndTheRollback(t *testing.T) {
	s := newScene(t, 3)
	s.pin(2)
	s.addNode("a", 3)
	s.addNode("b", 2)
	s.addNode("c", 2)
	survey, pool := s.survey()
	got := survey.History(pool)
	want := []Revision{
		{Name: nameOf(3), RolledOut: "2027-03-01T03:00:00Z", Nodes: 1, Current: true},
		{Name: nameOf(2), RolledOut: "2027-03-01T02:00:00Z", Nodes: 2, Target: true},
		{Name: nameOf(1), RolledOut: "2027-03-01T01:00:00Z", Rollback: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestResolve(t *testing.T) {
	survey, _ := newScene(t, 2).survey()
	for _, c := range []struct{ word, pool, want, wantErr string }{
		{word: worker, want: nameOf(2)},
		{word: nameOf(1), want: nameOf(1)},
		{word: contents(1).Hash()[:8], want: nameOf(1)},
		{word: contents(1).Hash()[:8], pool: worker, want: nameOf(1)},
		{word: contents(1).Hash()[:8], pool: "gpu", wantErr: "pool gpu has no rendered config"},
		{word: "rendered-", wantErr: "any of 2 configs"},
		{word: "", wantErr: "there is no pool or rendered config"},
	} {
		got, err := survey.Resolve(c.word, c.pool)
		if got != c.want || !isError(err, c.wantErr) {
			t.Errorf("%q in %q: got %q and the error %v", c.word, c.pool, got, err)
		}
	}
}

// isError reports whether an error says something, or is nil if that is empty.
func isError(err error, says string) bool {
	if says == "" {
		return err == nil
	}
	return err != nil && strings.Contains(err.Error(), says)
}
