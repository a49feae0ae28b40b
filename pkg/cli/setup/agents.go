package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1apply "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
)

var agentDaemonSet = ref{kind: kube.KindDaemonSet, namespace: install.Namespace, name: install.Agent}

// removeAgents turns the installer's pods into removers. One DaemonSet for both jobs keeps
// an installer from running on a node after its remover, and keeps the admin's image and
// pull secret.
func (r *removal) removeAgents(ctx context.Context) error {
	patch, err := removerPatch(r.hosts)
	if err != nil {
		return err
	}
	if err := r.patchIfPresent(ctx, agentDaemonSet, agentDaemonSet.object(), patch); err != nil {
		return err
	}
	removers, err := r.awaitRemovers(ctx)
	if err != nil {
		return err
	}
	var missed []string
	for _, node := range r.nodesWithAgent {
		if !slices.ContainsFunc(removers, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node }) {
			missed = append(missed, node)
		}
	}
	if len(missed) > 0 {
		r.say("warning: the DaemonSet does not run on %s; run `laminate-agent uninstall` on each of those hosts",
			strings.Join(missed, ", "))
	}
	return nil
}

// removerPatch makes the DaemonSet's init container uninstall, on all nodes at once.
func removerPatch(hosts Hosts) (client.Patch, error) {
	remover := corev1apply.Container().WithName("install").WithArgs("uninstall", "--chroot=/host")
	if hosts == KeepHosts {
		remover.WithArgs("--keep-config")
	}
	template := corev1apply.PodTemplateSpec().WithSpec(corev1apply.PodSpec().WithInitContainers(remover))
	allAtOnce := appsv1apply.RollingUpdateDaemonSet().
		WithMaxUnavailable(intstr.FromString("100%")).
		WithMaxSurge(intstr.FromInt32(0))
	strategy := appsv1apply.DaemonSetUpdateStrategy().
		WithType(appsv1.RollingUpdateDaemonSetStrategyType).
		WithRollingUpdate(allAtOnce)
	data, err := json.Marshal(appsv1apply.DaemonSetApplyConfiguration{
		Spec: appsv1apply.DaemonSetSpec().WithUpdateStrategy(strategy).WithTemplate(template),
	})
	return client.RawPatch(types.StrategicMergePatchType, data), err
}

// awaitRemovers returns the DaemonSet's pods, once each has done its work.
func (r *removal) awaitRemovers(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := r.await(ctx, func() (string, error) {
		var set appsv1.DaemonSet
		if err := r.client.Get(ctx, agentDaemonSet.key(), &set); err != nil {
			return "", client.IgnoreNotFound(err)
		}
		pods = corev1.PodList{}
		ofAgent := client.MatchingLabels{"app.kubernetes.io/component": "agent"}
		err := r.client.List(ctx, &pods, client.InNamespace(install.Namespace), ofAgent)
		if isRolledOut(&set) {
			return "", err
		}
		waitingFor := "the removal of the agent"
		if unfinished := describeUnfinished(pods.Items); len(unfinished) > 0 {
			waitingFor += " from " + lists.FewNames(unfinished)
		}
		return waitingFor, err
	})
	return pods.Items, err
}

func isRolledOut(set *appsv1.DaemonSet) bool {
	status := set.Status
	if status.ObservedGeneration == 0 {
		return true // nothing has ever acted on the DaemonSet, so it has installed no agent
	}
	return status.ObservedGeneration >= set.Generation &&
		status.UpdatedNumberScheduled == status.DesiredNumberScheduled &&
		status.NumberReady == status.DesiredNumberScheduled
}

// describeUnfinished names the nodes whose pod is not ready, each with the last line of its error.
func describeUnfinished(removers []corev1.Pod) (unfinished []string) {
	isReady := func(status corev1.ContainerStatus) bool { return status.Ready }
	for _, pod := range removers {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.ContainerStatuses, isReady) {
			continue
		}
		text := cmp.Or(pod.Spec.NodeName, pod.Name)
		for _, status := range pod.Status.InitContainerStatuses {
			ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
			if ended != nil && ended.ExitCode != 0 {
				text += fmt.Sprintf(" (%.300s)", lastLine(ended.Message))
			}
		}
		unfinished = append(unfinished, text)
	}
	slices.Sort(unfinished)
	return unfinished
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
