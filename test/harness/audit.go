package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// GeneratedName matches the name of a config CR's object, and captures its pool and suffix.
var GeneratedName = regexp.MustCompile(`^99-(.+)-generated-(?:kubelet|containerruntime)(?:-(\d+))?$`)

// Configs lists the KubeletConfigs and ContainerRuntimeConfigs.
func Configs(t T) (all []v1.Config) {
	t.Helper()
	var kubelets v1.KubeletConfigList
	var runtimes v1.ContainerRuntimeConfigList
	Must(t, Cluster(t).Client.List(t.Context(), &kubelets))
	Must(t, Cluster(t).Client.List(t.Context(), &runtimes))
	for i := range kubelets.Items {
		all = append(all, &kubelets.Items[i])
	}
	for i := range runtimes.Items {
		all = append(all, &runtimes.Items[i])
	}
	return all
}

// MachineConfigs lists the MachineConfigs, generated and rendered ones included.
func MachineConfigs(t T) []v1.MachineConfig {
	t.Helper()
	var list v1.MachineConfigList
	Must(t, Cluster(t).Client.List(t.Context(), &list))
	return list.Items
}

// Audit checks that every CR has a current status, none is stuck in deletion, no suffix is
// shared, and generated objects, owner references and finalizers match one to one. It returns each
// CR's suffix by its name.
func Audit(configs []v1.Config, objects []v1.MachineConfig) (map[string]string, error) {
	suffixes := map[string]string{} // by the CR's name
	takenBy := map[string]string{}  // the CR's name, by kind and suffix
	for _, c := range configs {
		if c.GetDeletionTimestamp() != nil || c.ConfigStatus().ObservedGeneration != c.GetGeneration() {
			return nil, fmt.Errorf("%s is being deleted or has no current status; finalizers %q",
				c.GetName(), c.GetFinalizers())
		}
		if err := auditOwned(c, objects); err != nil {
			return nil, err
		}
		if suffix, ok := c.GetAnnotations()[v1.SuffixAnnotation]; ok {
			if other, taken := takenBy[c.ConfigKind()+suffix]; taken {
				return nil, fmt.Errorf("%s and %s share suffix %q", other, c.GetName(), suffix)
			}
			takenBy[c.ConfigKind()+suffix] = c.GetName()
			suffixes[c.GetName()] = suffix
		}
	}
	for _, object := range objects {
		owned := slices.ContainsFunc(configs, func(c v1.Config) bool { return metav1.IsControlledBy(&object, c) })
		if GeneratedName.MatchString(object.Name) && (!owned || len(object.OwnerReferences) != 1) {
			return nil, fmt.Errorf("%s needs exactly one live owner, and has %v", object.Name, object.OwnerReferences)
		}
	}
	return suffixes, nil
}

func auditOwned(c v1.Config, objects []v1.MachineConfig) error {
	var owned []string
	for _, object := range objects {
		if !metav1.IsControlledBy(&object, c) {
			continue
		}
		suffix, recorded := c.GetAnnotations()[v1.SuffixAnnotation]
		match := GeneratedName.FindStringSubmatch(object.Name)
		if match == nil || !recorded || match[2] != suffix || match[1] != object.Labels[v1.RoleLabel] {
			return fmt.Errorf("%s, annotated %v, owns %s, labelled %v",
				c.GetName(), c.GetAnnotations(), object.Name, object.Labels)
		}
		owned = append(owned, object.Name)
	}
	// Laminate's finalizers are the names of generated objects. Anybody else's has a domain.
	hasDomain := func(finalizer string) bool { return strings.Contains(finalizer, "/") }
	finalizers := slices.DeleteFunc(slices.Sorted(slices.Values(c.GetFinalizers())), hasDomain)
	if !slices.Equal(owned, finalizers) {
		return fmt.Errorf("%s owns %q and has finalizers %q", c.GetName(), owned, finalizers)
	}
	if len(owned) == 0 && !c.ConfigStatus().Conditions.IsTrue(v1.ConditionFailure) {
		return fmt.Errorf("%s owns nothing and shows no Failure", c.GetName())
	}
	return nil
}
