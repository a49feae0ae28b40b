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
	conditions = append([]metav1.Condition{applied}, conditions...)
	status.Conditions = old.Conditions.Next(status.ObservedGeneration, now, conditions...)
	return status
}

// generated returns Accepted, Success and Failure. Failure comes last if it is true, and
// otherwise Success, because tools written for OpenShift read only the last condition.
func generated(config *evaluate.ConfigResult) []metav1.Condition {
	reason, message := describe(config)
	failed := config.Failure != ""
	succeeded := !failed && config.Done()
	accepted := mcv1.NewCondition(mcv1.ConditionAccepted, succeeded, reason, message)
	failure := mcv1.NewCondition(mcv1.ConditionFailure, failed, reason, "")
	success := mcv1.NewCondition(mcv1.ConditionSuccess, succeeded, reason, "")
	if failed {
		failure.Message = message
		return []metav1.Condition{accepted, success, failure}
	}
	success.Message = message
	return []metav1.Condition{accepted, failure, success}
}

func describe(config *evaluate.ConfigResult) (reason, message string) {
	findings := config.Findings.On(finding.Object{}).String()
	switch {
	case config.Failure != "" && len(config.Objects) == 0:
		return config.Failure, findings
	case config.Failure == generate.ReasonUnsupported:
		return config.Failure, findings + "; the pools of that runtime keep its last good settings, if any"
	case config.Failure != "":
		return config.Failure, findings + "; its last good settings stay in effect"
	case !config.Done():
		// The objects' names may still change, and a write for each change would race with the generator.
		return "Generating", "waiting to write its MachineConfigs; if this lasts, see this object's events"
	}
	var names []string
	for _, object := range config.Objects {
		names = append(names, object.Name)
	}
	message = "generated " + strings.Join(names, ", ")
	if len(config.Findings) > 0 {
		message += "; warning: " + findings
	}
	return "Generated", message
}
