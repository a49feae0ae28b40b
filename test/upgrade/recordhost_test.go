//go:build upgrade

package upgrade

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

// hostScene says how to make a file of hosts/.
type hostScene struct {
	name, about, node string
	// change is the manifest that the host is updating to, if any.
	change string
	// rollsBack makes the kubelet fail on that change.
	rollsBack bool
	// next is the type of the step before which the agent is stopped.
	next string
}

var hostScenes = []hostScene{
	{name: "rest-crio", node: "worker-1", about: "A CRI-O host that runs base.yaml."},
	{name: "rest-containerd", node: "edge-1", about: "A containerd host that runs base.yaml."},
	{
		name: "update-services", node: "worker-1", change: "services", next: "DaemonReload",
		about: "A host that has written the files of services.yaml, and acted on no service yet.",
	},
	{
		name: "update-reboot", node: "edge-1", change: "reboot", next: "WriteFiles",
		about: "A host that has saved its plan for reboot.yaml, and taken no step yet.",
	},
	{
		name: "rollback-services", node: "edge-1", change: "services", rollsBack: true, next: "WriteFiles",
		about: "A host whose kubelet failed on services.yaml, and that has undone nothing yet.",
	},
	{
		name: "rollback-reboot", node: "worker-1", change: "reboot", rollsBack: true, next: "SetKernelArguments",
		about: "A host whose kubelet failed after the reboot for reboot.yaml, and that has its old files back.",
	},
}

// kubeletState is what a running kubelet adds to a host, and the step clear-kubelet-state deletes.
var kubeletState = tree{
	"/var/lib/kubelet/cpu_manager_state":    {Mode: "600", Text: "{}\n"},
	"/var/lib/kubelet/memory_manager_state": {Mode: "600", Text: "{}\n"},
}

// failingKubelet makes the simulated kubelet unhealthy on services.yaml and on reboot.yaml.
var failingKubelet = entry{Mode: "644", Text: "kubelet.service /etc/app/new.conf\n"}

func (scene hostScene) record(t *testing.T) {
	s := startSite(t, scene.node)
	h := s.hosts[0]
	harness.Must(t, h.agent.Stop())
	kubeletState.write(t, h.root)
	if scene.rollsBack {
		harness.Must(t, failingKubelet.write(filepath.Join(h.root, agentDir, "simulated/fail")))
	}
	if scene.change != "" {
		s.apply(t, scene.change)
		runAgentUntil(t, h, func() bool { return scene.isReached(t, h) })
	}
	stored := storedHost{Annotations: annotationsOf(t, h.name), Files: readTree(t, h.root)}
	if scene.change != "" {
		stored.Outcome = finishUpdate(t, h)
	}
	s.release.save(t, "hosts/"+scene.name+".yaml", scene.about, stored)
}

func (scene hostScene) isReached(t *testing.T, h *host) bool {
	t.Helper()
	var saved struct {
		Update *struct {
			Steps   []struct{ Type string }
			Next    int
			Failure string
		}
	}
	harness.Must(t, json.Unmarshal([]byte(readText(t, filepath.Join(h.root, stateFile))), &saved))
	update := saved.Update
	return update != nil && (update.Failure != "") == scene.rollsBack && update.Steps[update.Next].Type == scene.next
}

// finishUpdate starts the agent again, and notes what it does.
func finishUpdate(t *testing.T, h *host) outcome {
	t.Helper()
	before := viewHost(t, h.root)
	startAndAwaitReport(t, h.name, func() { h.startAgent(t) })
	after := viewHost(t, h.root)

	result := outcome{Actions: after.actionsSince(before), Report: reportOf(annotationsOf(t, h.name))}
	result.Written = maps.Clone(after.files)
	maps.DeleteFunc(result.Written, func(name string, written entry) bool { return before.files[name] == written })
	result.Deleted = slices.DeleteFunc(slices.Sorted(maps.Keys(before.files)), func(name string) bool {
		return after.files[name] != entry{}
	})
	return result
}
