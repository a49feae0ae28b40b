//go:build upgrade

package upgrade

import (
	"slices"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

func TestUpgradeWithTheControllerFirst(t *testing.T) {
	testUpgrade(t, upgradeController, upgradeAgents)
}

func TestUpgradeWithTheAgentsFirst(t *testing.T) {
	testUpgrade(t, upgradeAgents, upgradeController)
}

// upgrade replaces a part of a site with today's.
type upgrade func(*testing.T, *site)

func testUpgrade(t *testing.T, first, second upgrade) {
	s := startSite(t, "worker-1", "worker-2", "edge-1", "infra-1")

	checkNothingChanges(t, s, first)
	checkRollout(t, s, "chrony", "restart chrony.service")
	checkRollout(t, s, "reboot", "kernel-arguments hugepagesz=1G hugepages=2 nosmt", "clear-kubelet-state", "reboot")

	checkNothingChanges(t, s, second)
	checkRemoval(t, s)
}

// upgradeController brings today's CRDs and roles too, as `laminate install` does.
func upgradeController(t *testing.T, s *site) {
	useTodaysPrograms(t)
	harness.Must(t, s.controller.Stop())
	installTodaysAPI(t)
	s.controller = runController(t)
}

func upgradeAgents(t *testing.T, s *site) {
	useTodaysPrograms(t)
	for _, h := range s.hosts {
		harness.Must(t, h.agent.Stop())
		startAndAwaitReport(t, h.name, func() { h.startAgent(t) })
	}
}

func viewHosts(t *testing.T, s *site) map[string]hostView {
	t.Helper()
	views := map[string]hostView{}
	for _, h := range s.hosts {
		views[h.name] = viewHost(t, h.root)
	}
	return views
}

// checkNothingChanges allows an upgraded agent to add annotations to its Node, and little else.
func checkNothingChanges(t *testing.T, s *site, replace upgrade) {
	t.Helper()
	objects, views := s.objects(t), viewHosts(t, s)
	replace(t, s)
	s.controller.proxy.AwaitQuiet(t)

	checkSameMachineConfigs(t, objects)
	for _, before := range objects {
		checkKept(t, "after the upgrade", before, reread(t, before),
			"resourceVersion", "managedFields", "message", "lastTransitionTime", agentVersion)
	}
	for node, after := range viewHosts(t, s) {
		checkUntouched(t, node, views[node], after)
	}
	if t.Failed() {
		t.FailNow()
	}
}

// checkRollout applies a manifest that changes the pools worker and edge, whose hosts must take just these actions.
func checkRollout(t *testing.T, s *site, manifest string, actions ...string) {
	t.Helper()
	before := viewHosts(t, s)
	s.apply(t, manifest)
	s.awaitRollout(t)
	after := viewHosts(t, s)
	for _, h := range s.hosts {
		if h.pool() == "infra" {
			checkUntouched(t, h.name, before[h.name], after[h.name])
		} else {
			checkActions(t, h.name, before[h.name], after[h.name], actions...)
		}
	}
}

// checkRemoval deletes every object but the pools, the last first.
func checkRemoval(t *testing.T, s *site) {
	t.Helper()
	for _, manifest := range slices.Backward(s.manifests[1:]) {
		for _, o := range slices.Backward(parseObjects(t, readText(t, s.release.manifest(manifest)))) {
			harness.Delete(t, o)
		}
	}
	s.manifests = s.manifests[:1]
	s.awaitRollout(t)
	for node, view := range viewHosts(t, s) {
		checkSame(t, "the files of "+node+" after the removal", s.release.originals(t), view.files)
	}
}
