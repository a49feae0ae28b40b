package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	kubectldrain "k8s.io/kubectl/pkg/drain"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get

const (
	// evictionTimeout cuts short the client's own retries, which would hold a worker for minutes.
	evictionTimeout = 10 * time.Second
	// overdue is how long past its grace period a pod may take before status names it.
	overdue = time.Minute
	// schedulerLag is how long after a cordon the scheduler may still place a pod there.
	schedulerLag = 10 * time.Second
)

// evict asks once for each pod's eviction. It returns how many pods are still
// there, and the first thing that stands in the way. An error of the API server counts
// as an obstacle too, since the admin has to see one that lasts.
//
// kubectl's own loop is not used, because it would go on through a pause or a revert.
func (r *reconciler) evict(ctx context.Context, node *corev1.Node) (left int, obstacle string) {
	helper := kubectldrain.Helper{
		Ctx:                 ctx,
		Client:              r.clientset,
		Force:               true,
		IgnoreAllDaemonSets: true,
		DeleteEmptyDirData:  true,
		AdditionalFilters:   []kubectldrain.PodFilter{skipOwnPods, skipReplacements(node)},
	}
	if !rollout.ReadNode(node).Ready {
		// A kubelet that is down never confirms that a pod has stopped.
		helper.SkipWaitForDeleteTimeoutSeconds = int(overdue.Seconds())
	}
	list, errs := helper.GetPodsForDeletion(node.Name)
	if len(errs) > 0 {
		return 0, fmt.Sprintf("cannot list the pods to evict: %.300v", errors.Join(errs...))
	}
	pods := list.Pods()
	for _, pod := range pods {
		switch {
		case pod.DeletionTimestamp == nil:
			refusal := r.evictPod(ctx, pod)
			obstacle = cmp.Or(obstacle, refusal)
		case time.Since(pod.DeletionTimestamp.Time) > overdue:
			obstacle = cmp.Or(obstacle, notStopped(&pod))
		}
	}
	return len(pods), obstacle
}

func notStopped(pod *corev1.Pod) string {
	return fmt.Sprintf("pod %s/%s has not stopped; check its finalizers and the kubelet", pod.Namespace, pod.Name)
}

// skipReplacements leaves the pods that come back in spite of the cordon, by a
// toleration or a fixed nodeName. Evicting each in turn would never end.
func skipReplacements(node *corev1.Node) kubectldrain.PodFilter {
	since := mcv1.Timestamp(node.Annotations[mcv1.EvictingAnnotation]).Time()
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	toleratesCordon := func(toleration corev1.Toleration) bool {
		return toleration.ToleratesTaint(klog.Background(), cordon, false)
	}
	return func(pod corev1.Pod) kubectldrain.PodDeleteStatus {
		afterCordon := pod.CreationTimestamp.Sub(since)
		cameByToleration := afterCordon > 0 && slices.ContainsFunc(pod.Spec.Tolerations, toleratesCordon)
		if cameByToleration || afterCordon > schedulerLag {
			return kubectldrain.MakePodDeleteStatusSkip()
		}
		return kubectldrain.MakePodDeleteStatusOkay()
	}
}

// skipOwnPods leaves the controller running, as only it can end the drain. Its pods
// tolerate a cordon, so an evicted one could also come straight back.
func skipOwnPods(pod corev1.Pod) kubectldrain.PodDeleteStatus {
	if pod.Namespace == install.Namespace && pod.Spec.ServiceAccountName == install.Controller {
		return kubectldrain.MakePodDeleteStatusSkip()
	}
	return kubectldrain.MakePodDeleteStatusOkay()
}

// evictPod names the UID, since a StatefulSet's pod of the same name may by now run on another node.
func (r *reconciler) evictPod(ctx context.Context, pod corev1.Pod) (obstacle string) {
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	err := r.clientset.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return ""
	}
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		return fmt.Sprintf("cannot evict pod %s/%s: %.300s; add a replica or relax the budget",
			pod.Namespace, pod.Name, cause.Message)
	}
	return fmt.Sprintf("cannot evict pod %s/%s: %.300v", pod.Namespace, pod.Name, err)
}
