package plan

import (
	"fmt"
	"slices"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/diff"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/report/status"
)

// comparison is one cluster before and after a change.
type comparison struct {
	before, after *status.Survey
	secrets       explain.Secrets
	changed       map[finding.Object]bool
}

func newComparison(before *status.Survey, objects evaluate.Objects, secrets explain.Secrets) *comparison {
	cluster := before.Cluster
	cluster.Objects = objects
	return &comparison{
		before:  before,
		after:   status.New(cluster, before),
		secrets: secrets,
		changed: map[finding.Object]bool{},
	}
}

func (c *comparison) report(changes []dryrun.ObjectChange) *Report {
	report := &Report{
		Offline: c.before.Offline(),
		Objects: append([]dryrun.ObjectChange{}, changes...), // in JSON an empty list, never null
		Pools:   []Pool{},
	}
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
	for _, pool := range c.before.Snapshot.Pools {
		name := pool.Object.Name
		if c.after.Snapshot.Pool(name) == nil {
			deleted := Pool{Name: name, Op: actions.Removed, From: c.before.TargetName(pool), Notes: c.departures(name)}
			report.Pools = append(report.Pools, deleted)
		}
	}
	return report
}

// findings leaves out earlier warnings, and earlier errors in objects that the request does
// not name: neither is this change's fault. A pool's obstacles name such an error if it
// stops the pool.
func (c *comparison) findings(request dryrun.Request) finding.List {
	earlier := map[finding.Finding]bool{}
	for _, found := range allFindings(c.before) {
		earlier[found] = true
	}
	named := map[finding.Object]bool{}
	for _, manifest := range request.Manifests {
		named[evaluate.IDOf(manifest.Object)] = true
	}
	return slices.DeleteFunc(allFindings(c.after), func(found finding.Finding) bool {
		isErrorInRequest := !found.Warning && named[found.Object]
		return earlier[found] && !isErrorInRequest
	})
}

func allFindings(survey *status.Survey) finding.List {
	all := survey.Snapshot.Faults()
	for _, pool := range survey.Snapshot.Pools {
		// A target has its pool's findings and, in front of them, one for a bad pin.
		if target := survey.Target(pool); len(target.Findings) > len(pool.Findings) {
			all = append(all, target.Findings[0])
		}
	}
	return all
}

// pool compares a pool that exists after the change with the same pool before.
func (c *comparison) pool(pool *evaluate.Pool) (result Pool, affected bool) {
	result = Pool{Name: pool.Object.Name, Op: actions.Added, To: c.after.TargetName(pool), Rendered: pool.Name}
	old := c.before.Snapshot.Pool(result.Name)
	if old != nil {
		result.Op = actions.Changed
		result.From = c.before.TargetName(old)
	}
	arrivals := c.arrivals(result.Name)
	result.Notes = slices.Concat(arrivals, c.departures(result.Name))

	edited := c.changed[pool.Source()]
	sameInvalidConfigs := old != nil && slices.Equal(old.InvalidConfigs, pool.InvalidConfigs)
	sameLayers := old != nil && slices.Equal(old.Layers, pool.Layers)
	if sameLayers && sameInvalidConfigs && !edited && len(result.Notes) == 0 {
		return result, false
	}

	c.describeChanges(&result, old, pool)
	newTarget := result.From != result.To
	if newTarget || edited || len(arrivals) > 0 {
		c.forecast(&result, pool)
	}
	result.addPoolObstacles(pool)

	rendersAsBefore := old != nil && pool.Name != "" && pool.Name == old.Name
	hasRemarks := len(result.Shifts) > 0 || len(result.Notes) > 0
	return result, edited || newTarget || hasRemarks || !rendersAsBefore || !sameInvalidConfigs
}

// describeChanges fills in what changes in a pool's config, and because of whom. For a new
// pool, old is nil.
func (c *comparison) describeChanges(result *Pool, old, pool *evaluate.Pool) {
	from, to := result.From, result.To
	switch {
	case pool.Name == "" && from == to:
		return
	case old == nil:
		// A new pool's nodes come from another pool, and already have most of what it inherits.
		if nodes := c.after.Fleet.Members(result.Name).Nodes; len(nodes) > 0 {
			from = nodes[0].Current
		}
	case from == to && old.Name != "":
		from, to = old.Name, pool.Name // under a pin, this is what will follow the pin's removal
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
	// Only a config that the objects give has layers to ask. A pinned config has none.
	fromHasLayers := old == nil || from == old.Name
	if fromHasLayers && to == pool.Name {
		c.attributeChanges(result, old, pool)
	}
}

// attributeChanges names the objects behind each change, and those that lose or come back.
func (c *comparison) attributeChanges(result *Pool, old, pool *evaluate.Pool) {
	var before []*explain.Entry
	if old != nil {
		before = explain.Entries(old, c.secrets)
	}
	after := explain.Entries(pool, c.secrets)
	result.Shifts = explain.Shifts(before, after)
	blamed := explain.Blame(before, after)
	for i := range result.Changes {
		result.Changes[i].Sources = blamed[result.Changes[i].Item]
	}
}

// arrivals describes the nodes that come to a pool from elsewhere.
func (c *comparison) arrivals(pool string) []string {
	moves := membersElsewhere(pool, c.after, c.before)
	return describeMoves(moves, "joins from pool %s: %s", "joins from no pool: %s")
}

func (c *comparison) departures(pool string) []string {
	moves := membersElsewhere(pool, c.before, c.after)
	return describeMoves(moves, "leaves for pool %s: %s", "leaves for no pool, and keeps its config: %s")
}

// membersElsewhere finds the nodes that are in a pool here and not there. It groups them by
// their pool there, with "" for none.
func membersElsewhere(pool string, here, there *status.Survey) map[string][]string {
	members := here.Fleet.Members(pool)
	if members == nil {
		return nil
	}
	byPool := map[string][]string{}
	for _, node := range members.Nodes {
		otherPool := ""
		if other := there.Fleet.PoolOf(node.Name); other != nil {
			otherPool = other.Name
		}
		if otherPool != pool {
			byPool[otherPool] = append(byPool[otherPool], node.Name)
		}
	}
	return byPool
}

func describeMoves(nodesByPool map[string][]string, poolFormat, noPoolFormat string) (notes []string) {
	for pool, nodes := range nodesByPool {
		slices.Sort(nodes)
		if pool == "" {
			notes = append(notes, fmt.Sprintf(noPoolFormat, lists.FewNames(nodes)))
		} else {
			notes = append(notes, fmt.Sprintf(poolFormat, pool, lists.FewNames(nodes)))
		}
	}
	slices.Sort(notes)
	return notes
}
