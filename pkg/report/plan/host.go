package plan

import (
	"fmt"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// noteHosts says where a node may do more than its step, for a reason that only its host knows.
func (p *Pool) noteHosts(steps []Step) {
	before, after := p.maxPodsChange()
	for _, step := range steps {
		for _, action := range step.Wiring {
			if action.Type == mcv1.ActionRestart {
				p.noteOnce("%s also restarts, once, where its agent has to wire these settings in or out", action.Unit)
			}
		}
		if limit, drains := actions.MaxPodsDrain(step.Actions, before, after); drains {
			p.noteOnce("a node that runs more than %d pods is drained first", limit)
		}
	}
}

// addUnsupported stands in for the nodes, which on a cluster say themselves what they cannot apply.
func (p *Pool) addUnsupported() {
	if features := p.Step.unsupported; len(features) > 0 {
		p.addObstacle(rollout.Reason{
			Code:    rollout.ReasonUnsupported,
			Message: "Laminate's agent cannot apply " + strings.Join(features, ", "),
			Remedy:  "take that out of the pool's objects",
		})
	}
}

func (p *Pool) noteOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// maxPodsChange returns the kubelet's maxPods before and after. Each is zero where it is
// not set, and both are if it does not change.
func (p *Pool) maxPodsChange() (before, after int64) {
	number := func(value *explain.Value) (n int64) {
		if value != nil {
			n, _ = value.Data.(int64)
		}
		return n
	}
	for _, change := range p.Changes {
		if change.Kind == explain.KindOf(kubelet.Kind) && change.Name == "maxPods" {
			return number(change.Fields[0].Before), number(change.Fields[0].After)
		}
	}
	return 0, 0
}
