package view

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Trim is for cache.Options.DefaultTransform. It drops what no controller reads: managed
// fields, the second copy that kubectl keeps, the spec of a rendered config, and most of a node.
// A cached object must therefore be patched and never updated whole, unless it is a generated
// MachineConfig.
func Trim(item any) (any, error) {
	trim(item)
	return item, nil
}

func trim(item any) {
	if object, ok := item.(client.Object); ok {
		object.SetManagedFields(nil)
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	switch object := item.(type) {
	case *corev1.Node:
		*object = *rollout.TrimNode(object)
	case *mcv1.MachineConfig:
		if _, isRendered := mcv1.RenderedPool(object.Name); isRendered {
			object.Spec = mcv1.MachineConfigSpec{}
		}
	}
}
