package rollout

import (
	"cmp"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// failure says how a node has failed, or returns nil.
func (d *decider) failure(s *NodeStatus) *Reason {
	const retry = "correct the config, or run `laminate retry %s`"
	pool, admission := d.Pool.Name, s.admission
	switch {
	case s.reportsFailure() && s.answered(admission):
		reason := ReasonNodeFailed
		if s.State == mcv1.StateUnreconcilable {
			reason = ReasonUnreconcilable
		}
		return because(reason, "%s on %s: %s", s.State, quoted(s.Desired), quoted(cmp.Or(s.AgentReason, "no reason given"))).fix(retry, pool)
	case admission == nil || !s.Has(admission) || s.done(admission):
		return nil
	case s.asks(mcv1.DrainPrefix):
		if s.DrainStarted == "" || !d.passed(s.DrainStarted.Time().Add(d.policy.DrainTimeout)) {
			return nil
		}
		return because(ReasonDrainTimeout, "not drained within %s: %s", d.policy.DrainTimeout, quoted(cmp.Or(s.DrainBlocked, "its pods have not stopped"))).
			fix("free the pods, then run `laminate retry %s`", pool)
	case admission.Down:
		return nil
	}
	heard := admission.Since.Time()
	if drained := s.DrainFinished.Time(); drained.After(heard) {
		heard = drained
	}
	if !d.passed(heard.Add(silenceLimit)) {
		return nil
	}
	return because(ReasonNodeSilent, "no result for %s after %.0f minutes", admission.Config, silenceLimit.Minutes()).
		fix("check the node and its laminate-agent service, then run `laminate retry %s`", pool)
}

// takeRetry reports whether the retry annotation has a new value.
func (d *decider) takeRetry() bool {
	value := d.Pool.Annotations[mcv1.RetryAnnotation]
	if value == "" || value == d.progress.ObservedRetry {
		return false
	}
	d.progress.ObservedRetry, d.progress.HaltedBy, d.progress.BlockedSince = value, "", ""
	return true
}

// noteFailures updates the halt, the nodes to retry and the pools to take over from.
func (d *decider) noteFailures(retry bool) {
	d.retrying = map[string]bool{}
	var takingOver []string
	for i := range d.Nodes {
		s := &d.Nodes[i]
		if s.Name == d.progress.HaltedBy && s.done(s.admission) {
			d.progress.HaltedBy = ""
		}
		if former := poolOfConfig(s.Desired); former != "" && former != d.Pool.Name && !slices.Contains(takingOver, former) &&
			(retry || d.livePools[former] != nil || slices.Contains(d.progress.TakingOver, former)) {
			takingOver = append(takingOver, former)
		}
	}
	for i := range d.Nodes {
		switch s := &d.Nodes[i]; {
		case s.failure == nil || s.Desired != d.Target || d.Target == "":
		case retry || slices.Contains(d.progress.Retrying, s.Name):
			d.retrying[s.Name] = true
		case d.progress.HaltedBy == "":
			d.progress.HaltedBy = s.Name
		}
	}
	slices.Sort(takingOver)
	d.progress.TakingOver = takingOver
}
