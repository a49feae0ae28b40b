package actions

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/templates"
)

const builtIn = "built-in"

// verdict is what a change needs, and which rule says so.
type verdict struct {
	actions []Action
	rule    string
}

var unmatched = verdict{[]Action{reboot}, NoRule}

// builtInRules is the file templates.ChangeRules.
type builtInRules struct {
	Paths []struct {
		Path    string `json:"path"`
		Actions []struct {
			Type      mcv1.ActionType `json:"type"`
			Component Component       `json:"component"`
		} `json:"actions"`
	} `json:"paths"`
	KubeletKeys struct {
		Restart    []string `json:"restart"`
		ClearState []string `json:"clearState"`
	} `json:"kubeletKeys"`

	set ruleSet
}

// builtIns panics on a mistake in the file, which is embedded and read by every test.
var builtIns = sync.OnceValue(func() (rules builtInRules) {
	if err := yaml.UnmarshalStrict(templates.ChangeRules, &rules); err != nil {
		panic(err)
	}
	rules.set = newRuleSet(nil)
	for _, rule := range rules.Paths {
		var list []Action
		for _, source := range rule.Actions {
			action := Action{Type: source.Type}
			if slices.Contains(Components(), source.Component) {
				action.Unit = source.Component.Service()
			}
			list = append(list, action)
		}
		if err := Check(list); err != nil {
			panic(err)
		}
		rules.set.paths[rule.Path] = list
	}
	return rules
})

// CheckRules returns an ErrUnknown if any onChange rule of a config, whether or not a
// change meets it, has an action that this release does not take from a rule.
func CheckRules(config *rendered.Config) error {
	for _, rule := range config.OnChange {
		for _, action := range actionsOf(rule) {
			traits, err := action.Traits()
			if err != nil {
				return err
			}
			if !traits.InRules {
				return fmt.Errorf("%w %q", ErrUnknown, action.Type)
			}
		}
	}
	return nil
}

// ruleSet has the actions of each rule, by the rule's path or unit.
type ruleSet struct{ paths, units map[string][]Action }

func newRuleSet(rules []mcv1.ChangeRule) ruleSet {
	set := ruleSet{paths: map[string][]Action{}, units: map[string][]Action{}}
	for _, rule := range rules {
		if rule.Unit != "" {
			set.units[rule.Unit] = actionsOf(rule)
		} else {
			set.paths[path.Clean(rule.Path)] = actionsOf(rule)
		}
	}
	return set
}

func actionsOf(rule mcv1.ChangeRule) (actions []Action) {
	for _, source := range rule.Actions {
		action := Action{Type: source.Type}
		switch {
		case source.Type == mcv1.ActionNone:
			continue
		case source.Type == mcv1.ActionReload && source.Reload != nil:
			action.Unit = source.Reload.ServiceName
		case source.Type == mcv1.ActionRestart && source.Restart != nil:
			action.Unit = source.Restart.ServiceName
		}
		actions = append(actions, action)
	}
	return actions
}

// longest returns the rule for a path or the nearest directory above it.
func (r ruleSet) longest(name string) (match string, actions []Action) {
	for {
		if actions, found := r.paths[name]; found {
			return name, actions
		}
		parent := path.Dir(name)
		if parent == name {
			return "", nil
		}
		name = parent
	}
}

// path judges a change at a path, which may be that of a unit or a drop-in.
func (r ruleSet) path(name string) verdict {
	v := unmatched
	if match, actions := builtIns().set.longest(name); match != "" {
		v = r.over(name, match, verdict{actions, builtIn + " " + match})
	} else if match, actions := r.longest(name); match != "" {
		v = verdict{actions, "onChange " + match}
	}
	if unit, isUnit := UnitOf(name); isUnit {
		if actions, found := r.units[unit]; found {
			v = verdict{actions, "onChange " + unit}
		}
		// systemd would otherwise act on the unit as it last read it.
		if slices.ContainsFunc(v.actions, func(a Action) bool { return a.Unit != "" }) {
			v.actions = append([]Action{DaemonReload}, v.actions...)
		}
	}
	return v
}

// over lays the admin's rules over a built-in verdict that covers scope. A rule at
// least as narrow replaces the verdict. A broader rule, say for /etc, only adds actions:
// otherwise that rule would keep kubelet and runtime settings from ever taking effect.
func (r ruleSet) over(name, scope string, base verdict) verdict {
	match, actions := r.longest(name)
	switch {
	case match == "":
		return base
	case len(match) >= len(scope):
		// No rule can ask to clear the state, and with the old state the kubelet would not start.
		if clearKubeletState.In(base.actions) {
			return verdict{slices.Concat(actions, base.actions), "onChange " + match + " and " + base.rule}
		}
		return verdict{actions, "onChange " + match}
	default:
		return verdict{slices.Concat(base.actions, actions), base.rule + " and onChange " + match}
	}
}

// UnitOf names the unit that a path defines, extends or enables.
func UnitOf(name string) (unit string, ok bool) {
	rest, ok := strings.CutPrefix(name, rendered.UnitDir+"/")
	if !ok {
		return "", false
	}
	first, inner, _ := strings.Cut(rest, "/")
	if unit, isDropIn := strings.CutSuffix(first, ".d"); isDropIn || inner == "" {
		return unit, true
	}
	return inner, true
}
