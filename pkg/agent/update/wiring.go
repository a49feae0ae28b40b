package update

import (
	"bytes"
	"cmp"
	"fmt"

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
	switch wires := cmp.Or(old.Wires, next.Wires); {
	case write.Before.Sum == write.After.Sum:
		return nil, nil
	case wires != "":
		return e.rewire(write, wires, old.FromProfile || next.FromProfile)
	case cmp.Or(next.Source, old.Source, write.Path) == mirror.CRIOFile:
		after, err := e.contents(write.After)
		return reloadForHostSettings(write.Before.Data, after), err
	default:
		return nil, nil
	}
}

// rewire returns what a service needs after a write to a file of its wiring.
func (e *Engine) rewire(write store.Write, service string, fromProfile bool) ([]actions.Action, error) {
	component, known := actions.ComponentOf(service)
	if !known {
		return nil, fmt.Errorf("%q wires %s, which is unknown; upgrade the agent", write.Path, service)
	}
	// The sums tell an emptied file from none. systemd may still have what that file held.
	before, after := write.Before.Sum, write.After.Sum
	// In a config file of containerd's, only the inserted texts are wiring.
	if component == actions.Containerd && !fromProfile {
		text, err := e.contents(write.After)
		if err != nil {
			return nil, err
		}
		editor := e.host(nil).ContainerdEditor()
		before, after = string(editor.Edits(write.Before.Data)), string(editor.Edits(text))
	}
	needed := actions.Rewire(component, []string{before}, []string{after})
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
