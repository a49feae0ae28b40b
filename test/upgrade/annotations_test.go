package upgrade

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/laminate-project/laminate/test/harness"
)

// The annotations of a Node are spelt out, so that they cannot change along with the constants in pkg/apis.
const (
	prefix           = "machineconfiguration.openshift.io/"
	agentVersion     = prefix + "agentVersion"
	currentConfig    = prefix + "currentConfig"
	desiredAttempt   = prefix + "desiredAttempt"
	desiredConfig    = prefix + "desiredConfig"
	desiredDrain     = prefix + "desiredDrain"
	drift            = prefix + "drift"
	lastAppliedDrain = prefix + "lastAppliedDrain"
	lastAttempt      = prefix + "lastAttempt"
	reason           = prefix + "reason"
	state            = prefix + "state"
)

func annotationsOf(t *testing.T, node string) map[string]string {
	t.Helper()
	return harness.MustGet[corev1.Node](t, node).Annotations
}

// attemptOf is what the controller asks of a node, in the form of lastAttempt.
func attemptOf(annotations map[string]string) string {
	return annotations[desiredConfig] + "/" + annotations[desiredAttempt]
}

// reportOf is what an agent says of its host. It leaves out the wording of a reason, and what a later agent adds.
func reportOf(annotations map[string]string) map[string]string {
	report := maps.Clone(annotations)
	maps.DeleteFunc(report, func(key, _ string) bool {
		return key != state && key != currentConfig && key != lastAttempt && key != desiredDrain && key != drift
	})
	return report
}

// isInService reports whether a node has done all that it was asked to, and takes pods.
func isInService(node *corev1.Node) bool {
	annotations := node.Annotations
	return annotations[state] == "Done" &&
		annotations[lastAttempt] == attemptOf(annotations) &&
		annotations[desiredDrain] == annotations[lastAppliedDrain] &&
		!node.Spec.Unschedulable
}

// startAndAwaitReport calls start, which starts the node's agent, and waits for the end of the agent's first pass.
// An agent at rest has nothing to report, so the Node first loses its agentVersion.
func startAndAwaitReport(t *testing.T, node string, start func()) {
	t.Helper()
	harness.Edit(t, node, func(node *corev1.Node) { delete(node.Annotations, agentVersion) })
	start()
	awaitAnnotation(t, node, agentVersion)
}

func awaitAnnotation(t *testing.T, node, key string) {
	t.Helper()
	harness.Await(t, node, "has "+key, func(node *corev1.Node) error {
		if node.Annotations[key] == "" {
			return fmt.Errorf("it has %v", node.Annotations)
		}
		return nil
	})
}
