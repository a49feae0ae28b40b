package install

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
)

// host is a directory that the DaemonSet's pods work on. test/node/install has the real thing.
type host struct {
	name, root, kubeconfig string
	agent                  *sandbox.Process
}

func (h *host) actions() string { return h.read(system.ActionsFile) }

func (s *site) addHost(name string) {
	user, err := s.NodeUser(name)
	harness.Must(s, err)
	h := &host{name: name, root: s.TempDir(), kubeconfig: user.Kubeconfig}
	harness.Must(s, errors.Join(
		os.Mkdir(filepath.Join(h.root, "etc"), 0o755),
		os.WriteFile(filepath.Join(h.root, motd), []byte("the host's own"), 0o644),
	))
	node := harness.Node(name)
	node.Spec.Taints = []corev1.Taint{{Key: v1.UnconfiguredTaint, Effect: corev1.TaintEffectNoSchedule}}
	node.Status.NodeInfo.ContainerRuntimeVersion = "containerd://2.1.0"
	harness.Create(s, node)
	s.hosts = append(s.hosts, h)
}

// runKubelets plays scheduler, kubelet and systemd for the DaemonSet's pods, until the test ends.
func (s *site) runKubelets() {
	program := harness.Binary(s, "laminate-agent")
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var pods corev1.PodList
			ofAgent := client.MatchingLabels{"app.kubernetes.io/component": "agent"}
			_ = s.Client.List(ctx, &pods, client.InNamespace(install.Namespace), ofAgent)
			for _, pod := range pods.Items {
				if err := s.runPod(ctx, program, &pod); client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
					s.Logf("pod %s: %v", pod.Name, err)
				}
			}
		}, 50*time.Millisecond)
	}()
	s.Cleanup(func() {
		cancel()
		<-ended
		for _, h := range s.hosts {
			if h.agent != nil {
				h.agent.Kill()
			}
		}
	})
}

func (s *site) runPod(ctx context.Context, program string, pod *corev1.Pod) error {
	required := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	node := required.NodeSelectorTerms[0].MatchFields[0].Values[0]
	i := slices.IndexFunc(s.hosts, func(h *host) bool { return h.name == node })
	switch {
	case pod.DeletionTimestamp != nil:
		return s.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
	case i < 0 || pod.Status.Phase == corev1.PodRunning:
		return nil
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{Target: corev1.ObjectReference{Name: node}}
		return s.Client.SubResource("binding").Create(ctx, pod, binding)
	}
	if err := s.runInstaller(ctx, program, s.hosts[i], pod.Spec.InitContainers[0].Args); err != nil {
		return err
	}
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return s.Client.Status().Patch(ctx, pod, patch)
}

// runInstaller runs a pod's command with the directory for a host, and then the agent that it left there.
func (s *site) runInstaller(ctx context.Context, program string, h *host, args []string) (err error) {
	args[slices.Index(args, "--chroot=/host")] = "--root=" + h.root
	if h.agent != nil {
		_ = h.agent.Stop() // the installer finds out what became of its work
	}
	if output, failure := exec.CommandContext(ctx, program, args...).CombinedOutput(); failure != nil {
		err = errors.New(string(output))
	}
	installed, missing := exec.LookPath(filepath.Join(h.root, templates.AgentPath))
	if missing != nil {
		return err
	}
	var startErr error
	h.agent, startErr = s.Cluster.Run(installed, "--kubeconfig", h.kubeconfig, "--node-name", h.name, "--root", h.root)
	return errors.Join(err, startErr)
}
