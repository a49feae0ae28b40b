package setup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// survey is the cluster as it was before the first change.
type survey struct {
	kinds []kind
	nodes []corev1.Node
	// pools leaves out those that are being deleted, alone or with their CRD.
	pools []*mcv1.MachineConfigPool
}

// surveyRights are those that survey needs.
var surveyRights = []right{
	{"get", ref{resource: crds}}, {"get", ref{resource: namespaces}},
	{"list", ref{resource: nodes}}, {"list", ref{resource: pools}}, {"list", ref{resource: machineConfigs}},
}

func (c *Cluster) survey(ctx context.Context, manifests []*unstructured.Unstructured) (s survey, err error) {
	if s.kinds, err = c.surveyAPI(ctx, manifests); err != nil {
		return s, err
	}
	if s.nodes, err = list[corev1.Node](ctx, c, ref{resource: nodes}, ""); err != nil {
		return s, err
	}
	if slices.ContainsFunc(s.kinds, func(k kind) bool { return k.resource == pools && k.deleting() }) {
		return s, nil
	}
	s.pools, err = list[*mcv1.MachineConfigPool](ctx, c, ref{resource: pools}, "")
	s.pools = slices.DeleteFunc(s.pools, func(pool *mcv1.MachineConfigPool) bool { return pool.DeletionTimestamp != nil })
	return s, err
}

// isConfigured reports whether a node runs, or is to run, anything but the empty config.
func isConfigured(node *rollout.Node) bool {
	return !rendered.IsBlank(node.Current) || !rendered.IsBlank(node.Desired)
}

func isHeld(pool *mcv1.MachineConfigPool) bool {
	_, held := pool.Annotations[mcv1.HoldAnnotation]
	return held
}
