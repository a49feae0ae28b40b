package actions

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// The types of action that no onChange rule can name. They are part of the state format.
const (
	// ActionWriteFiles writes and removes every path that an update changes.
	ActionWriteFiles mcv1.ActionType = "WriteFiles"
	// ActionSetKernelArguments gives its Args to the boot loader.
	ActionSetKernelArguments mcv1.ActionType = "SetKernelArguments"
	// ActionClearKubeletState stops the kubelet and deletes the state of its CPU and
	// memory managers. A restart of the kubelet, or a reboot, always follows.
	ActionClearKubeletState mcv1.ActionType = "ClearKubeletState"
	// ActionVerify judges whether the config is in effect.
	ActionVerify mcv1.ActionType = "Verify"
)

// Phase is a place in the order of an update. Within a phase, actions keep the order
// in which they were first asked for.
type Phase int

// The phases, in order. They are not stored, so a new one can go anywhere.
const (
	PhaseDrain Phase = iota + 1
	PhaseFiles
	// PhaseHost changes the host beyond its files, before any service hears of the update.
	PhaseHost
	PhaseDaemonReload
	PhaseServices
	PhaseReboot
	PhaseVerify
)

// Disruption ranks what a plan costs a node.
type Disruption int

// The disruptions, least first.
const (
	None Disruption = iota
	Reload
	Restart
	Drain
	Reboot
	// Unknown is the cost of an action that is not in the table. It ranks as the worst.
	Unknown
)

func (d Disruption) String() string {
	return [...]string{"none", "reload", "restart", "drain", "reboot", "unknown"}[d]
}

// Traits are all that planning knows of one type of action. How the action is done
// and undone is in the agent's table, which has the same types.
type Traits struct {
	// Name is the type as a plan prints it.
	Name       string
	Phase      Phase
	Disruption Disruption
	// Needs are added to every list that has the action.
	Needs []Action
	// CoveredByBoot says that a boot does the same, so that a reboot stands in for the action.
	CoveredByBoot bool
	// BeforeServices says that the action waits for no service. The agent can then finish
	// it early in a boot, while the kubelet and the runtime wait for the agent.
	BeforeServices bool
	// InRules says that an onChange rule may name the type.
	InRules bool
	// OnUnit says that the action needs a Unit.
	OnUnit bool
}

var table = map[mcv1.ActionType]Traits{
	mcv1.ActionDrain: {
		Name: "drain", Phase: PhaseDrain, Disruption: Drain,
		InRules: true,
	},
	ActionWriteFiles: {
		Name: "writefiles", Phase: PhaseFiles, Disruption: None,
		BeforeServices: true,
	},
	ActionSetKernelArguments: {
		Name: "setkernelarguments", Phase: PhaseHost, Disruption: Reboot,
		Needs: []Action{reboot},
	},
	mcv1.ActionDaemonReload: {
		Name: "daemon-reload", Phase: PhaseDaemonReload, Disruption: Reload,
		CoveredByBoot: true, BeforeServices: true, InRules: true,
	},
	mcv1.ActionReload: {
		Name: "reload", Phase: PhaseServices, Disruption: Reload,
		CoveredByBoot: true, InRules: true, OnUnit: true,
	},
	mcv1.ActionRestart: {
		Name: "restart", Phase: PhaseServices, Disruption: Restart,
		CoveredByBoot: true, InRules: true, OnUnit: true,
	},
	ActionClearKubeletState: {
		Name: "clear-kubelet-state", Phase: PhaseServices, Disruption: Restart,
		Needs: []Action{restartKubelet},
	},
	mcv1.ActionReboot: {
		Name: "reboot", Phase: PhaseReboot, Disruption: Reboot,
		Needs: []Action{drain}, InRules: true,
	},
	ActionVerify: {
		Name: "verify", Phase: PhaseVerify, Disruption: None,
	},
}

// ErrUnknown marks an action that this release does not know.
var ErrUnknown = errors.New("unknown action")

// Types lists, sorted, every type of action in the table.
func Types() []mcv1.ActionType { return slices.Sorted(maps.Keys(table)) }

// Traits looks the action up in the table. The error is an ErrUnknown.
func (a Action) Traits() (Traits, error) {
	traits, known := table[a.Type]
	if !known {
		return Traits{Disruption: Unknown}, fmt.Errorf("%w %.64q", ErrUnknown, a.Type)
	}
	if traits.OnUnit && a.Unit == "" {
		return Traits{Disruption: Unknown}, fmt.Errorf("%w: %s with no unit", ErrUnknown, a.Type)
	}
	return traits, nil
}

// Check returns an ErrUnknown for the first action of a list that is not in the table.
func Check(list []Action) error {
	for _, action := range list {
		if _, err := action.Traits(); err != nil {
			return err
		}
	}
	return nil
}
