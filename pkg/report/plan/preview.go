// Package plan compares a cluster with itself after a change: what each pool gets,
// who overrides whom, what each node does, and what stands in the way.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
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

	// obstacles has the index of each in Obstacles.
	obstacles map[rollout.Reason]int
}

// Apply previews a request.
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

// Compare previews the way to other objects, given which of them have changed.
func Compare(before *status.Survey, objects evaluate.Objects, changes []dryrun.ObjectChange, secrets explain.Secrets) (*Report, error) {
	report := newComparison(before, objects, secrets).report(changes)
	return report, before.Err()
}

func newComparison(before *status.Survey, objects evaluate.Objects, secrets explain.Secrets) *comparison {
	cluster := before.Cluster
	cluster.Objects = objects
	return &comparison{before: before, after: status.New(cluster, before), secrets: secrets, changed: map[finding.Object]bool{}}
}

func (c *comparison) report(changes []dryrun.ObjectChange) *Report {
	before := c.before
	report := &Report{Offline: before.Offline(), Objects: append([]dryrun.ObjectChange{}, changes...), Pools: []Pool{}}
	if len(changes) == 0 {
		return report
	}
	for _, change := range changes {
		c.changed[change.Object] = true
	}
	for _, pool := range c.after.Snapshot.Pools {
		if result, affected := c.pool(pool); affected {
			report.Pools = append(report.Pools, result)
		}
	}
	for _, pool := range before.Snapshot.Pools {
		if name := pool.Object.Name; c.after.Snapshot.Pool(name) == nil {
			report.Pools = append(report.Pools, Pool{Name: name, Op: actions.Removed, From: before.Goal(pool), Notes: c.departures(name)})
		}
	}
	return report
}

// TouchesNodes reports whether any node would get a new config.
func (r *Report) TouchesNodes() bool {
	return slices.ContainsFunc(r.Pools, func(pool Pool) bool { return len(pool.Nodes) > 0 || r.Offline && pool.Step != nil })
}

type comparison struct {
	before, after *status.Survey
	secrets       explain.Secrets
	changed       map[finding.Object]bool
}

// findings leaves out what was wrong before with other objects: it is not this change's
// fault. Where it holds a pool, that pool's obstacles name it.
func (c *comparison) findings(request dryrun.Request) finding.List {
	known, named := map[finding.Finding]bool{}, map[finding.Object]bool{}
	for _, found := range problems(c.before) {
		known[found] = true
	}
	for _, manifest := range request.Manifests {
		named[evaluate.IDOf(manifest.Object)] = true
	}
	return slices.DeleteFunc(problems(c.after), func(found finding.Finding) bool { return known[found] && (found.Warning || !named[found.Object]) })
}

func problems(s *status.Survey) finding.List {
	all := s.Snapshot.Faults()
	for _, pool := range s.Snapshot.Pools {
		if target := s.Target(pool); len(target.Findings) > len(pool.Findings) {
			all = append(all, target.Findings[0]) // its pin's
		}
	}
	return all
}

func (c *comparison) pool(pool *evaluate.Pool) (result Pool, affected bool) {
	result = Pool{Name: pool.Object.Name, Op: actions.Added, To: c.after.Goal(pool), Rendered: pool.Name}
	old := c.before.Snapshot.Pool(result.Name)
	if old != nil {
		result.Op, result.From = actions.Changed, c.before.Goal(old)
	}
	edited := c.changed[pool.Source()]
	moved := c.arrivals(result.Name)
	result.Notes = slices.Concat(moved, c.departures(result.Name))
	sameLayers := old != nil && slices.Equal(old.Layers, pool.Layers)
	if sameLayers && !edited && len(result.Notes) == 0 && slices.Equal(old.InvalidConfigs, pool.InvalidConfigs) {
		return result, false
	}
	c.describe(&result, old, pool)
	if result.From != result.To || edited || len(moved) > 0 {
		c.forecast(&result, pool)
	}
	c.addPoolObstacles(&result, pool)
	return result, edited || result.From != result.To || old == nil || old.Name != pool.Name || pool.Name == "" ||
		len(result.Shifts)+len(result.Notes) > 0 || !slices.Equal(old.InvalidConfigs, pool.InvalidConfigs)
}

// describe fills in what changes in the pool's config, and because of whom.
func (c *comparison) describe(result *Pool, old, pool *evaluate.Pool) {
	from, to := result.From, result.To
	var was []*explain.Entry
	switch {
	case pool.Name == "" && from == to:
		return
	case old == nil:
		// A new pool's nodes come from another, and most of what it inherits is no news to them.
		if nodes := c.after.Fleet.Members(result.Name).Nodes; len(nodes) > 0 {
			from = nodes[0].Current
		}
	case from == to && old.Name != "":
		from, to = old.Name, pool.Name // under a pin, this is what will follow its removal
	case from == "" && old.Name == "":
		result.Notes = append(result.Notes, "the pool did not render before, so there is nothing to compare with")
		return
	}
	fromConfig, toConfig := c.after.Config(from), c.after.Config(to)
	if fromConfig == nil || toConfig == nil {
		result.Notes = append(result.Notes, "one of the two configs is not at hand, so their differences are not shown")
		return
	}
	if from != to {
		result.Changes = diff.Configs(fromConfig, toConfig, c.secrets)
	}
	if to != pool.Name || old != nil && from != old.Name {
		return // a pinned config has no layers to ask
	}
	if old != nil {
		was = explain.Entries(old, c.secrets)
	}
	is := explain.Entries(pool, c.secrets)
	result.Shifts = explain.Shifts(was, is)
	blamed := explain.Blame(was, is)
	for i := range result.Changes {
		result.Changes[i].Sources = blamed[result.Changes[i].Item]
	}
}

// arrivals describes the nodes that come to a pool from elsewhere.
func (c *comparison) arrivals(pool string) []string {
	return moves(c.after, c.before, pool, "joins from pool %s: %s", "joins from no pool: %s")
}

func (c *comparison) departures(pool string) []string {
	return moves(c.before, c.after, pool, "leaves for pool %s: %s", "leaves for no pool, and keeps its config: %s")
}

// moves describes the members of a pool in one survey that are elsewhere in the other.
func moves(here, there *status.Survey, pool, toPool, toNone string) (notes []string) {
	members := here.Fleet.Members(pool)
	if members == nil {
		return nil
	}
	byPool := map[string][]string{}
	for _, node := range members.Nodes {
		if other := cmp.Or(there.Fleet.PoolOf(node.Name), &mcv1.MachineConfigPool{}).Name; other != pool {
			byPool[other] = append(byPool[other], node.Name)
		}
	}
	for other, nodes := range byPool {
		if slices.Sort(nodes); other == "" {
			notes = append(notes, fmt.Sprintf(toNone, lists.FewNames(nodes)))
		} else {
			notes = append(notes, fmt.Sprintf(toPool, other, lists.FewNames(nodes)))
		}
	}
	slices.Sort(notes)
	return notes
}
