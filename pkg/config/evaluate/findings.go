package evaluate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Findings returns every problem of a converged snapshot, each once: what laminate
// validate reports.
func (s *Snapshot) Findings() finding.List {
	all := s.Faults()
	for _, pool := range s.Pools {
		all = append(all, pool.sharedKeys()...)
	}
	return lists.Distinct(all)
}

// Faults is Findings without the warnings that two objects set one key.
func (s *Snapshot) Faults() finding.List {
	var all finding.List
	for _, config := range s.Configs {
		all = append(all, config.Findings...)
	}
	for _, pool := range s.Pools {
		all = append(all, pool.ownFindings()...)
	}
	var unselected []*parsedLayer
	for _, group := range s.layers.groups {
		if len(s.selection.answers[group.key]) == 0 {
			unselected = append(unselected, group.layers...)
		}
	}
	slices.SortFunc(unselected, func(a, b *parsedLayer) int { return strings.Compare(a.Name, b.Name) })
	for _, layer := range unselected {
		found := slices.Clone(layer.Findings)
		found.Warnf(field.NewPath("metadata", "labels"),
			"no pool selects it; the default pools take the label %s: worker or master", mcv1.RoleLabel)
		all = append(all, found.On(layer.Object())...)
	}
	return lists.Distinct(all)
}

// PoolFindings returns the problems that bear on one pool: its own, its layers',
// and those of the CRs that reach it, that it waits for, or that select no pool.
func (s *Snapshot) PoolFindings(pool *Pool) finding.List {
	var all finding.List
	for _, config := range s.Configs {
		reaches := slices.Contains(config.Reaches, pool)
		isAwaited := slices.Contains(pool.InvalidConfigs, config.Source())
		if reaches || isAwaited || len(config.Pools) == 0 {
			all = append(all, config.Findings...)
		}
	}
	return lists.Distinct(append(all, pool.ownFindings()...))
}

func (p *Pool) ownFindings() finding.List {
	var found finding.List
	spec := p.Object.Spec
	at := field.NewPath("spec")
	found.OneOf(at.Child("containerRuntime"), string(p.Object.Runtime()),
		string(mcv1.RuntimeCRIO), string(mcv1.RuntimeContainerd))
	if len(p.Object.Name) > 63 {
		found.Errorf(field.NewPath("metadata", "name"),
			"is used as a label value, so it may have at most 63 characters")
	}
	if len(spec.PinnedImageSets) > 0 {
		found.Warnf(at.Child("pinnedImageSets"), "has no effect in Laminate")
	}
	if spec.OSImageStream != nil {
		found.Warnf(at.Child("osImageStream"), "has no effect in Laminate")
	}
	found = append(found, policy.Read(p.Object).Findings...)
	return append(found.On(p.Source()), p.Findings...)
}

// sharedKeys warns where two objects set one key of a config CR.
func (p *Pool) sharedKeys() (all finding.List) {
	for _, claim := range p.Claims {
		key, isConfigKey := claim.ConfigKey()
		if !isConfigKey || claim.Winner == nil || claim.Winner.Layer.Source == claim.Layer.Source {
			continue
		}
		var found finding.List
		found.Warnf(claim.Field(),
			"%s is also set by %s, which wins in pool %s", key, claim.Winner.Layer.Source, p.Object.Name)
		all = append(all, found.On(claim.Layer.Source)...)
	}
	return all
}

// Alone returns the problems that an object has by itself on the given pools,
// whatever other objects exist.
func Alone(id finding.Object, object metav1.Object, pools []*mcv1.MachineConfigPool) finding.List {
	all := Converged(Objects{Pools: pools}.With(object), nil).Findings()
	return slices.DeleteFunc(all, func(found finding.Finding) bool { return found.Object != id })
}

// Strays warns of each generated object whose CR is not among the objects. Converged drops
// such an object, as a cluster would, which may surprise someone who exported only
// MachineConfigs.
func Strays(objects Objects) (all finding.List) {
	if !slices.ContainsFunc(objects.MachineConfigs, mayBeGenerated) {
		return nil
	}
	plans := objects.plan(objects.livePools(), generate.Plans{})
	for _, plan := range plans.Suffixed {
		for _, stray := range plan.Leftovers {
			var found finding.List
			found.Warnf(field.NewPath("metadata", "ownerReferences"),
				"is left out, since its owner %s is not in the input", stray.Source())
			all = append(all, found.On(IDOf(stray.MachineConfig))...)
		}
	}
	for _, set := range plans.Mirrors.Dropped {
		var found finding.List
		found.Warnf(nil, "is not in the input, so its mirrors are left out of the generated MachineConfigs that are")
		all = append(all, found.On(set)...)
	}
	return all
}

func mayBeGenerated(object *mcv1.MachineConfig) bool {
	return len(object.OwnerReferences) > 0 || object.Annotations[mcv1.MirrorSetsAnnotation] != ""
}
