// Package install tests Laminate's life on a cluster: installing, operating, accidents and removal.
package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m, sandbox.Options{
		WithoutCRDs:    true,
		Controllers:    []string{"daemonset"},
		APIServerFlags: []string{harness.NoServiceCalls},
	})
}

const (
	image  = "registry.test/laminate:v1"
	worker = v1.WorkerPool
	motd   = "/etc/motd"
)

// site is a cluster with Laminate installed by the real command, and worker nodes that run its agent.
type site struct {
	*testing.T
	*sandbox.Cluster
	controller harness.Process
	hosts      []*host
}

func newSite(t *testing.T, nodes ...string) *site {
	s := &site{T: t, Cluster: harness.Cluster(t)}
	t.Cleanup(s.clear)
	for _, name := range nodes {
		s.addHost(name)
	}
	s.install()
	s.runKubelets()
	s.controller = harness.StartController(t, s.Kubeconfig)
	s.hurry()
	s.awaitUpdated()
	return s
}

// Context outlives the test's own, which ends before the cleanups that need it.
func (*site) Context() context.Context { return context.Background() }

// clear leaves the API installed and empty, since a new CRD takes seconds to accept objects.
func (s *site) clear() {
	harness.Must(s, s.Client.DeleteAllOf(s.Context(), &corev1.Pod{},
		client.InNamespace(install.Namespace), client.GracePeriodSeconds(0)))
	if strings.Contains(s.kubectl("", "get", "crd", "-o", "name"), v1.Group) {
		harness.Purge(s)
	}
	harness.Must(s, s.Client.DeleteAllOf(s.Context(), &corev1.Node{}))
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (s *site) succeed(result harness.Result) string {
	s.Helper()
	if result.ExitCode != 0 {
		s.Fatalf("exit code %d:\n%s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (s *site) expectRefusal(result harness.Result, says string) {
	s.Helper()
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, says) {
		s.Fatalf("want exit code 1 and %q, got %+v", says, result)
	}
}

func (s *site) laminate(stdin string, args ...string) harness.Result {
	s.Helper()
	return harness.Laminate(s, stdin, append(args, "--kubeconfig", s.Kubeconfig)...)
}

func (s *site) kubectl(stdin string, args ...string) string {
	s.Helper()
	return s.succeed(harness.Kubectl(s, stdin, args...))
}

// install runs the command, after the deletion of the namespace if one has begun.
func (s *site) install(flags ...string) string {
	s.Helper()
	s.finishNamespace()
	return s.succeed(s.laminate("", append([]string{"install", "--image", image}, flags...)...))
}

// finishNamespace stands in for the namespace controller, which is slow to start on one.
func (s *site) finishNamespace() {
	namespace, err := harness.Get[corev1.Namespace](s, install.Namespace)
	if err != nil || namespace.DeletionTimestamp == nil {
		return
	}
	const kinds = "daemonsets,deployments,pods,leases,secrets,services,roles,rolebindings,serviceaccounts"
	s.kubectl("", "-n", install.Namespace, "delete", kinds, "--all", "--force")
	namespace.Spec.Finalizers = nil
	harness.Must(s, s.Client.SubResource("finalize").Update(s.Context(), namespace))
}

func (s *site) editPool(change func(*v1.MachineConfigPool)) {
	s.Helper()
	harness.Edit(s, worker, change)
}

func (s *site) hurry() {
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Rollout.SettleTime = "0s" })
}

// objects are an admin's: a file and a kubelet setting.
func objects() []client.Object {
	return []client.Object{
		harness.FileLayer("50-motd", worker, motd, "managed"),
		harness.KubeletConfig("pods", worker, "maxPods: 42"),
	}
}

// configure rolls the objects out, and returns the rendered config.
func (s *site) configure() string {
	s.Helper()
	harness.Create(s, objects()...)
	return s.awaitUpdated(motd, "maxPods")
}

// awaitUpdated waits until the worker pool runs a config with the settings, and returns its name.
func (s *site) awaitUpdated(settings ...string) (target string) {
	s.Helper()
	harness.Await(s, worker, "is updated", func(pool *v1.MachineConfigPool) (err error) {
		var has sandbox.Settings
		target, has, err = s.Target(s.Context(), worker)
		if err != nil {
			return err
		}
		for _, setting := range settings {
			if has[setting] == "" {
				return fmt.Errorf("its target lacks %s", setting)
			}
		}
		status := pool.Status
		updated := status.Configuration.Name == target && status.Conditions.IsTrue(v1.ConditionUpdated)
		return expect(updated && int(status.MachineCount) == len(s.hosts), "%+v", status)
	})
	return target
}

// awaitReason waits for the reason why the worker pool is not updating its nodes.
func (s *site) awaitReason(reason string) {
	s.Helper()
	harness.Await(s, worker, "says "+reason, func(pool *v1.MachineConfigPool) error {
		got := pool.Status.Conditions.Get(v1.ConditionUpdating)
		return expect(got.Reason == reason && got.ObservedGeneration == pool.Generation, "it says %+v", got)
	})
}

func (h *host) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(h.root, path))
	return string(data)
}

// settings describes the hosts as far as a config or a restart would change them.
func (s *site) settings() (text string) {
	for _, h := range s.hosts {
		text += fmt.Sprintf("%s: %q %q\n", h.name, h.read(motd), h.read(rendered.KubeletFile))
		for line := range strings.Lines(h.actions()) {
			if strings.Contains(line, "kubelet") || strings.Contains(line, "reboot") {
				text += line
			}
		}
	}
	return text
}

func (s *site) expectSettings(want string) {
	s.Helper()
	if got := s.settings(); got != want {
		s.Fatalf("the hosts were\n%sand are now\n%s", want, got)
	}
}
