// Package update moves a host from one config to another: plan, save the plan,
// apply, verify, then commit or roll back. It changes the host's files and services, needs
// no API server, and picks up from its saved state after an interruption at any point.
package update

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/desired"
	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Engine updates one host. It is not safe for concurrent use.
type Engine struct {
	// BeforeReboot, if set, is called just ahead of each reboot.
	BeforeReboot func(context.Context)

	store   store.Store
	system  system.System
	profile distro.Profile
	state   store.State
	// configs caches those that the state names.
	configs map[string]*store.Rendered
}

// Open loads a host's state.
func Open(d *disk.Disk, sys system.System, profile distro.Profile) (*Engine, error) {
	e := &Engine{store: store.Store{Disk: d}, system: sys, profile: profile, configs: map[string]*store.Rendered{}}
	var err error
	if e.state, err = e.store.Load(); err != nil {
		return nil, err
	}
	if e.state.Update == nil {
		e.collect()
	}
	return e, nil
}

// State returns what the engine knows, which the caller must not modify.
func (e *Engine) State() store.State { return e.state }

// Current returns the last good config.
func (e *Engine) Current() (*store.Rendered, error) { return e.config(e.state.Current) }

func (e *Engine) config(name string) (*store.Rendered, error) {
	if e.configs[name] == nil {
		stored, err := e.store.Config(name)
		if err != nil {
			return nil, err
		}
		e.configs[name] = stored
	}
	return e.configs[name], nil
}

// save changes the state on disk first, so that a failure leaves memory as it was.
func (e *Engine) save(next store.State) error {
	if err := e.store.Save(next); err != nil {
		return err
	}
	e.state = next
	return nil
}

func (e *Engine) saveUpdate(u store.Update) error {
	next := e.state
	next.Update = &u
	return e.save(next)
}

// Conclude records the end of an attempt that changed nothing on the host.
func (e *Engine) Conclude(attempt, state, reason string) {
	e.state.Result = store.Result{Attempt: attempt, State: state, Reason: reason, Unhealthy: e.state.Result.Unhealthy}
	e.collect()
	// On a full disk the result still has to be reported, and the Node remembers it.
	if err := e.store.Save(e.state); err != nil {
		klog.ErrorS(err, "Cannot save the result of an attempt")
	}
}

func (e *Engine) collect() {
	maps.DeleteFunc(e.configs, func(name string, _ *store.Rendered) bool { return name != e.state.Current })
	if err := e.store.Collect(e.state); err != nil {
		klog.ErrorS(err, "Cannot delete unused saved copies")
	}
}

func (e *Engine) host(managed map[string]store.Managed) desired.Host {
	return desired.Host{Store: e.store, System: e.system, Profile: e.profile, Facts: e.system.Facts(), Managed: managed}
}

// NodeName is the node's name if the host's profile can find it, or else empty.
func (e *Engine) NodeName() string { return e.host(nil).NodeName() }

// Unsupported names the features that the agent cannot apply on this host.
func (e *Engine) Unsupported(ctx context.Context) []string {
	return e.host(nil).Unsupported(ctx, &rendered.Config{})
}

// Drifted returns those of some managed paths that were changed by hand.
func (e *Engine) Drifted(paths []string) []string {
	host := e.host(e.state.Paths)
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		if _, managed := e.state.Paths[name]; !managed {
			return true
		}
		drifted, err := host.Drifted(name)
		if err != nil {
			klog.ErrorS(err, "Cannot check for drift", "path", name)
		}
		return !drifted
	})
}

// Source is the name by which configs and plans know a managed path.
func (e *Engine) Source(name string) string { return cmp.Or(e.state.Paths[name].Source, name) }
