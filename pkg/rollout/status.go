package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// newStatus returns the pool's status, given members that have their phases.
func newStatus(a *assessment, maxUnavailable int) mcv1.MachineConfigPoolStatus {
	pool := a.in.Pool
	status := *pool.Status.DeepCopy()
	status.ObservedGeneration = pool.Generation
	status.TargetConfig = a.in.Target
	status.Progress = *a.progress
	setCounts(&status, a.members)

	if status.MachineCount > 0 && status.UpdatedMachineCount == status.MachineCount {
		status.Progress.HaltedBy = ""
	}
	if a.in.Target != "" && !slices.ContainsFunc(a.members, (*member).delaysCompletion) {
		setCompleted(&status, a.in)
	}

	updated, updating := progressConditions(a, &status, maxUnavailable)
	render := renderCondition(a.in)
	nodes := nodeCondition(a, status.Progress.HaltedBy)
	degraded := degradedCondition(a, render, nodes)
	status.Conditions = status.Conditions.Next(pool.Generation, metav1.NewTime(a.in.Now),
		updated, updating, degraded, nodes, render)
	return status
}

func setCounts(status *mcv1.MachineConfigPoolStatus, members []*member) {
	var updated, ready, unavailable, failed int32
	for _, m := range members {
		if m.phase == Updated {
			updated++
			if m.node.Ready && !m.node.Cordoned {
				ready++
			}
		}
		if m.isUnavailable() {
			unavailable++
		}
		if m.phase == Failed {
			failed++
		}
	}
	status.MachineCount = int32(len(members))
	status.UpdatedMachineCount = updated
	status.ReadyMachineCount = ready
	status.UnavailableMachineCount = unavailable
	status.DegradedMachineCount = failed
}

// delaysCompletion reports whether the target is not complete for this node. A node that
// is joining never delays it, or a pool that keeps growing would never complete.
func (m *member) delaysCompletion() bool {
	return !m.node.Unconfigured && (m.phase != Updated || m.admission != nil)
}

// setCompleted makes the target the completed config, which new nodes get.
func setCompleted(status *mcv1.MachineConfigPoolStatus, in *Input) {
	if in.completedConfig() != in.Target {
		status.Progress.PreviousConfig = in.completedConfig()
		status.Configuration = mcv1.Configuration{ObjectReference: corev1.ObjectReference{Name: in.Target}}
	}
	// Only the spec lists the target's layers.
	if inSpec := &in.Pool.Spec.Configuration; inSpec.Name == in.Target {
		status.Configuration = *inSpec.DeepCopy()
	}
}

// poolProblems lists what is wrong with the pool as a whole.
func poolProblems(a *assessment, haltedBy string) []Reason {
	return Known(
		RenderFailure(a.in.Render.Findings),
		a.gates.invalid,
		a.gates.incompatible,
		outdatedAgents(filter(a.members, (*member).waitsForItsAgent)),
		contestedNodes(a.in),
		Halt(a.in.Pool.Name, haltedBy),
	)
}

// RenderFailure says why a pool does not render, or returns nil if it does.
func RenderFailure(findings finding.List) *Reason {
	if !findings.Failed() {
		return nil
	}
	return because(ReasonRenderFailed, "the pool's objects do not render: %s", findings.Errors())
}

func contestedNodes(in *Input) *Reason {
	if len(in.Contested) == 0 {
		return nil
	}
	nodes := firstFew(slices.Sorted(maps.Keys(in.Contested)), ", ", func(node string) string {
		return fmt.Sprintf("%s (%s)", node, strings.Join(in.Contested[node], " and "))
	})
	return because(ReasonContested, "a node that two custom pools select is in neither: %s", nodes).
		withRemedy("change its labels or a nodeSelector")
}
