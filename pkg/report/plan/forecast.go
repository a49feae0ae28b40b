package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Node is one node's way to its pool's target, from the config that it runs now.
type Node struct {
	Name string `json:"name"`
	From string `json:"from"`
	Step
}

// Obstacle is something that stops a pool's rollout, or that of some of its nodes.
type Obstacle struct {
	rollout.Reason
	Nodes []string `json:"nodes,omitempty"`
}

func (c *comparison) step(from, to string) Step {
	fromConfig, toConfig := c.after.Config(from), c.after.Config(to)
	if fromConfig == nil || toConfig == nil {
		return Step{Disruption: Unknown, drains: true}
	}
	return NewStep(fromConfig, toConfig)
}

// forecast fills in what the pool's nodes do, when, and what is in their way.
func (c *comparison) forecast(result *Pool, pool *evaluate.Pool) {
	if result.To == "" {
		return
	}
	// On a cluster, a pool with no earlier target has no one start: each node has its own.
	hasStart := result.From != "" || c.after.Offline()
	if hasStart && result.From != result.To {
		result.Step = new(c.step(result.From, result.To))
	}
	forecast := c.after.Forecast(pool)
	c.addNodes(result, forecast)
	result.Waves = forecast.Waves()
	if forecast.Budget > 0 {
		result.addNodesInNoWave()
	}
	if c.after.Offline() && result.Step != nil {
		result.addUnsupported()
		result.noteHosts(append(result.nodeSteps(), *result.Step))
	} else {
		result.noteHosts(result.nodeSteps())
	}
	for _, reason := range forecast.Problems {
		result.addObstacle(reason)
	}
	if result.drains() {
		result.noteWindows(pool.Object)
	}
	// An obstacle to every node is the pool's, and lists no nodes.
	for i := range result.Obstacles {
		if obstacle := &result.Obstacles[i]; len(obstacle.Nodes) == len(result.Nodes) {
			obstacle.Nodes = nil
		}
	}
}

// addNodes adds each node that is to be updated, with its step and its obstacles.
func (c *comparison) addNodes(result *Pool, forecast rollout.Forecast) {
	stepFrom := map[string]Step{}
	for _, node := range forecast.NodeStatuses {
		if node.Phase == rollout.Updated {
			continue
		}
		if _, known := stepFrom[node.Current]; !known {
			stepFrom[node.Current] = c.step(node.Current, result.To)
		}
		result.Nodes = append(result.Nodes, Node{Name: node.Name, From: node.Current, Step: stepFrom[node.Current]})
		for _, reason := range forecast.Obstacles[node.Name] {
			result.addObstacle(*reason, node.Name)
		}
	}
}

func (p *Pool) nodeSteps() (steps []Step) {
	for _, node := range p.Nodes {
		steps = append(steps, node.Step)
	}
	return steps
}

func (p *Pool) drains() bool {
	if p.Step != nil && p.Step.drains {
		return true
	}
	return slices.ContainsFunc(p.Nodes, func(node Node) bool { return node.drains })
}

func (p *Pool) noteWindows(pool *mcv1.MachineConfigPool) {
	for _, window := range pool.Spec.Rollout.Windows {
		when := fmt.Sprintf("%s from %q %s", window.Duration, window.Cron, window.TimeZone)
		p.Notes = append(p.Notes, strings.TrimSpace("drains start only in a window: "+when))
	}
}

// addNodesInNoWave finds the nodes whose turn never comes, since others use up the budget.
func (p *Pool) addNodesInNoWave() {
	reason := rollout.Reason{
		Code:    rollout.ReasonMaxUnavailable,
		Message: "nodes that are cordoned or not ready use up maxUnavailable",
		Remedy:  "bring them back, or raise it",
	}
	inWave := sets.New(slices.Concat(p.Waves...)...)
	for _, node := range p.Nodes {
		if !inWave.Has(node.Name) {
			p.addObstacle(reason, node.Name)
		}
	}
}

// addPoolObstacles adds what keeps a change from a pool's nodes, whether or not there are any.
func (p *Pool) addPoolObstacles(pool *evaluate.Pool) {
	sameTarget := p.From == p.To
	hasWork := !sameTarget || len(p.Nodes) > 0
	if hold := rollout.Hold(pool.Object); hold != nil && hasWork {
		p.addObstacle(*hold)
	}
	if pinned := rollout.Pinned(pool.Object); pinned != nil && sameTarget && p.To != pool.Name {
		p.addObstacle(*pinned)
	}
	if pool.Name == "" && sameTarget {
		p.addObstacle(*rollout.RenderFailure(pool.Findings))
	}
}

// addObstacle records a reason once, with every node that the reason stops.
func (p *Pool) addObstacle(reason rollout.Reason, nodes ...string) {
	if p.obstacleIndex == nil {
		p.obstacleIndex = map[rollout.Reason]int{}
	}
	i, seen := p.obstacleIndex[reason]
	if !seen {
		i = len(p.Obstacles)
		p.obstacleIndex[reason] = i
		p.Obstacles = append(p.Obstacles, Obstacle{Reason: reason})
	}
	p.Obstacles[i].Nodes = append(p.Obstacles[i].Nodes, nodes...)
}
