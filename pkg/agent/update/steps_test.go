package update

import (
	"maps"
	"slices"
	"testing"

	"github.com/laminate-project/laminate/pkg/node/actions"
)

func TestBothTablesHaveTheSameSteps(t *testing.T) {
	if handled := slices.Sorted(maps.Keys(handlers)); !slices.Equal(handled, actions.Types()) {
		t.Errorf("the agent handles %v, but plans have %v", handled, actions.Types())
	}
	for kind, how := range handlers {
		if how.do == nil || how.undo == nil || how.inRollback == nil {
			t.Errorf("%s needs do, undo and inRollback", kind)
		}
	}
}
