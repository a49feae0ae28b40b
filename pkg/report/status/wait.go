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
	reached, err := s.reach(wanted)
	if err != nil {
		return verdict, err
	}
	for _, pool := range s.Snapshot.Pools {
		byLayer, isReached := reached[pool]
		if !isReached {
			continue
		}
		if byLayer && pool.Object.Pin() != "" && pool.Object.Pin() != pool.Name {
			return verdict, fmt.Errorf("%s", rollout.Pinned(pool.Object))
		}
		status := s.Status(pool)
		if why := status.obstacle(); why != "" {
			return verdict, fmt.Errorf("pool %s: %s", status.Name, why)
		}
		verdict.Done = verdict.Done && status.Complete
		verdict.Pools = append(verdict.Pools, status)
	}
	return verdict, nil
}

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
			return fmt.Errorf("%s in the cluster differs from the file at %s; apply the file, or see laminate plan", change.Object, strings.Join(change.Fields, ", "))
		}
	}
	return nil
}

func (s *Survey) overridden(id finding.Object) (lines []string) {
	if config := s.Snapshot.Config(id); config != nil {
		for _, lost := range config.Overridden() {
			lines = append(lines, fmt.Sprintf("%s: %s is overridden by %s in pool %s", id, lost.Setting, lost.By, lost.Pool))
		}
	}
	return lines
}

// reach returns the pools that some objects bear on, and for each whether one of them
// is among its layers and not just the pool itself.
func (s *Survey) reach(wanted map[finding.Object]bool) (map[*evaluate.Pool]bool, error) {
	findings := slices.DeleteFunc(s.Snapshot.Faults(), func(found finding.Finding) bool { return !wanted[found.Object] })
	if findings.Failed() {
		return nil, fmt.Errorf("%s", findings.Errors())
	}
	takers := map[finding.Object][]*evaluate.Pool{}
	for _, pool := range s.Snapshot.Pools {
		for _, layer := range pool.Layers {
			takers[layer.Object()] = append(takers[layer.Object()], pool)
		}
	}
	reached := map[*evaluate.Pool]bool{}
	for _, object := range s.Objects.All() {
		id := evaluate.IDOf(object)
		var pools []*evaluate.Pool
		switch config := s.Snapshot.Config(id); {
		case !wanted[id]:
			continue
		case object.GetDeletionTimestamp() != nil:
			return nil, fmt.Errorf("%s is being deleted; apply it again once it is gone", id)
		case id.Kind == mcv1.KindMachineConfigPool:
			reached[s.Snapshot.Pool(id.Name)] = reached[s.Snapshot.Pool(id.Name)]
			continue
		case id.Kind == mcv1.KindMachineConfig:
			pools = takers[id]
		case config != nil:
			pools = config.Reaches
		}
		if len(pools) == 0 {
			return nil, fmt.Errorf("%s reaches no pool; compare its labels or selector with the pools'", id)
		}
		for _, pool := range pools {
			reached[pool] = true
		}
	}
	return reached, nil
}

// obstacle says why waiting will not bring a pool to its target. A pause, a window and
// a disruption budget all end with no change to the objects, so they are no such reason.
func (p PoolStatus) obstacle() string {
	halted := p.decision.Status.Progress.HaltedBy
	for _, node := range p.Nodes {
		if node.Name == halted && node.Phase == rollout.Failed {
			return fmt.Sprintf("node %s failed: %s", node.Name, node.Why)
		}
	}
	for _, why := range p.decision.Problems {
		// A pin is rolled out whatever is wrong with the objects.
		if why.Code != rollout.ReasonContested && (why.Code != rollout.ReasonRenderFailed || !p.followsPin) {
			return why.String()
		}
	}
	for _, node := range p.Nodes {
		if node.Phase == rollout.Waiting && rollout.NeedsPerson(node.Why) {
			return fmt.Sprintf("node %s: %s", node.Name, node.Why)
		}
	}
	return ""
}
