// Package rollout decides, with no client and no clock, which node belongs to
// which pool, which goes next, why the others wait, when a node may be drained,
// what nodes may read, and which rendered configs can go.
package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Node is what a rollout reads of a Node. It is comparable, and equal before and
// after a heartbeat.
type Node struct {
	Name    string
	Zone    string
	Created time.Time
	// Runtime is empty if the node does not report one.
	Runtime mcv1.ContainerRuntime

	Ready        bool
	Cordoned     bool
	OwnCordon    bool
	Unconfigured bool
	Held         bool
	HoldReason   string

	Desired, Attempt string

	Current, State, AgentReason, LastAttempt string
	Drift, Unsupported                       string
	Rebooting                                bool

	DesiredDrain, AppliedDrain, DrainBlocked string
	DrainStarted, DrainFinished              mcv1.Timestamp
}

// ReadNode extracts what a rollout reads.
func ReadNode(node *corev1.Node) *Node {
	notes := node.Annotations
	hold, held := notes[mcv1.HoldAnnotation]
	runtime, _, _ := strings.Cut(node.Status.NodeInfo.ContainerRuntimeVersion, "://")
	if runtime == "cri-o" {
		runtime = string(mcv1.RuntimeCRIO)
	}
	return &Node{
		Name:          node.Name,
		Zone:          node.Labels[corev1.LabelTopologyZone],
		Created:       node.CreationTimestamp.UTC(),
		Runtime:       mcv1.ContainerRuntime(runtime),
		Ready:         ready(node.Status.Conditions),
		Cordoned:      node.Spec.Unschedulable,
		OwnCordon:     notes[mcv1.CordonedAnnotation] != "",
		Unconfigured:  slices.ContainsFunc(node.Spec.Taints, IsUnconfiguredTaint),
		Held:          held,
		HoldReason:    hold,
		Desired:       notes[mcv1.DesiredConfigAnnotation],
		Attempt:       notes[mcv1.DesiredAttemptAnnotation],
		Current:       notes[mcv1.CurrentConfigAnnotation],
		State:         notes[mcv1.StateAnnotation],
		AgentReason:   notes[mcv1.ReasonAnnotation],
		LastAttempt:   notes[mcv1.LastAttemptAnnotation],
		Drift:         notes[mcv1.DriftAnnotation],
		Unsupported:   notes[mcv1.UnsupportedAnnotation],
		Rebooting:     notes[mcv1.PostConfigActionAnnotation] == mcv1.Rebooting,
		DesiredDrain:  notes[mcv1.DesiredDrainAnnotation],
		AppliedDrain:  notes[mcv1.LastAppliedDrainAnnotation],
		DrainBlocked:  notes[mcv1.DrainBlockedAnnotation],
		DrainStarted:  mcv1.Timestamp(notes[mcv1.DrainStartedAnnotation]),
		DrainFinished: mcv1.Timestamp(notes[mcv1.DrainFinishedAnnotation]),
	}
}

// TrimNode returns a copy of a node with only what a Fleet looks at.
func TrimNode(node *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp, Labels: node.Labels, Annotations: maps.Clone(node.Annotations),
		},
		Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
	}
	maps.DeleteFunc(trimmed.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, mcv1.Group+"/") })
	trimmed.Status.NodeInfo.ContainerRuntimeVersion = node.Status.NodeInfo.ContainerRuntimeVersion
	for _, condition := range node.Status.Conditions {
		if decidesReadiness(condition.Type) {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, corev1.NodeCondition{Type: condition.Type, Status: condition.Status})
		}
	}
	return trimmed
}

// IsUnconfiguredTaint reports whether a taint marks a node that awaits its first config.
func IsUnconfiguredTaint(taint corev1.Taint) bool { return taint.Key == mcv1.UnconfiguredTaint }

// decidesReadiness reports whether ReadNode looks at a type of condition.
func decidesReadiness(condition corev1.NodeConditionType) bool {
	return condition == corev1.NodeReady || condition == corev1.NodeDiskPressure || condition == corev1.NodeNetworkUnavailable
}

func ready(conditions []corev1.NodeCondition) bool {
	isReady := false
	for _, condition := range conditions {
		if condition.Type == corev1.NodeReady {
			isReady = condition.Status == corev1.ConditionTrue
		} else if decidesReadiness(condition.Type) && condition.Status != corev1.ConditionFalse {
			return false
		}
	}
	return isReady
}

// Runs reports whether the node is Done on a config and is asked for no other.
func (n *Node) Runs(config string) bool { return n.Desired == config && n.done(nil) }

// Has reports whether the node has been told of an admission.
func (n *Node) Has(admission *mcv1.Admission) bool {
	return n.Desired == admission.Config && n.Attempt == admission.Attempt
}

// answered reports whether state and reason are about the latest request. Here
// and below, the admission is nil for a node that has none.
func (n *Node) answered(admission *mcv1.Admission) bool {
	switch {
	case admission != nil && !n.Has(admission):
		return false
	case n.LastAttempt != "":
		config, attempt, _ := strings.Cut(n.LastAttempt, "/")
		return config == n.Desired && attempt == n.Attempt
	default:
		return admission == nil || admission.PriorFailure == "" || admission.PriorFailure != n.failureDigest()
	}
}

func (n *Node) done(admission *mcv1.Admission) bool {
	return n.Desired != "" && n.Current == n.Desired && n.State == mcv1.StateDone && n.answered(admission)
}

// back reports whether an admitted node is in service again. Readiness is part of
// it so that a node which a config broke keeps its place in the budget even for a
// new leader whose cache has not seen it break.
func (n *Node) back(admission *mcv1.Admission) bool {
	return n.done(admission) && n.Ready && !n.OwnCordon
}

// out reports whether the node, by its own account, is unavailable.
func (n *Node) out() bool {
	return !n.Ready || n.Cordoned || n.reportsFailure() || n.Desired != "" && !n.done(nil)
}

func (n *Node) reportsFailure() bool {
	return n.State == mcv1.StateDegraded || n.State == mcv1.StateUnreconcilable
}

func (n *Node) failureDigest() string {
	if !n.reportsFailure() {
		return ""
	}
	sum := sha256.Sum256([]byte(n.State + "\n" + n.AgentReason))
	return hex.EncodeToString(sum[:6])
}

// asks reports whether the agent waits for a request with this prefix to be carried out.
func (n *Node) asks(prefix string) bool {
	return strings.HasPrefix(n.DesiredDrain, prefix) && n.DesiredDrain != n.AppliedDrain
}

// compareNodes orders by zone, unlabelled nodes last, and then oldest first.
func compareNodes(a, b *Node) int {
	switch {
	case a.Zone == b.Zone:
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
	case a.Zone == "":
		return 1
	case b.Zone == "":
		return -1
	default:
		return strings.Compare(a.Zone, b.Zone)
	}
}

func poolOfConfig(config string) string {
	pool, _ := mcv1.RenderedPool(config)
	return pool
}
