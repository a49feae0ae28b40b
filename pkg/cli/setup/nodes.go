package setup

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// needsCleaning reports whether a node has an annotation or a taint of Laminate's.
func needsCleaning(node corev1.Node) bool {
	for key := range node.Annotations {
		if isOwnKey(key) {
			return true
		}
	}
	return slices.ContainsFunc(node.Spec.Taints, rollout.IsUnconfiguredTaint)
}

// cleaned returns a node without Laminate's annotations, taint and cordon. An admin's cordon stays.
func cleaned(node *corev1.Node) *corev1.Node {
	clean := node.DeepCopy()
	maps.DeleteFunc(clean.Annotations, func(key, _ string) bool { return isOwnKey(key) })
	clean.Spec.Taints = slices.DeleteFunc(clean.Spec.Taints, rollout.IsUnconfiguredTaint)
	if node.Annotations[mcv1.CordonedAnnotation] != "" {
		clean.Spec.Unschedulable = false
	}
	return clean
}

func (r *removal) cleanNodes(ctx context.Context) error {
	return r.await(ctx, func() (waitingFor string, err error) {
		nodes, err := r.listNodes(ctx)
		if err != nil {
			return "", err
		}
		for _, node := range nodes {
			if !needsCleaning(node) {
				continue
			}
			target := ref{kind: kube.KindNode, name: node.Name}
			err := r.patchIfPresent(ctx, target, cleaned(&node), changesSince(&node))
			if apierrors.IsConflict(err) {
				waitingFor = "node " + node.Name + " to keep still"
			} else if err != nil {
				return "", err
			}
		}
		return waitingFor, nil
	})
}
