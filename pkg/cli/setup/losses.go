package setup

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// holdPoolsThatLostLayers holds the pools whose layers went with a CRD. Once the CRD is
// back, the controller would otherwise take those layers off every node.
func (c *Cluster) holdPoolsThatLostLayers(ctx context.Context, found inventory) error {
	absentKinds := sets.New[string]()
	for _, d := range found.crds {
		if d.isMissing() || d.isBeingDeleted() {
			absentKinds.Insert(d.kind)
		}
	}
	if len(absentKinds) == 0 {
		return nil
	}
	layers, err := c.listMetadata(ctx, mcv1.KindMachineConfig)
	if err != nil {
		return err
	}
	lost := findLosses(absentKinds, layers)
	for _, pool := range found.pools {
		if !lost.affect(pool.Spec.Configuration) {
			continue
		}
		if err := c.holdPool(ctx, pool, mcv1.HoldForLostObjects(pool.Name)); err != nil {
			return err
		}
		c.warnHeld(pool.Name)
	}
	return nil
}

func (c *Cluster) warnHeld(pool string) {
	c.say("warning: pool %s is held: %s", pool, mcv1.HoldForLostObjects(pool))
}

// losses is what the absence of some CRDs does to a cluster's layers.
type losses struct {
	// surviving has the names of the layers that will outlast the return of the CRDs.
	surviving sets.Set[string]
	// absentKindWasInUse is false if every absent CRD may be merely new, as in an upgrade.
	absentKindWasInUse bool
}

func findLosses(absentKinds sets.Set[string], layers []metav1.PartialObjectMetadata) losses {
	lost := losses{surviving: sets.New[string]()}
	// No pool gets a target without every required CRD, so such a CRD cannot be new to a
	// pool that has one. Its layers need not be left to show it: the garbage collector
	// takes them with their owners.
	for kind := range absentKinds {
		if !evaluate.ObjectKinds()[kind].Optional {
			lost.absentKindWasInUse = true
		}
	}
	for _, layer := range layers {
		switch {
		case absentKinds.HasAny(kindsBehind(layer)...):
			lost.absentKindWasInUse = true
		case layer.DeletionTimestamp == nil:
			lost.surviving.Insert(layer.Name)
		}
	}
	return lost
}

// affect reports whether a pool's target may have a layer that will not survive.
func (l losses) affect(target mcv1.Configuration) bool {
	isUnlisted := len(target.Source) == 0
	switch {
	case isUnlisted && rendered.IsBlank(target.Name):
		return false // the empty config has nothing to lose
	case isUnlisted && !l.absentKindWasInUse:
		return false // the absent CRDs are merely new
	default:
		return target.MayHaveLayer(func(name string) bool { return !l.surviving.Has(name) })
	}
}

// kindsBehind returns the kinds without which a layer would not exist.
func kindsBehind(layer metav1.PartialObjectMetadata) []string {
	kinds := []string{mcv1.KindMachineConfig}
	for _, owner := range layer.OwnerReferences {
		kinds = append(kinds, owner.Kind)
	}
	// The layer of the mirror sets has no owner.
	if layer.Name == generate.Registries.Name(layer.Labels[mcv1.RoleLabel], "") {
		kinds = slices.AppendSeq(kinds, maps.Keys(generate.MirrorKinds))
	}
	return kinds
}
