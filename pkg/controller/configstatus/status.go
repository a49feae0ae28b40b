package configstatus

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// maxOverridden keeps the status of a CR that loses in many pools small.
const maxOverridden = 200

func statusOf(config *evaluate.ConfigResult, reach rollout.Reach, now metav1.Time) mcv1.ConfigStatus {
	old := config.CR.ConfigStatus()
	status := mcv1.ConfigStatus{ObservedGeneration: config.CR.GetGeneration(), Overridden: config.Overridden()}
	for _, pool := range config.Reaches {
		status.Pools = append(status.Pools, pool.Object.Name)
	}
	status.Overridden = status.Overridden[:min(len(status.Overridden), maxOverridden)]
	if slices.ContainsFunc(config.Reaches, func(pool *evaluate.Pool) bool { return pool.Name == "" }) {
		status.Overridden = old.Overridden // the pool keeps its target, so the same settings lose
	}
	conditions := generated(config)
	applied := reach.Applied(config.CR, &status, conditions[0])
	status.Conditions = old.Conditions.Next(status.ObservedGeneration, now, append([]metav1.Condition{applied}, conditions...)...)
	return status
}

// generated returns Accepted, Success and Failure. The true one of those two comes
// last, which is where tools written for OpenShift look.
func generated(config *evaluate.ConfigResult) []metav1.Condition {
	var names []string
	for _, object := range config.Objects {
		names = append(names, object.Name)
	}
	reason, message := "Generated", "generated "+strings.Join(names, ", ")
	findings := config.Findings.On(finding.Object{})
	switch {
	case config.Failure != "" && len(names) == 0:
		reason, message = config.Failure, findings.String()
	case config.Failure == generate.ReasonUnsupported:
		reason, message = config.Failure, findings.String()+"; the pools of that runtime keep its last good settings, if any"
	case config.Failure != "":
		reason, message = config.Failure, findings.String()+"; its last good settings stay in effect"
	case !config.Done():
		// No names: they are provisional, and a write for each change would race with the generator.
		reason, message = "Generating", "waiting to write its MachineConfigs; if this lasts, see this object's events"
	case len(findings) > 0:
		message += "; warning: " + findings.String()
	}
	failed := config.Failure != ""
	succeeded := !failed && config.Done()
	conditions := []metav1.Condition{
		mcv1.NewCondition(mcv1.ConditionAccepted, succeeded, reason, message),
		mcv1.NewCondition(mcv1.ConditionFailure, failed, reason, ""),
		mcv1.NewCondition(mcv1.ConditionSuccess, succeeded, reason, ""),
	}
	if failed {
		conditions[1], conditions[2] = conditions[2], conditions[1]
	}
	conditions[2].Message = message
	return conditions
}
