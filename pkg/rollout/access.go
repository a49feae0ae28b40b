package rollout

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Granted returns the rendered configs that the nodes' ClusterRole names.
func Granted(role *rbacv1.ClusterRole) []string {
	var names []string
	for _, rule := range role.Rules {
		names = append(names, rule.ResourceNames...)
	}
	return names
}

// Readable returns the rendered configs that nodes may get, given the configs that are
// granted now. A node's own annotations can keep a config readable, but only an
// admission can make a config readable.
//
// ifRolledOut is for recovering from the loss of the role. It has the pools' targets and
// completed configs that nodes name. Each is readable only if it was once rolled out.
func (f *Fleet) Readable(granted []string) (readable, ifRolledOut []string) {
	proven := f.admittedConfigs()
	for _, config := range granted {
		if f.configUses[config] > 0 && poolOfConfig(config) != "" {
			proven.Insert(config)
		}
	}
	unproven := sets.New[string]()
	for _, pool := range f.pools {
		for _, config := range []string{pool.Status.TargetConfig, pool.Status.Configuration.Name} {
			if config != "" && f.configUses[config] > 0 && !proven.Has(config) {
				unproven.Insert(config)
			}
		}
	}
	return sets.List(proven), sets.List(unproven)
}
