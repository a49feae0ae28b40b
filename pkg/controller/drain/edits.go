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

// An edit changes a node in memory.
type edit func(*corev1.Node)

// patch stores the edits, if they change anything, unless the node has changed meanwhile.
func (r *reconciler) patch(ctx context.Context, node *corev1.Node, edits ...edit) error {
	before := node.DeepCopy()
	for _, apply := range edits {
		apply(node)
	}
	if node.Spec.Unschedulable == before.Spec.Unschedulable && maps.Equal(node.Annotations, before.Annotations) {
		return nil
	}
	// A cached node has only Laminate's annotations. If an edit removed the last of those,
	// the patch would say "annotations: null", and remove everyone else's too. A key that is
	// on both sides keeps the map from being empty, and does not show in the patch.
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
// the next cordon will be the admin's.
func forgetLiftedCordon(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		delete(node.Annotations, mcv1.CordonedAnnotation)
	}
}

// answer tells the agent that its request has been carried out.
func answer(node *corev1.Node) {
	node.Annotations[mcv1.LastAppliedDrainAnnotation] = node.Annotations[mcv1.DesiredDrainAnnotation]
	stopClock(node)
}

var startClock = stampOnce(mcv1.DrainStartedAnnotation)

func markFinished(node *corev1.Node) { stamp(node, mcv1.DrainFinishedAnnotation) }

// setObstacle records what a drain waits for. An empty obstacle removes the record.
func setObstacle(obstacle string) edit {
	if obstacle == "" {
		return remove(mcv1.DrainBlockedAnnotation)
	}
	return func(node *corev1.Node) { node.Annotations[mcv1.DrainBlockedAnnotation] = obstacle }
}

func remove(annotation string) edit {
	return func(node *corev1.Node) { delete(node.Annotations, annotation) }
}

func stampOnce(annotation string) edit {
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
