// Package scripted plays the agent's side of the node protocol, with no host behind it.
// It reads and writes only Node objects.
package scripted

import (
	"maps"
	"strings"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Behaviour is how an agent treats one config. The zero value is Done at once.
type Behaviour struct {
	// Silent writes nothing, and Stalls nothing after Working.
	Silent, Stalls bool
	// Drains asks for a drain first and an uncordon afterwards.
	Drains bool
	// Fails ends in Degraded, on the old config.
	Fails bool
	// Foreign speaks only MCO's annotations.
	Foreign bool
}

// Step returns a node's annotations after the agent's next write, or nil if it has none to make.
func (b Behaviour) Step(annotations map[string]string) map[string]string {
	desired := annotations[v1.DesiredConfigAnnotation]
	if desired == "" || b.Silent || b.answered(annotations) {
		return nil
	}
	next := maps.Clone(annotations)
	if !b.Foreign {
		next[v1.LastAttemptAnnotation] = v1.Attempt(annotations)
	}
	next[v1.StateAnnotation] = v1.StateWorking
	delete(next, v1.ReasonAnnotation)

	changesConfig := annotations[v1.CurrentConfigAnnotation] != desired
	needsDrain := b.Drains && changesConfig
	request := annotations[v1.DesiredDrainAnnotation]
	unanswered := request != annotations[v1.LastAppliedDrainAnnotation]
	waitsForController := unanswered && (needsDrain || strings.HasPrefix(request, v1.UncordonPrefix))
	switch {
	case needsDrain && request != v1.DrainPrefix+desired:
		next[v1.DesiredDrainAnnotation] = v1.DrainPrefix + desired
	case b.Stalls || waitsForController:
		// The node stays Working.
	case b.Fails && changesConfig:
		next[v1.StateAnnotation] = v1.StateDegraded
		next[v1.ReasonAnnotation] = failure(desired)
	case strings.HasPrefix(request, v1.DrainPrefix):
		next[v1.CurrentConfigAnnotation] = desired
		next[v1.DesiredDrainAnnotation] = v1.UncordonPrefix + desired
	default:
		next[v1.CurrentConfigAnnotation] = desired
		next[v1.StateAnnotation] = v1.StateDone
		delete(next, v1.DriftAnnotation)
	}
	if maps.Equal(next, annotations) {
		return nil
	}
	return next
}

// answered reports whether the agent has finished with what the node was last asked for.
func (b Behaviour) answered(annotations map[string]string) bool {
	desired := annotations[v1.DesiredConfigAnnotation]
	state := annotations[v1.StateAnnotation]
	if !b.Foreign && annotations[v1.DesiredAttemptAnnotation] != "" {
		return state != v1.StateWorking && annotations[v1.LastAttemptAnnotation] == v1.Attempt(annotations)
	}
	succeeded := state == v1.StateDone && annotations[v1.CurrentConfigAnnotation] == desired
	failed := state == v1.StateDegraded && b.Fails && annotations[v1.ReasonAnnotation] == failure(desired)
	return succeeded || failed
}

func failure(config string) string { return "the kubelet did not start on " + config }

// Done returns the annotations of a node at rest on a config.
func Done(config string) map[string]string {
	return map[string]string{
		v1.DesiredConfigAnnotation: config,
		v1.CurrentConfigAnnotation: config,
		v1.StateAnnotation:         v1.StateDone,
	}
}

// Busy reports whether a node has been asked for something that it has not finished.
func Busy(annotations map[string]string) bool {
	desired := annotations[v1.DesiredConfigAnnotation]
	if desired == "" {
		return false
	}
	done := annotations[v1.CurrentConfigAnnotation] == desired && annotations[v1.StateAnnotation] == v1.StateDone
	lastAttempt := annotations[v1.LastAttemptAnnotation]
	askedAgain := lastAttempt != "" && lastAttempt != v1.Attempt(annotations)
	return !done || askedAgain
}
