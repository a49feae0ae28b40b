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
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// Node is what a rollout reads of a Node. It is comparable, and equal before and
// after a heartbeat.
type Node struct {
	Name    string
	Zone    string
	Created time.Time
	// Runtime is empty if the node does not report one.
	Runtime mcv1.ContainerRuntime

	Ready    bool
	Cordoned bool
	// OwnCordon says that Laminate has marked a cordon as its own.
	OwnCordon bool
	// Unconfigured says that the node has the taint of one that awaits its first config.
	Unconfigured bool
	Held         bool
	HoldReason   string

	// What the rollout controller has told the node.
	Desired string
	Attempt string
	// desiredPool is the pool in the name of Desired, if any. Every pass asks for it.
	desiredPool string

	// What the agent reports.
	Current      string
	State        string
	AgentReason  string
	LastAttempt  string
	Drift        string
	Unsupported  string
	Capabilities protocol.Capabilities
	Rebooting    bool

	// The drain handshake.
	DesiredDrain  string
	AppliedDrain  string
	DrainBlocked  string
	DrainStarted  mcv1.Timestamp
	DrainFinished mcv1.Timestamp
}

// ReadNode extracts what a rollout reads.
func ReadNode(node *corev1.Node) *Node {
	annotations := node.Annotations
	holdReason, held := mcv1.HoldOf(node)
	runtime, _, _ := strings.Cut(node.Status.NodeInfo.ContainerRuntimeVersion, "://")
	if runtime == "cri-o" {
		runtime = string(mcv1.RuntimeCRIO)
	}
	return &Node{
		Name:          node.Name,
		Zone:          node.Labels[corev1.LabelTopologyZone],
		Created:       node.CreationTimestamp.UTC(),
		Runtime:       mcv1.ContainerRuntime(runtime),
		Ready:         isReady(node.Status.Conditions),
		Cordoned:      node.Spec.Unschedulable,
		OwnCordon:     annotations[mcv1.CordonedAnnotation] != "",
		Unconfigured:  slices.ContainsFunc(node.Spec.Taints, IsUnconfiguredTaint),
		Held:          held,
		HoldReason:    holdReason,
		Desired:       annotations[mcv1.DesiredConfigAnnotation],
		Attempt:       annotations[mcv1.DesiredAttemptAnnotation],
		desiredPool:   poolOfConfig(annotations[mcv1.DesiredConfigAnnotation]),
		Current:       annotations[mcv1.CurrentConfigAnnotation],
		State:         annotations[mcv1.StateAnnotation],
		AgentReason:   annotations[mcv1.ReasonAnnotation],
		LastAttempt:   annotations[mcv1.LastAttemptAnnotation],
		Drift:         annotations[mcv1.DriftAnnotation],
		Unsupported:   annotations[mcv1.UnsupportedAnnotation],
		Capabilities:  protocol.ReadCapabilities(annotations),
		Rebooting:     annotations[mcv1.PostConfigActionAnnotation] == mcv1.Rebooting,
		DesiredDrain:  annotations[mcv1.DesiredDrainAnnotation],
		AppliedDrain:  annotations[mcv1.LastAppliedDrainAnnotation],
		DrainBlocked:  annotations[mcv1.DrainBlockedAnnotation],
		DrainStarted:  mcv1.Timestamp(annotations[mcv1.DrainStartedAnnotation]),
		DrainFinished: mcv1.Timestamp(annotations[mcv1.DrainFinishedAnnotation]),
	}
}

// TrimNode returns a copy of a node with only what a Fleet looks at.
func TrimNode(node *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:              node.Name,
			UID:               node.UID,
			ResourceVersion:   node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp,
			Labels:            node.Labels,
			Annotations:       maps.Clone(node.Annotations),
		},
		Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
	}
	isForeign := func(key, _ string) bool { return !strings.HasPrefix(key, mcv1.Group+"/") }
	maps.DeleteFunc(trimmed.Annotations, isForeign)
	trimmed.Status.NodeInfo.ContainerRuntimeVersion = node.Status.NodeInfo.ContainerRuntimeVersion
	for _, condition := range node.Status.Conditions {
		if decidesReadiness(condition.Type) {
			bare := corev1.NodeCondition{Type: condition.Type, Status: condition.Status}
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, bare)
		}
	}
	return trimmed
}

