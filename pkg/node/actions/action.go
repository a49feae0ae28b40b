package actions

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Action is one thing that a node does. Its JSON is part of the agent's state format.
type Action struct {
	Type mcv1.ActionType `json:"type"`
	// Unit is set for Reload and Restart. In a plan, a component has its Service name here.
	Unit string `json:"unit,omitempty"`
	// Args are what the action works with, such as the new kernel arguments.
	Args []string `json:"args,omitempty"`
}

// DaemonReload has systemd read its units again.
var DaemonReload = Action{Type: mcv1.ActionDaemonReload}

var (
	drain             = Action{Type: mcv1.ActionDrain}
	reboot            = Action{Type: mcv1.ActionReboot}
	clearKubeletState = Action{Type: ActionClearKubeletState}
	restartKubelet    = RestartOf(Kubelet.Service())
)

// RestartOf returns the action that restarts a unit.
func RestartOf(unit string) Action { return Action{Type: mcv1.ActionRestart, Unit: unit} }

// ReloadOf returns the action that reloads a unit.
func ReloadOf(unit string) Action { return Action{Type: mcv1.ActionReload, Unit: unit} }

// String gives, for example, "drain" or "restart kubelet.service".
func (a Action) String() string {
	words := []string{string(a.Type)}
	if traits, known := table[a.Type]; known {
		words[0] = traits.Name
	}
	if a.Unit != "" {
		words = append(words, a.Unit)
	}
	return strings.Join(append(words, a.Args...), " ")
}

// Equal reports whether two actions do the same.
func (a Action) Equal(other Action) bool {
	return a.Type == other.Type && a.Unit == other.Unit && slices.Equal(a.Args, other.Args)
}

// In reports whether a list has the action.
func (a Action) In(list []Action) bool { return slices.ContainsFunc(list, a.Equal) }

// actionSet finds an action in constant time, since a config may have 10,000 rules.
type actionSet map[actionKey]bool

type actionKey struct {
	kind       mcv1.ActionType
	unit, args string
}

func keyOf(a Action) actionKey { return actionKey{a.Type, a.Unit, strings.Join(a.Args, "\x00")} }

func setOf(list []Action) actionSet {
	set := actionSet{}
	for _, action := range list {
		set.add(action)
	}
	return set
}

func (s actionSet) add(a Action)      { s[keyOf(a)] = true }
func (s actionSet) has(a Action) bool { return s[keyOf(a)] }
