package plan

import (
	"strings"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Unknown is the disruption of a step whose start or end is not at hand, or which has an
// action from a later release.
var Unknown = actions.Unknown.String()

// Step is what a node does to go from one config to another.
type Step struct {
	// Disruption is none, reload, restart, drain, reboot or Unknown.
	Disruption string           `json:"disruption"`
	Actions    []actions.Action `json:"actions,omitempty"`
	// Wiring are the further actions on a host that has to be made to read the settings, or to stop.
	Wiring []actions.Action `json:"wiring,omitempty"`

	drains bool
	// unsupported are the features that the step needs, and that Laminate's agent applies on no host.
	unsupported []string
}

// NewStep sums up the agent's plan for two configs.
func NewStep(from, to *rendered.Config) Step {
	update := actions.Compute(from, to)
	step := Step{
		Disruption: update.Disruption().String(),
		Actions:    update.Actions,
		Wiring:     update.Wiring(from, to),
		drains:     update.Drains(),
	}
	for _, change := range update.Changes {
		if change.Kind == actions.Feature {
			step.unsupported = append(step.unsupported, change.Name)
		}
	}
	return step
}

func (s Step) String() string {
	if err := actions.Check(s.Actions); err != nil {
		return "unknown, since a rule has an " + err.Error()
	}
	if s.Disruption == Unknown {
		return "unknown, since a config is not at hand"
	}
	if len(s.Actions) == 0 {
		return "no restart"
	}
	words := make([]string, len(s.Actions))
	for i, action := range s.Actions {
		words[i] = action.String()
	}
	return strings.Join(words, ", ")
}
