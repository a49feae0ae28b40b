package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Unknown is the disruption of a way whose start or end is not at hand.
const Unknown = "unknown"

// Step is what a node does to go from one config to another.
type Step struct {
	// Disruption is none, reload, restart, drain, reboot or Unknown.
	Disruption string           `json:"disruption"`
	Actions    []actions.Action `json:"actions,omitempty"`
	// Wiring are the further actions on a host that has to be made to read the settings, or to stop.
	Wiring []actions.Action `json:"wiring,omitempty"`

	drains bool
	// unsupported are the features that it needs, and that Laminate's agent applies on no host.
	unsupported []string
}

// NewStep sums up the agent's plan for two configs.
func NewStep(from, to *rendered.Config) Step {
	p := actions.Compute(from, to)
	step := Step{Disruption: p.Disruption().String(), Actions: p.Actions, Wiring: p.Wiring(from, to), drains: p.Drains()}
	for _, change := range p.Changes {
		if change.Kind == actions.Feature {
			step.unsupported = append(step.unsupported, change.Name)
		}
	}
	return step
}

func (s Step) String() string {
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

// Node is one node's way to its pool's target, from the config that it runs now.
type Node struct {
	Name string `json:"name"`
	From string `json:"from"`
	Step
}

// Obstacle is something that holds a pool's rollout, or that of some of its nodes.
type Obstacle struct {
	rollout.Reason
	Nodes []string `json:"nodes,omitempty"`
}

func (c *comparison) step(from, to string) Step {
	old, config := c.after.Config(from), c.after.Config(to)
	if old == nil || config == nil {
		return Step{Disruption: Unknown, drains: true}
	}
	return NewStep(old, config)
}

// forecast fills in what the pool's nodes do, when, and what holds them.
func (c *comparison) forecast(result *Pool, pool *evaluate.Pool) {
	if result.To == "" {
		return
	}
	drains := false
	if result.From != result.To && (result.From != "" || c.after.Offline()) {
		result.Step = new(c.step(result.From, result.To))
		drains = result.Step.drains
	}
	forecast, steps := rollout.Foresee(c.after.Input(pool)), map[string]Step{}
	for _, node := range forecast.Nodes {
		if node.Phase == rollout.Updated {
			continue
		}
		if _, known := steps[node.Current]; !known {
			steps[node.Current] = c.step(node.Current, result.To)
		}
		drains = drains || steps[node.Current].drains
		result.Nodes = append(result.Nodes, Node{Name: node.Name, From: node.Current, Step: steps[node.Current]})
		for _, why := range forecast.Obstacles[node.Name] {
			result.block(*why, node.Name)
		}
	}
	result.Waves = forecast.Waves()
	result.noteStranded(forecast.Budget)
	result.noteHosts(c.after.Offline())
	for _, why := range forecast.Problems {
		result.block(why)
	}
	if drains {
		for _, window := range pool.Object.Spec.Rollout.Windows {
			result.Notes = append(result.Notes, strings.TrimSpace(fmt.Sprintf("drains start only in a window: %s from %q %s", window.Duration, window.Cron, window.TimeZone)))
		}
	}
	for i := range result.Obstacles {
		if obstacle := &result.Obstacles[i]; len(obstacle.Nodes) == len(result.Nodes) {
			obstacle.Nodes = nil
		}
	}
}

// noteStranded finds the nodes whose turn never comes, since others use up the budget.
func (p *Pool) noteStranded(budget int) {
	reached := map[string]bool{}
	for _, name := range slices.Concat(p.Waves...) {
		reached[name] = true
	}
	for _, node := range p.Nodes {
		if !reached[node.Name] && budget > 0 {
			p.block(rollout.Reason{
				Code: rollout.ReasonMaxUnavailable, Message: "nodes that are cordoned or not ready use up maxUnavailable", Remedy: "bring them back, or raise it",
			}, node.Name)
		}
	}
}

// addPoolObstacles adds what keeps a change from the nodes, whether or not there are any.
func (c *comparison) addPoolObstacles(result *Pool, pool *evaluate.Pool) {
	if why := rollout.Hold(pool.Object); why != nil && (result.From != result.To || len(result.Nodes) > 0) {
		result.block(*why)
	}
	if why := rollout.Pinned(pool.Object); why != nil && result.From == result.To && result.To != pool.Name {
		result.block(*why)
	}
	if pool.Name == "" && result.From == result.To {
		result.block(*rollout.RenderFailure(pool.Findings))
	}
}

// block records an obstacle once, with every node that it holds.
func (p *Pool) block(why rollout.Reason, nodes ...string) {
	if p.obstacles == nil {
		p.obstacles = map[rollout.Reason]int{}
	}
	i, seen := p.obstacles[why]
	if !seen {
		i, p.obstacles[why], p.Obstacles = len(p.Obstacles), len(p.Obstacles), append(p.Obstacles, Obstacle{Reason: why})
	}
	p.Obstacles[i].Nodes = append(p.Obstacles[i].Nodes, nodes...)
}
