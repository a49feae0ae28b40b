package actions

import (
	"slices"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// wiredPaths is what each service reads only once the agent has wired it in.
var wiredPaths = map[string][]string{
	Kubelet:    {rendered.KubeletDir, rendered.SizingFile},
	Containerd: {rendered.ContainerdDir, rendered.ContainerdHostsDir},
}

// Rewire is what a change of a service's wiring needs.
func Rewire(service string) []Action {
	if service == Kubelet {
		return []Action{daemonReload, restartKubelet}
	}
	return []Action{restart(service)}
}

// ReliesOn reports whether the plan changes a path that a service reads only through its wiring.
func (p Plan) ReliesOn(service string) bool {
	return slices.ContainsFunc(p.Changes, func(change Change) bool {
		return slices.ContainsFunc(wiredPaths[service], func(dir string) bool { return rendered.Beneath(change.Name, dir) })
	})
}

// Wiring lists what an agent adds to the plan when a service gets its first setting or
// loses its last, on a host that has no wiring of its own. Only the agent knows the host.
func (p Plan) Wiring(from, to *rendered.Config) []Action {
	actions := slices.Clone(p.Actions)
	if from.HasKubeletSettings() != to.HasKubeletSettings() {
		actions = append(actions, Rewire(Kubelet)...)
	}
	if slices.ContainsFunc(wiredPaths[Containerd], func(dir string) bool { return from.HasFilesIn(dir) != to.HasFilesIn(dir) }) {
		actions = append(actions, Rewire(Containerd)...)
	}
	return slices.DeleteFunc(Order(actions), func(action Action) bool { return slices.Contains(p.Actions, action) })
}
