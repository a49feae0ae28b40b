package drain

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/pass"
)

// patch stores the edits, if they change anything, unless the node has changed meanwhile.
func (r *reconciler) patch(ctx context.Context, node *corev1.Node, edits ...func(*corev1.Node)) error {
	before := node.DeepCopy()
	for _, edit := range edits {
		edit(node)
	}
	if node.Spec.Unschedulable == before.Spec.Unschedulable && maps.Equal(node.Annotations, before.Annotations) {
		return nil
	}
	// A cached node has only our annotations. The patch that leaves it none would remove everyone's.
	const others = "others"
	metav1.SetMetaDataAnnotation(&before.ObjectMeta, others, "")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, others, "")
	if err := r.client.Patch(ctx, node, pass.From(before)); err != nil {
		return fmt.Errorf("patch node %s: %w", node.Name, err)
	}
	return nil
}

// cordon claims only a cordon that it makes itself.
func cordon(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		stamp(node, mcv1.CordonedAnnotation)
	}
}

func uncordon(node *corev1.Node) {
	if node.Annotations[mcv1.CordonedAnnotation] != "" {
		node.Spec.Unschedulable = false
		delete(node.Annotations, mcv1.CordonedAnnotation)
	}
}

// forgetLiftedCordon gives up the claim to a cordon that an admin has lifted, since
// the next one will be theirs.
func forgetLiftedCordon(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		delete(node.Annotations, mcv1.CordonedAnnotation)
	}
}

func answer(node *corev1.Node) {
	node.Annotations[mcv1.LastAppliedDrainAnnotation] = node.Annotations[mcv1.DesiredDrainAnnotation]
	stopClock(node)
}

var startClock = stampOnce(mcv1.DrainStartedAnnotation)

func stampOnce(annotation string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if node.Annotations[annotation] == "" {
			stamp(node, annotation)
		}
	}
}

func stopClock(node *corev1.Node) {
	delete(node.Annotations, mcv1.DrainStartedAnnotation)
	delete(node.Annotations, mcv1.EvictingAnnotation)
	delete(node.Annotations, mcv1.DrainBlockedAnnotation)
}

func stamp(node *corev1.Node, annotation string) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, annotation, string(mcv1.NewTimestamp(time.Now())))
}
