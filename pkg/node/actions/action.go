package actions

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// The services that built-in rules act on.
const (
	Kubelet    = "kubelet.service"
	Containerd = "containerd.service"
	CRIO       = "crio.service"
)

// ActionClearKubeletState stops the kubelet and deletes the state of its CPU and
// memory managers. A restart of the kubelet, or a reboot, always comes next.
const ActionClearKubeletState mcv1.ActionType = "ClearKubeletState"

// Action is one thing that a node does. The agent stores it.
type Action struct {
	Type mcv1.ActionType `json:"type"`
	// Unit is set for Reload and Restart.
	Unit string `json:"unit,omitempty"`
}

var (
	drain             = Action{Type: mcv1.ActionDrain}
	reboot            = Action{Type: mcv1.ActionReboot}
	daemonReload      = Action{Type: mcv1.ActionDaemonReload}
	clearKubeletState = Action{Type: ActionClearKubeletState}
	restartKubelet    = restart(Kubelet)
)

func restart(unit string) Action { return Action{Type: mcv1.ActionRestart, Unit: unit} }

// String gives, for example, "drain" or "restart kubelet.service".
func (a Action) String() string {
	switch a.Type {
	case mcv1.ActionDaemonReload:
		return "daemon-reload"
	case ActionClearKubeletState:
		return "clear-kubelet-state"
	default:
		return strings.TrimSpace(strings.ToLower(string(a.Type)) + " " + a.Unit)
	}
}

// Disruption ranks what a plan costs a node.
type Disruption int

// The disruptions, least first.
const (
	None Disruption = iota
	Reload
	Restart
	Drain
	Reboot
)

func (d Disruption) String() string {
	return [...]string{"none", "reload", "restart", "drain", "reboot"}[d]
}

// Disruption is what the action alone costs.
func (a Action) Disruption() Disruption {
	switch a.Type {
	case mcv1.ActionReload, mcv1.ActionDaemonReload:
		return Reload
	case mcv1.ActionRestart, ActionClearKubeletState:
		return Restart
	case mcv1.ActionDrain:
		return Drain
	case mcv1.ActionReboot:
		return Reboot
	default:
		return None
	}
}

// Order puts actions in the order in which a node runs them, once each: the drain,
// the daemon-reload, then services as first asked for. A restart stands in for a
// reload of its unit, and a reboot for everything that a boot does anyway.
func Order(actions []Action) []Action {
	wanted := map[Action]bool{}
	for _, action := range actions {
		wanted[action] = true
	}
	if wanted[reboot] {
		if wanted[clearKubeletState] {
			return []Action{drain, clearKubeletState, reboot}
		}
		return []Action{drain, reboot}
	}
	var ordered []Action
	done := map[Action]bool{}
	emit := func(action Action) {
		if wanted[action] && !done[action] {
			ordered, done[action] = append(ordered, action), true
		}
	}
	for _, action := range slices.Concat([]Action{drain, daemonReload}, actions) {
		if action == clearKubeletState || action.Type == mcv1.ActionReload && wanted[restart(action.Unit)] {
			continue
		}
		if action == restartKubelet {
			emit(clearKubeletState)
		}
		emit(action)
	}
	return ordered
}
