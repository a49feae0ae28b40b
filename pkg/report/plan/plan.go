// Package plan compares a cluster with itself after a change: what each pool gets,
// who overrides whom, what each node does, and what stands in the way. It is pure: all
// that it knows of a cluster comes from a status.Survey.
package plan

import (
	"slices"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/diff"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Report is what a change would do.
type Report struct {
	// Offline says that there is no cluster, so nothing is known about nodes.
	Offline bool                  `json:"offline,omitempty"`
	Objects []dryrun.ObjectChange `json:"objects"`
	// Pools are those that the change bears on.
	Pools []Pool `json:"pools"`
	// Findings are the problems that the change brings, and the errors that it leaves in
	// objects that it names. If one is an error, the change should not be made.
	Findings finding.List `json:"-"`
}

// Pool is what a change does to one pool.
type Pool struct {
	Name string     `json:"name"`
	Op   actions.Op `json:"op"`
	// From and To are the pool's target before and after.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Rendered is what the objects give after. It differs from To under a pin.
	Rendered string            `json:"rendered,omitempty"`
	Changes  []diff.Difference `json:"changes,omitempty"`
	Shifts   []explain.Shift   `json:"precedence,omitempty"`
	// Step is the way from From to To, if they differ.
	Step *Step `json:"step,omitempty"`

	// Nodes are those that will be updated, in order.
	Nodes []Node `json:"nodes,omitempty"`
	// Waves groups them as maxUnavailable would, if each took equally long.
	Waves     [][]string `json:"waves,omitempty"`
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	Notes     []string   `json:"notes,omitempty"`

	// obstacleIndex has the place of each reason in Obstacles.
	obstacleIndex map[rollout.Reason]int
}

// Apply works out what a request would do.
func Apply(before *status.Survey, request dryrun.Request, secrets explain.Secrets) (*Report, error) {
	objects, changes, err := request.To(before.Snapshot.Objects)
	if err != nil {
		return nil, err
	}
	c := newComparison(before, objects, secrets)
	report := c.report(changes)
	report.Findings = c.findings(request)
	return report, before.Err()
}

// Compare works out the way to other objects, given which of them have changed.
func Compare(
	before *status.Survey, objects evaluate.Objects, changes []dryrun.ObjectChange, secrets explain.Secrets,
) (*Report, error) {
	report := newComparison(before, objects, secrets).report(changes)
	return report, before.Err()
}

// TouchesNodes reports whether any node would get a new config.
func (r *Report) TouchesNodes() bool {
	return slices.ContainsFunc(r.Pools, func(pool Pool) bool {
		if r.Offline && pool.Step != nil {
			return true // the pool's nodes are not known, so it is taken to have some
		}
		return len(pool.Nodes) > 0
	})
}
