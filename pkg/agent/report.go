package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/version"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// maxAnnotation is the most bytes in a reason, and in a list of drifted paths.
const maxAnnotation = 2000

// status is what the agent says about one attempt.
type status struct {
	attempt, state, reason string
	// drain is a new desiredDrain, or empty to leave it as it is.
	drain string
}

// report writes whatever differs from the Node's annotations, in one patch.
func (a *agent) report(ctx context.Context, s status) error {
	a.refreshDrift()
	if len(s.reason) > maxAnnotation {
		s.reason = s.reason[:maxAnnotation]
	}
	changes := map[string]string{
		mcv1.AgentVersionAnnotation:     version.Version,
		mcv1.CapabilitiesAnnotation:     protocol.OwnCapabilities(version.Version),
		mcv1.UnsupportedAnnotation:      strings.Join(a.engine.Unsupported(ctx), ","),
		mcv1.DriftAnnotation:            strings.Join(a.driftList(), ","),
		mcv1.PostConfigActionAnnotation: "",
	}
	if s.state != "" {
		changes[mcv1.StateAnnotation] = s.state
		changes[mcv1.LastAttemptAnnotation] = s.attempt
		changes[mcv1.ReasonAnnotation] = strings.ToValidUTF8(s.reason, "")
		changes[mcv1.CurrentConfigAnnotation] = a.engine.State().Current
	}
	if s.drain != "" {
		changes[mcv1.DesiredDrainAnnotation] = s.drain
	}
	maps.DeleteFunc(changes, func(key, value string) bool { return a.annotations[key] == value })
	if len(changes) == 0 {
		return nil
	}
	_, newState := changes[mcv1.StateAnnotation]
	_, newAttempt := changes[mcv1.LastAttemptAnnotation]
	// A state means nothing without its attempt, so neither is written alone.
	if newState || newAttempt {
		changes[mcv1.StateAnnotation] = s.state
		changes[mcv1.LastAttemptAnnotation] = s.attempt
	}
	// The lastAppliedDrain of an earlier request must not pass for the answer to this request.
	startsOver := s.state == mcv1.StateWorking && (newState || newAttempt) &&
		strings.HasPrefix(a.annotations[mcv1.LastAppliedDrainAnnotation], mcv1.DrainPrefix)
	if startsOver || strings.HasPrefix(changes[mcv1.DesiredDrainAnnotation], mcv1.DrainPrefix) {
		changes[mcv1.LastAppliedDrainAnnotation] = ""
	}
	annotations, err := a.client.Annotate(ctx, changes)
	if err == nil {
		a.annotations = annotations
	}
	return err
}

// reportResult says how things stand while no update is in progress.
func (a *agent) reportResult(ctx context.Context) error {
	state := a.engine.State()
	s := status{
		attempt: state.Result.Attempt,
		state:   state.Result.State,
		reason:  state.Result.Reason,
		drain:   a.uncordonRequest(),
	}
	if a.annotations[mcv1.DesiredConfigAnnotation] == "" && s.state == mcv1.StateDone {
		s.attempt = mcv1.Attempt(a.annotations) // a new Node for a host that has a config
	}
	return a.report(ctx, s)
}

// uncordonRequest is the desiredDrain that ends a drain, if one was asked for and the node is healthy.
func (a *agent) uncordonRequest() string {
	drained, asked := strings.CutPrefix(a.annotations[mcv1.DesiredDrainAnnotation], mcv1.DrainPrefix)
	if state := a.engine.State(); asked && len(state.Result.Unhealthy) == 0 {
		return mcv1.UncordonPrefix + cmp.Or(state.Current, drained)
	}
	return ""
}

// reportStuck tells of an update that can go neither on nor back, and returns the cause.
func (a *agent) reportStuck(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	s := status{attempt: a.engine.State().Update.Attempt, state: mcv1.StateDegraded, reason: cause.Error()}
	return errors.Join(cause, a.report(ctx, s))
}

// reportReboot is a courtesy, which a reboot does not wait long for.
func (a *agent) reportReboot(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	annotations, err := a.client.Annotate(ctx, map[string]string{mcv1.PostConfigActionAnnotation: mcv1.Rebooting})
	if err != nil {
		klog.InfoS("Rebooting without having reported it", "cause", err)
		return
	}
	a.annotations = annotations
}

// refreshDrift checks the paths that may have changed, and reports whether the set
// of drifted ones did.
func (a *agent) refreshDrift() bool {
	before := slices.Sorted(maps.Keys(a.drifted))
	// The paths that had drifted are checked too: inotify may not yet have told of a repair.
	suspects := append(a.watcher.Suspects(slices.Collect(maps.Keys(a.engine.State().Paths))), before...)
	clear(a.drifted)
	for _, name := range a.engine.Drifted(suspects) {
		a.drifted[name] = true
	}
	return !slices.Equal(before, slices.Sorted(maps.Keys(a.drifted)))
}

// driftList names drifted paths as far as the annotation has room. A repair covers
// just these paths, so that the repair costs what the controller has planned for.
func (a *agent) driftList() []string {
	var names []string
	for name := range a.drifted {
		names = append(names, a.engine.Source(name))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	size := 0
	for i, name := range names {
		size += len(name) + 1
		if size > maxAnnotation && i > 0 {
			return names[:i]
		}
	}
	return names
}
