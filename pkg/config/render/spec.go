package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// The CRD has these limits, so they bind a rendered config too.
const (
	maxRules   = 10000
	maxActions = 10
)

// checkSpec checks the fields beside the Ignition config.
func (c *Content) checkSpec() {
	kernelType := cmp.Or(c.spec.KernelType, "default")
	c.Findings.OneOf(specPath.Child("kernelType"), kernelType, "default", "realtime", "64k-pages")
	for i, entry := range c.spec.KernelArguments {
		unclosed := strings.Count(entry, `"`)%2 == 1
		if unclosed || slices.ContainsFunc(rendered.SplitKernelArguments(entry), hasControl) {
			c.Findings.Errorf(specPath.Child("kernelArguments").Index(i),
				"has an unclosed quote or a control character")
		}
	}
	if len(c.spec.OnChange) > maxRules {
		c.Findings.Errorf(specPath.Child("onChange"), "may have at most %d rules", maxRules)
	}
	seen := map[string]bool{}
	for i, rule := range c.spec.OnChange {
		at := specPath.Child("onChange").Index(i)
		c.checkRule(rule, at)
		if seen[ruleKey(rule)] {
			c.Findings.Errorf(at, "repeats an earlier rule for %.64q; put all its actions in one",
				ruleKey(rule))
		}
		seen[ruleKey(rule)] = true
	}
}

// ruleKey is unambiguous, since only a path has a slash.
func ruleKey(rule mcv1.ChangeRule) string { return rule.Path + rule.Unit }

func (c *Content) checkRule(rule mcv1.ChangeRule, at *field.Path) {
	switch {
	case (rule.Path == "") == (rule.Unit == ""):
		c.Findings.Errorf(at, "needs either a path or a unit")
	case rule.Unit != "" && !isUnitName(rule.Unit):
		c.Findings.Errorf(at.Child("unit"),
			"%.64q is not a unit name such as chronyd.service", rule.Unit)
	case rule.Path != "" && (!path.IsAbs(rule.Path) || hasControl(rule.Path)):
		c.Findings.Errorf(at.Child("path"), "%.64q is not an absolute path", rule.Path)
	}
	if len(rule.Actions) == 0 || len(rule.Actions) > maxActions {
		c.Findings.Errorf(at.Child("actions"),
			"needs from 1 to %d actions; use type None for a change that needs nothing", maxActions)
	}
	for i, action := range rule.Actions {
		at := at.Child("actions").Index(i)
		c.Findings.OneOf(at.Child("type"), string(action.Type),
			"None", "Reload", "Restart", "DaemonReload", "Drain", "Reboot")
		standsAlone := action.Type == mcv1.ActionNone || action.Type == mcv1.ActionReboot
		if standsAlone && len(rule.Actions) > 1 {
			c.Findings.Errorf(at, "%s must be the rule's only action", action.Type)
		}
		c.checkService(action.Reload, action.Type == mcv1.ActionReload, at.Child("reload"))
		c.checkService(action.Restart, action.Type == mcv1.ActionRestart, at.Child("restart"))
	}
}

func (c *Content) checkService(service *mcv1.Service, needed bool, at *field.Path) {
	switch {
	case !needed && service != nil:
		c.Findings.Errorf(at, "does not belong with this type of action")
	case needed && (service == nil || !isUnitName(service.ServiceName)):
		c.Findings.Errorf(at.Child("serviceName"),
			"must be a unit name with its suffix, such as chronyd.service")
	}
}
