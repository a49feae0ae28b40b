package setup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// inventory is what the cluster had before the first change.
type inventory struct {
	crds  []crd
	nodes []corev1.Node
	// pools leaves out those that are being deleted, alone or with their CRD.
	pools []*mcv1.MachineConfigPool
}

// inventoryRights are the rights to read that both an installation and a removal need.
func inventoryRights() []right {
	return slices.Concat(
		rights(ref{kind: kube.KindCRD}, "get"),
		rights(ref{kind: kube.KindNamespace}, "get"),
		rights(ref{kind: kube.KindNode}, "list"),
		rights(ref{kind: mcv1.KindMachineConfigPool}, "list"),
		rights(ref{kind: mcv1.KindMachineConfig}, "list"),
	)
}

// takeInventory refuses a cluster in which the API is not Laminate's.
func (c *Cluster) takeInventory(ctx context.Context, manifests []*unstructured.Unstructured) (inventory, error) {
	if err := c.checkNoMCO(ctx); err != nil {
		return inventory{}, err
	}
	crds, err := c.findCRDs(ctx, manifests)
	if err != nil {
		return inventory{}, err
	}
	nodes, err := c.listNodes(ctx)
	if err != nil {
		return inventory{}, err
	}
	found := inventory{crds: crds, nodes: nodes}
	for _, d := range crds {
		if d.kind == mcv1.KindMachineConfigPool && d.isBeingDeleted() {
			return found, nil
		}
	}
	pools, err := c.listPools(ctx)
	for _, pool := range pools {
		if pool.DeletionTimestamp == nil {
			found.pools = append(found.pools, pool)
		}
	}
	return found, err
}

func (i inventory) hasPool(name string) bool {
	return slices.ContainsFunc(i.pools, func(pool *mcv1.MachineConfigPool) bool { return pool.Name == name })
}

// isConfigured reports whether a node runs, or is to run, anything but the empty config.
func isConfigured(node *rollout.Node) bool {
	return !rendered.IsBlank(node.Current) || !rendered.IsBlank(node.Desired)
}
