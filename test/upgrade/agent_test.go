package upgrade

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

func forEachHost(t *testing.T, pattern string, test func(*testing.T, release, storedHost)) {
	forEachRelease(t, func(t *testing.T, r release) {
		for _, file := range glob(t, r.path("hosts", pattern+".yaml")) {
			name := strings.TrimSuffix(filepath.Base(file), ".yaml")
			t.Run(name, func(t *testing.T) { test(t, r, readYAML[storedHost](t, file)) })
		}
	})
}

func TestTheAgentLeavesAHostAtRestAlone(t *testing.T) {
	forEachHost(t, "rest-*", func(t *testing.T, _ release, stored storedHost) {
		node := stored.restore(t)
		before := viewHost(t, node.Root)
		runAgent(t, node)
		checkUntouched(t, node.Name, before, viewHost(t, node.Root))
		checkSame(t, "the report", reportOf(stored.Annotations), reportOf(annotationsOf(t, node.Name)))
	})
}

func TestTheAgentFinishesAStoredUpdate(t *testing.T) {
	forEachHost(t, "update-*", func(t *testing.T, _ release, stored storedHost) {
		node := stored.restore(t)
		checkOutcome(t, node, stored.Outcome)
		node.Await("Done", currentConfig, stored.Annotations[desiredConfig])
	})
}

func TestTheAgentFinishesAStoredRollback(t *testing.T) {
	forEachHost(t, "rollback-*", func(t *testing.T, _ release, stored storedHost) {
		node := stored.restore(t)
		checkOutcome(t, node, stored.Outcome)
		why := node.Await("Degraded", currentConfig, stored.Annotations[currentConfig])[reason]
		if !strings.Contains(why, "kubelet.service is not healthy") {
			t.Errorf("the reason %q lacks the stored cause of the rollback", why)
		}
	})
}

func TestRemovalRestoresWhatAStoredHostHadAtFirst(t *testing.T) {
	forEachHost(t, "*", func(t *testing.T, r release, stored storedHost) {
		node := stored.restore(t)
		runAgent(t, node)
		before := viewHost(t, node.Root)
		runEmptyConfig(t, r, node)
		after := viewHost(t, node.Root)
		checkSame(t, "the files", r.originals(t), after.files)
		actions := after.actionsSince(before)
		if !slices.Contains(actions, "kernel-arguments") || !slices.Contains(actions, "reboot") {
			t.Errorf("the host did not boot without kernel arguments; the actions were %q", actions)
		}
	})
}

// runAgent starts today's agent, and waits until it has nothing more to do.
func runAgent(t *testing.T, node *harness.SoloNode) {
	t.Helper()
	startAndAwaitReport(t, node.Name, func() { node.Start() })
	node.Proxy.AwaitQuiet(t)
}

// checkOutcome runs today's agent, which must go on as the release's did.
func checkOutcome(t *testing.T, node *harness.SoloNode, want outcome) {
	t.Helper()
	before := viewHost(t, node.Root)
	runAgent(t, node)
	after := viewHost(t, node.Root)
	checkActions(t, node.Name, before, after, want.Actions...)
	checkSame(t, "the files", want.applyTo(before.files), after.files)
	checkSame(t, "the report", want.Report, reportOf(annotationsOf(t, node.Name)))
	if t.Failed() {
		t.FailNow()
	}
}

// runEmptyConfig plays the controller of a pool whose last object was deleted.
func runEmptyConfig(t *testing.T, r release, node *harness.SoloNode) {
	t.Helper()
	empty := parseObjects(t, laminate(t, "render", "-f", r.manifest("pools"), "--pool", "worker"))[0]
	harness.Create(t, empty)
	node.Allow(empty.GetName())
	node.Annotate(desiredConfig, empty.GetName(), desiredAttempt, "removal")
	harness.Eventually(t, "the host runs the empty config", func() error {
		annotations := annotationsOf(t, node.Name)
		if annotations[currentConfig] == empty.GetName() {
			return nil
		}
		if annotations[lastAppliedDrain] != annotations[desiredDrain] {
			node.Annotate(lastAppliedDrain, annotations[desiredDrain])
		}
		return fmt.Errorf("its Node has %v", annotations)
	})
}