// IsUnconfiguredTaint reports whether a taint marks a node that awaits its first config.
func IsUnconfiguredTaint(taint corev1.Taint) bool { return taint.Key == mcv1.UnconfiguredTaint }

// decidesReadiness reports whether ReadNode looks at a type of condition.
func decidesReadiness(condition corev1.NodeConditionType) bool {
	return condition == corev1.NodeReady ||
		condition == corev1.NodeDiskPressure ||
		condition == corev1.NodeNetworkUnavailable
}

func isReady(conditions []corev1.NodeCondition) bool {
	ready := false
	for _, condition := range conditions {
		if condition.Type == corev1.NodeReady {
			ready = condition.Status == corev1.ConditionTrue
		} else if decidesReadiness(condition.Type) && condition.Status != corev1.ConditionFalse {
			return false
		}
	}
	return ready
}

// Runs reports whether the node is Done on a config and is asked for no other.
func (n *Node) Runs(config string) bool { return n.Desired == config && n.isDone() }

// wasTold reports whether the node has been told of an admission.
func (n *Node) wasTold(admission *mcv1.Admission) bool {
	return n.Desired == admission.Config && n.Attempt == admission.Attempt
}

// answered reports whether the agent's state and reason are about the latest request.
// The admission is nil for a node that has none.
func (n *Node) answered(admission *mcv1.Admission) bool {
	if admission != nil && !n.wasTold(admission) {
		return false
	}
	if n.LastAttempt != "" {
		config, attempt, _ := strings.Cut(n.LastAttempt, "/")
		return config == n.Desired && attempt == n.Attempt
	}
	// With an agent that omits lastAttempt, all is an answer but the failure that the
	// node already had when it was admitted.
	return admission == nil || admission.PriorFailure == "" || admission.PriorFailure != n.failureDigest()
}

// isDone reports whether the agent has finished the last thing that the node was told.
func (n *Node) isDone() bool {
	return n.Desired != "" && n.Current == n.Desired && n.State == mcv1.StateDone && n.answered(nil)
}

func (n *Node) isMidUpdate() bool { return n.Desired != "" && !n.isDone() }

// isBackFrom reports whether an admitted node is in service again. The node must be ready,
// so that one which a config broke keeps its place in the budget. That holds even for a
// new leader whose cache has not seen the node break.
func (n *Node) isBackFrom(admission *mcv1.Admission) bool {
	return n.wasTold(admission) && n.isDone() && n.Ready && !n.OwnCordon
}

// isOutOfService goes by the Node alone. A node that is admitted but not yet told counts
// against maxUnavailable, and yet is still in service.
func (n *Node) isOutOfService() bool {
	return !n.Ready || n.Cordoned || n.reportsFailure() || n.isMidUpdate()
}

func (n *Node) reportsFailure() bool {
	return n.State == mcv1.StateDegraded || n.State == mcv1.StateUnreconcilable
}

// failureDigest identifies the failure that the agent reports. It is empty for none.
func (n *Node) failureDigest() string {
	if !n.reportsFailure() {
		return ""
	}
	sum := sha256.Sum256([]byte(n.State + "\n" + n.AgentReason))
	return hex.EncodeToString(sum[:6])
}

// asksFor reports whether the agent waits for a request with this prefix to be carried out.
func (n *Node) asksFor(prefix string) bool {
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

// poolOfConfig returns the pool in a rendered config's name, or nothing for any other name.
func poolOfConfig(config string) string {
	pool, _ := mcv1.RenderedPool(config)
	return pool
}
