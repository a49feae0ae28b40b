package status

import (
	"fmt"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Verdict is how far some objects are in effect.
type Verdict struct {
	// Done says that they are, on every node.
	Done bool `json:"done"`
	// Pools are those that they reach.
	Pools []PoolStatus `json:"pools"`
	// Overridden are the settings of theirs that lose to another object's.
	Overridden []string `json:"overridden,omitempty"`
}

// Await says whether manifests are in effect on every node, and fails if they cannot
// be without a person's help. It works out from the objects what the nodes must run,
// so no status that was written before they were applied can mislead it.
func (s *Survey) Await(manifests []dryrun.Manifest) (Verdict, error) {
	if err := s.checkStored(manifests); err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Done: true}
	wanted := map[finding.Object]bool{}
	for _, manifest := range manifests {
		if id := evaluate.IDOf(manifest.Object); !dryrun.IsOutput(id) {
			wanted[id] = true
			verdict.Overridden = append(verdict.Overridden, s.overridden(id)...)
		}
	}
	reached, err := s.reachOf(wanted)
	if err != nil {
		return verdict, err
	}
	for _, pool := range s.Snapshot.Pools {
		if !reached.byLayer[pool] && !reached.byPoolObject[pool] {
			continue
		}
		// A pin keeps layers from the nodes, but not a change of the pool itself.
		isPinnedElsewhere := pool.Object.Pin() != "" && pool.Object.Pin() != pool.Name
		if reached.byLayer[pool] && isPinnedElsewhere {
			return verdict, fmt.Errorf("%s", rollout.Pinned(pool.Object))
		}
		status := s.Status(pool)
		if obstacle := status.obstacle(); obstacle != "" {
			return verdict, fmt.Errorf("pool %s: %s", status.Name, obstacle)
		}
		verdict.Done = verdict.Done && status.Complete
		verdict.Pools = append(verdict.Pools, status)
	}
	return verdict, nil
}

// checkStored fails if a manifest is not in the cluster as it is in its file.
func (s *Survey) checkStored(manifests []dryrun.Manifest) error {
	_, changes, err := dryrun.Request{Manifests: manifests}.To(s.Objects)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if change.Op == actions.Added {
			return fmt.Errorf("%s is not in the cluster; apply it first", change.Object)
		}
		if len(change.Fields) > 0 {
			return fmt.Errorf("%s in the cluster differs from the file at %s; apply the file, or see laminate plan",
				change.Object, strings.Join(change.Fields, ", "))
		}
	}
	return nil
}

func (s *Survey) overridden(id finding.Object) (lines []string) {
	if config := s.Snapshot.Config(id); config != nil {
		for _, lost := range config.Overridden() {
			line := fmt.Sprintf("%s: %s is overridden by %s in pool %s", id, lost.Setting, lost.By, lost.Pool)
			lines = append(lines, line)
		}
	}
	return lines
}

// reach is the pools that some objects bear on.
type reach struct {
	// byLayer has the pools that take one of the objects, or a layer generated from one.
	byLayer map[*evaluate.Pool]bool
	// byPoolObject has the pools that are themselves among the objects.
	byPoolObject map[*evaluate.Pool]bool
}

// reachOf fails if one of the objects is invalid, is being deleted, or reaches no pool.
func (s *Survey) reachOf(wanted map[finding.Object]bool) (reach, error) {
	isUnwanted := func(found finding.Finding) bool { return !wanted[found.Object] }
	if findings := slices.DeleteFunc(s.Snapshot.Faults(), isUnwanted); findings.Failed() {
		return reach{}, fmt.Errorf("%s", findings.Errors())
	}
	poolsByLayer := map[finding.Object][]*evaluate.Pool{}
	for _, pool := range s.Snapshot.Pools {
		for _, layer := range pool.Layers {
			poolsByLayer[layer.Object()] = append(poolsByLayer[layer.Object()], pool)
		}
	}
	reached := reach{byLayer: map[*evaluate.Pool]bool{}, byPoolObject: map[*evaluate.Pool]bool{}}
	for _, object := range s.Objects.All() {
		id := evaluate.IDOf(object)
		if !wanted[id] {
			continue
		}
		if object.GetDeletionTimestamp() != nil {
			return reach{}, fmt.Errorf("%s is being deleted; apply it again once it is gone", id)
		}
		if id.Kind == mcv1.KindMachineConfigPool {
			reached.byPoolObject[s.Snapshot.Pool(id.Name)] = true
			continue
		}
		var pools []*evaluate.Pool
		if id.Kind == mcv1.KindMachineConfig {
			pools = poolsByLayer[id]
		} else if config := s.Snapshot.Config(id); config != nil {
			pools = config.Reaches
		}
		if len(pools) == 0 {
			return reach{}, fmt.Errorf("%s reaches no pool; compare its labels or selector with the pools'", id)
		}
		for _, pool := range pools {
			reached.byLayer[pool] = true
		}
	}
	return reached, nil
}

// obstacle says why waiting will not bring a pool to its target. A pause, a window and
// a disruption budget all end with no change to the objects, so they are no obstacle.
func (p PoolStatus) obstacle() string {
	haltedBy := p.decision.Status.Progress.HaltedBy
	for _, node := range p.Nodes {
		if node.Name == haltedBy && node.Phase == rollout.Failed {
			return fmt.Sprintf("node %s failed: %s", node.Name, node.Reason)
		}
	}
	for _, problem := range p.decision.Problems {
		if p.isObstacle(problem) {
			return problem.String()
		}
	}
	for _, node := range p.Nodes {
		if node.Phase == rollout.Waiting && rollout.NeedsPerson(node.Reason) {
			return fmt.Sprintf("node %s: %s", node.Name, node.Reason)
		}
	}
	return ""
}

func (p PoolStatus) isObstacle(problem rollout.Reason) bool {
	switch problem.Code {
	case rollout.ReasonContested:
		return false // such a node is not a member
	case rollout.ReasonAgentOutdated:
		return false // an upgrade of the agents may be under way
	case rollout.ReasonRenderFailed:
		return !p.followsPin // a pin is rolled out whatever is wrong with the objects
	default:
		return true
	}
}
