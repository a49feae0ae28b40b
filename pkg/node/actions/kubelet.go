package actions

import (
	"maps"
	"reflect"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

var (
	drainAndRestart = []Action{drain, restartKubelet}
	drainAndClear   = []Action{drain, clearKubeletState, restartKubelet}
)

// kubeletFile adds a change for each top-level key in which a drop-in differs.
func (p *planner) kubeletFile(path string, op Op) {
	rules := p.rulesFor(op)
	before, readBefore := kubeletSettings(p.from.File(path))
	after, readAfter := kubeletSettings(p.to.File(path))
	if !readBefore || !readAfter {
		p.add(Change{Kind: File, Name: path, Op: op}, rules.overKubelet(path, drainAndClear))
		return
	}
	keys := maps.Clone(before)
	maps.Copy(keys, after)
	count := len(p.changes)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		old, had := before[key]
		value, has := after[key]
		if had != has || !reflect.DeepEqual(old, value) {
			change := Change{Kind: KubeletSetting, Name: path, Key: key, Op: opOf(had, has)}
			p.add(change, rules.overKubelet(path, kubeletKeyActions(key)))
		}
	}
	if len(p.changes) == count {
		p.add(Change{Kind: File, Name: path, Op: op}, verdict{rule: builtIn})
	}
}

// kubeletRepair judges putting a whole drop-in back, when any key may have been edited.
func (r ruleSet) kubeletRepair(path string, file *rendered.File) verdict {
	settings, read := kubeletSettings(file)
	if !read {
		return r.overKubelet(path, drainAndClear)
	}
	actions := []Action{restartKubelet}
	for key := range settings {
		actions = append(actions, kubeletKeyActions(key)...)
	}
	return r.overKubelet(path, order(actions))
}

func (r ruleSet) overKubelet(path string, actions []Action) verdict {
	return r.over(path, rendered.KubeletDir, verdict{actions, builtIn})
}

func (r ruleSet) sizing(changesReservations bool) verdict {
	if !changesReservations {
		return verdict{rule: builtIn}
	}
	return r.over(rendered.SizingFile, rendered.SizingFile, verdict{drainAndClear, builtIn})
}

func kubeletKeyActions(key string) []Action {
	switch keys := builtIns().KubeletKeys; {
	case slices.Contains(keys.Restart, key):
		return []Action{restartKubelet}
	case slices.Contains(keys.ClearState, key):
		return drainAndClear
	default:
		return drainAndRestart
	}
}

// kubeletSettings returns the keys of a drop-in, unless they depend on the host or
// cannot be parsed.
func kubeletSettings(file *rendered.File) (settings map[string]any, read bool) {
	if file == nil {
		return map[string]any{}, true
	}
	if file.Contents == nil {
		return nil, false
	}
	settings, err := kubelet.ParseDropIn(file.Text())
	if err != nil {
		return nil, false
	}
	delete(settings, "apiVersion")
	delete(settings, "kind")
	return settings, true
}
