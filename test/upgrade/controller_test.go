package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// controller is a running laminate-controller.
type controller struct {
	harness.Process
	proxy *harness.Proxy
}

// runController starts the controller, and waits until it has seen every object and has nothing more to write.
func runController(t *testing.T) controller {
	t.Helper()
	proxy := harness.NewProxy(t, harness.Cluster(t).Config)
	process, metrics := harness.StartMeteredController(t, proxy.Kubeconfig)
	metrics.Passes(t)
	proxy.AwaitQuiet(t)
	return controller{Process: process, proxy: proxy}
}

func TestTheControllerLeavesAClusterAtRestAlone(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		objects := r.storedObjects(t, "at-rest")
		restoreObjects(t, objects)
		runController(t)
		checkSameMachineConfigs(t, objects)
		for _, stored := range objects {
			checkKept(t, "under today's controller", stored, reread(t, stored), "message")
		}
	})
}

func TestTheControllerReleasesStoredFinalizers(t *testing.T) {
	kinds := []string{"KubeletConfig", "ContainerRuntimeConfig", "ImageDigestMirrorSet", "ImageTagMirrorSet"}
	forEachRelease(t, func(t *testing.T, r release) {
		objects := r.storedObjects(t, "at-rest")
		restoreObjects(t, objects)
		for _, config := range ofKind(objects, kinds...) {
			harness.Delete(t, config)
		}
		runController(t)
		harness.Eventually(t, "the config CRs are gone with what was generated from them", func() error {
			for _, kind := range append(kinds, "MachineConfig") {
				for _, left := range list(t, kind) {
					if kind != "MachineConfig" || strings.Contains(left.GetName(), "-generated-") {
						return fmt.Errorf("%s/%s is left", kind, left.GetName())
					}
				}
			}
			return nil
		})
	})
}

// In the stored rollout, worker-1 and worker-2 are done, worker-3 is being drained, and two more workers wait. The pool
// edge is held. The pool infra is pinned, and its node is being drained for a repair.
func TestTheControllerFinishesAStoredRollout(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		objects := r.storedObjects(t, "mid-rollout")
		restoreObjects(t, objects)
		runController(t)
		checkSameAttempts(t, objects, "worker-1", "worker-2", "worker-3", "worker-4", "worker-5", "edge-1", "infra-1")
		for _, pool := range ofKind(objects, "MachineConfigPool") {
			checkKept(t, "under today's controller", pool, reread(t, pool), "message")
		}

		finishRollout(t, "worker")
		finishRollout(t, "infra")
		checkSameAttempts(t, objects, "worker-1", "worker-2", "worker-3", "edge-1", "infra-1")

		laminate(t, "resume", "edge", "--kubeconfig", harness.Cluster(t).Kubeconfig)
		finishRollout(t, "edge")
		checkSameMachineConfigs(t, objects)
	})
}

func checkSameMachineConfigs(t *testing.T, before []*object) {
	t.Helper()
	checkSame(t, "MachineConfigs", revisions(ofKind(before, "MachineConfig")), revisions(list(t, "MachineConfig")))
}

// checkSameAttempts fails if one of the nodes has been asked for anything new.
func checkSameAttempts(t *testing.T, before []*object, nodes ...string) {
	t.Helper()
	want, got := map[string]string{}, map[string]string{}
	for _, node := range ofKind(before, "Node") {
		if slices.Contains(nodes, node.GetName()) {
			want[node.GetName()] = attemptOf(node.GetAnnotations())
		}
	}
	for _, node := range nodes {
		got[node] = attemptOf(annotationsOf(t, node))
	}
	checkSame(t, "what the nodes are asked for", want, got)
}

// finishRollout plays the agents of a pool whose budget is one node, until the pool is updated.
func finishRollout(t *testing.T, pool string) {
	t.Helper()
	harness.Eventually(t, pool+" is updated", func() error {
		out := slices.DeleteFunc(nodesOf(t, pool), func(node corev1.Node) bool { return isInService(&node) })
		if len(out) > 1 {
			t.Fatalf("%s and %s are out of service at once", out[0].Name, out[1].Name)
		}
		if len(out) == 1 {
			harness.Edit(t, out[0].Name, takeAgentStep)
		}
		return checkUpdated(t, pool, harness.MustGet[v1.MachineConfigPool](t, pool).Status.TargetConfig)
	})
}

// takeAgentStep writes the next report of a released agent whose update needs a drain.
func takeAgentStep(node *corev1.Node) {
	annotations := node.Annotations
	switch {
	case annotations[lastAttempt] != attemptOf(annotations):
		annotations[state] = "Working"
		annotations[lastAttempt] = attemptOf(annotations)
		annotations[desiredDrain] = "drain-" + annotations[desiredConfig]
		delete(annotations, lastAppliedDrain)
	case annotations[state] == "Working" && annotations[lastAppliedDrain] == annotations[desiredDrain]:
		annotations[state] = "Done"
		annotations[currentConfig] = annotations[desiredConfig]
		annotations[desiredDrain] = "uncordon-" + annotations[desiredConfig]
		delete(annotations, drift)
	}
}
