package actions

import (
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// WiredDirs lists the logical directories that a component must read under a config,
// and that a host may have to be wired to.
func WiredDirs(component Component, config *rendered.Config) (dirs []string) {
	if component == Kubelet && config.HasKubeletSettings() {
		return []string{rendered.KubeletDir}
	}
	if component == Containerd {
		for _, dir := range rendered.RuntimeDirs(mcv1.RuntimeContainerd) {
			if config.HasFilesIn(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// Rewire is the rule for wiring: a component restarts if its wiring differs after an update.
// Before and after stand for the wiring. A forecast has only its WiredDirs to give, and the
// agent gives what the host's file holds.
func Rewire(component Component, before, after []string) []Action {
	if slices.Equal(before, after) {
		return nil
	}
	return takeUpWiring(component)
}

// takeUpWiring has a daemon-reload for the kubelet, whose wiring is in its unit.
func takeUpWiring(component Component) []Action {
	if component == Kubelet {
		return []Action{DaemonReload, restartKubelet}
	}
	return []Action{RestartOf(component.Service())}
}

// Wiring forecasts the actions that an agent adds to the plan, on a host that has no
// wiring of its own.
func (p Plan) Wiring(from, to *rendered.Config) []Action {
	all := slices.Clone(p.Actions)
	for _, component := range []Component{Kubelet, Containerd} {
		all = append(all, Rewire(component, WiredDirs(component, from), WiredDirs(component, to))...)
	}
	return slices.DeleteFunc(order(all), setOf(p.Actions).has)
}

// ReliesOnWiring reports whether the plan changes a path that a component reads only
// through its wiring.
func (p Plan) ReliesOnWiring(component Component) bool {
	var wired []string
	switch component {
	case Kubelet:
		wired = []string{rendered.KubeletDir, rendered.SizingFile}
	case Containerd:
		wired = rendered.RuntimeDirs(mcv1.RuntimeContainerd)
	case CRIO: // reads its drop-ins by itself
	}
	for _, change := range p.Changes {
		for _, dir := range wired {
			if rendered.Beneath(change.Name, dir) {
				return true
			}
		}
	}
	return false
}
