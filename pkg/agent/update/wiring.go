package update

import (
	"bytes"
	"cmp"

	"github.com/laminate-project/laminate/pkg/agent/desired"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// wiringBehind lists, by Source, the wiring that a plan relies on. Drift there is
// put right, or the new settings would not take effect.
func (e *Engine) wiringBehind(promised actions.Plan) (sources []string) {
	for name, managed := range e.state.Paths {
		if managed.Wires == "" {
			continue
		}
		if component, _ := actions.ComponentOf(managed.Wires); promised.ReliesOnWiring(component) {
			sources = append(sources, e.Source(name))
		}
	}
	return sources
}

// actionsBeyondPlan returns what a write needs that no plan can foresee. A plan compares
// two configs, but two sorts of file also depend on the host: wiring, and CRI-O's mirrors.
// The records are those of the path before and after the write.
func (e *Engine) actionsBeyondPlan(write store.Write, old, next store.Managed) ([]actions.Action, error) {
	component, isWiring := actions.ComponentOf(cmp.Or(old.Wires, next.Wires))
	isMirrors := cmp.Or(next.Source, old.Source, write.Path) == mirror.CRIOFile
	if write.Before.Sum == write.After.Sum || (!isWiring && !isMirrors) {
		return nil, nil
	}
	before := write.Before.Data
	after, err := e.contents(write.After)
	if err != nil {
		return nil, err
	}
	if isMirrors {
		return reloadForHostSettings(before, after), nil
	}
	// In a config file of containerd's, only the inserted texts are wiring.
	if component == actions.Containerd && !old.FromProfile && !next.FromProfile {
		editor := e.host(nil).ContainerdEditor()
		before, after = editor.Edits(before), editor.Edits(after)
	}
	needed := actions.Rewire(component, []string{string(before)}, []string{string(after)})
	if _, isInUnit := actions.UnitOf(write.Path); isInUnit && len(needed) > 0 {
		needed = append(needed, actions.DaemonReload)
	}
	return needed, nil
}

// reloadForHostSettings is for CRI-O's mirrors. A file that carries the host's own settings
// changes when the host does, even though the config's file is the same.
func reloadForHostSettings(before, after []byte) []actions.Action {
	header := []byte(desired.CarriedHeader)
	if bytes.HasPrefix(before, header) || bytes.HasPrefix(after, header) {
		return []actions.Action{actions.ReloadOf(actions.CRIO.Service())}
	}
	return nil
}
