package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
)

func (r *removal) holdPools(ctx context.Context) error {
	for _, pool := range r.pools {
		if !isHeld(pool) {
			if err := r.annotatePool(ctx, pool.Name, fields{mcv1.HoldAnnotation: "laminate uninstall is removing Laminate"}); err != nil {
				return err
			}
		}
	}
	return nil
}

// restoreHosts pins each pool to the empty config. Unlike deleting the admin's objects,
// that is one step, a Git sync does not undo it, and taking the pin off does.
func (r *removal) restoreHosts(ctx context.Context) error {
	empty := &rendered.Config{}
	spec, err := empty.Spec()
	if err != nil {
		return err
	}
	for _, pool := range r.pools {
		name := mcv1.RenderedName(pool.Name, empty.Hash())
		// The pin comes first, or the config would be pruned as unused. The retry reaches
		// the nodes that failed in an earlier run, and those of deleted pools.
		if err := r.annotatePool(ctx, pool.Name, fields{mcv1.PinAnnotation: name, mcv1.RetryAnnotation: mcv1.NewTimestamp(time.Now())}); err != nil {
			return err
		}
		if err := r.create(ctx, &mcv1.MachineConfig{
			TypeMeta:   metav1.TypeMeta{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig},
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec,
		}); err != nil {
			return err
		}
	}
	return r.await(ctx, func() (string, error) { return r.unrestored(ctx) })
}

func (r *removal) unrestored(ctx context.Context) (string, error) {
	all, err := r.heads(ctx, nodes, "")
	var left []string
	for _, head := range all {
		if node := rollout.ReadNode(&corev1.Node{ObjectMeta: head.ObjectMeta}); isConfigured(node) || node.State == mcv1.StateWorking {
			left = append(left, node.Name)
		}
	}
	if len(left) == 0 {
		return "", err
	}
	waitingFor := "the restoring of " + lists.FewNames(left)
	current, err := list[mcv1.MachineConfigPool](ctx, r.Cluster, ref{resource: pools}, "")
	for _, pool := range current {
		if updated := pool.Status.Conditions.Get(mcv1.ConditionUpdated); updated.Status == metav1.ConditionFalse {
			waitingFor += fmt.Sprintf(" (pool %s: %s)", pool.Name, updated.Message)
		}
	}
	return waitingFor, err
}

// removeAgents turns the installer's pods into removers. One DaemonSet for both keeps an
// installer from running on a node after its remover, and keeps the admin's image and pull secret.
func (r *removal) removeAgents(ctx context.Context) error {
	args := []string{"uninstall", "--chroot=/host"}
	if r.hosts == KeepHosts {
		args = append(args, "--keep-config")
	}
	if err := r.patch(ctx, agentDaemonSet, types.StrategicMergePatchType, fields{"spec": fields{
		"updateStrategy": fields{"type": "RollingUpdate", "rollingUpdate": fields{"maxUnavailable": "100%", "maxSurge": 0}},
		"template":       fields{"spec": fields{"initContainers": []fields{{"name": "install", "args": args}}}},
	}}); err != nil {
		return err
	}
	var removers []corev1.Pod
	if err := r.await(ctx, func() (string, error) {
		set, err := r.at(agentDaemonSet).Get(ctx, agentDaemonSet.name, metav1.GetOptions{})
		if err != nil {
			return "", ignoreNotFound(err)
		}
		removers, err = list[corev1.Pod](ctx, r.Cluster, ref{resource: pods, namespace: install.Namespace}, "app.kubernetes.io/component=agent")
		if isRolledOut(set) {
			return "", err
		}
		return "the removal of the agent" + troubles(removers), err
	}); err != nil {
		return err
	}
	if missed := slices.DeleteFunc(slices.Clone(r.withAgent), func(node string) bool {
		return slices.ContainsFunc(removers, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node })
	}); len(missed) > 0 {
		r.say("warning: the DaemonSet does not run on %s; run `laminate-agent uninstall` on each of those hosts", strings.Join(missed, ", "))
	}
	return nil
}

// isRolledOut also holds for a DaemonSet that nothing has ever acted on, since that has installed nothing.
func isRolledOut(set *unstructured.Unstructured) bool {
	status := func(field string) int64 {
		value, _, _ := unstructured.NestedInt64(set.Object, "status", field)
		return value
	}
	desired := status("desiredNumberScheduled")
	return status("observedGeneration") == 0 ||
		status("observedGeneration") >= set.GetGeneration() && status("updatedNumberScheduled") == desired && status("numberReady") == desired
}

// troubles names the nodes whose pod is not ready, each with the last line of its error.
func troubles(removers []corev1.Pod) string {
	var left []string
	for _, pod := range removers {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready }) {
			continue
		}
		text := cmp.Or(pod.Spec.NodeName, pod.Name)
		for _, status := range pod.Status.InitContainerStatuses {
			if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 {
				message := strings.TrimSpace(ended.Message)
				text += fmt.Sprintf(" (%.300s)", message[strings.LastIndex(message, "\n")+1:])
			}
		}
		left = append(left, text)
	}
	if slices.Sort(left); len(left) == 0 {
		return ""
	}
	return " from " + lists.FewNames(left)
}

func isOwnAnnotation(key string) bool { return strings.HasPrefix(key, mcv1.Group+"/") }

func isMarked(node corev1.Node) bool {
	for key := range node.Annotations {
		if isOwnAnnotation(key) {
			return true
		}
	}
	return slices.ContainsFunc(node.Spec.Taints, rollout.IsUnconfiguredTaint)
}

// cleanNodes lifts only a cordon that is Laminate's own.
func (r *removal) cleanNodes(ctx context.Context) error {
	return r.await(ctx, func() (waitingFor string, err error) {
		all, err := list[corev1.Node](ctx, r.Cluster, ref{resource: nodes}, "")
		for _, node := range all {
			if !isMarked(node) {
				continue
			}
			annotations, spec := fields{}, fields{"taints": slices.DeleteFunc(node.Spec.Taints, rollout.IsUnconfiguredTaint)}
			for key := range node.Annotations {
				if isOwnAnnotation(key) {
					annotations[key] = nil
				}
			}
			if node.Annotations[mcv1.CordonedAnnotation] != "" {
				spec["unschedulable"] = nil
			}
			change := fields{"metadata": fields{"resourceVersion": node.ResourceVersion, "annotations": annotations}, "spec": spec}
			if err := r.patch(ctx, ref{resource: nodes, name: node.Name}, types.MergePatchType, change); apierrors.IsConflict(err) {
				waitingFor = "node " + node.Name + " to keep still"
			} else if err != nil {
				return "", err
			}
		}
		return waitingFor, err
	})
}
