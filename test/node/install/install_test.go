//go:build node

// Package install takes a one-node cluster through Laminate's whole life, with the real image and the real pods.
package install

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/go-containerregistry/pkg/registry"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	certutil "k8s.io/client-go/util/cert"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

func TestMain(m *testing.M) {
	options := vm.ClusterOptions()
	options.WithoutCRDs = true
	options.APIServerFlags = append(options.APIServerFlags, harness.NoServiceCalls)
	harness.Main(m, options)
}

const (
	registryHost = "registry.test"
	// refuseV2 makes the second release one that does not start on this host.
	refuseV2 = "/run/systemd/system/laminate-agent.service.d/refuse.conf"
)

type story struct {
	*testing.T
	vm    *vm.VM
	since time.Time
}

// Context outlives the test's own, which ends before the cleanups that need it.
func (*story) Context() context.Context { return context.Background() }

func TestInstallUpgradeAndUninstall(t *testing.T) {
	s := &story{T: t, since: time.Now()}
	s.boot()
	files := s.hostFiles()
	kubelet := s.invocation("kubelet")

	s.laminate("install", "--image", registryHost+"/laminate:v1")
	s.awaitAgent("v1")
	s.eventually("the node has its first config", func() error {
		taints := fmt.Sprint(s.vm.Node(s).Spec.Taints)
		return expect(!strings.Contains(taints, v1.UnconfiguredTaint), "it is still tainted")
	})
	s.awaitPods("deployment/"+install.Controller, "daemonset/"+install.Agent)
	webhooks := harness.MustGet[admissionv1.ValidatingWebhookConfiguration](s, install.Name).Webhooks
	if len(webhooks[0].ClientConfig.CABundle) == 0 {
		s.Error("the webhook has no caBundle")
	}
	s.expectSame("the kubelet's process", kubelet, s.invocation("kubelet"))
	harness.Edit(s, vm.Name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	s.step("install on a cordoned and tainted node")

	harness.Create(s, harness.KubeletConfig("pods", v1.MasterPool, "maxPods: 42"))
	s.kubectl("wait", "kubeletconfig/pods", "--for=condition=Applied", "--timeout=15m")
	s.awaitMaxPods(42)
	s.step("a KubeletConfig takes effect")

	kubelet = s.invocation("kubelet")
	target := s.target()
	s.upgrade()
	s.expectSame("the kubelet's process", kubelet, s.invocation("kubelet"))
	s.expectSame("the target", target, s.target())

	s.laminate("uninstall", "--yes", "--timeout=20m")
	s.expectSame("the host's files", files, s.hostFiles())
	s.vm.Run(s, "! test -e /var/lib/laminate && ! systemctl is-active "+templates.AgentUnitName)
	s.awaitMaxPods(110)
	node := s.vm.Node(s)
	if strings.Contains(fmt.Sprint(node.Annotations, node.Spec.Taints), v1.Group) || node.Spec.Unschedulable {
		s.Errorf("the node is left with %v and %+v", node.Annotations, node.Spec)
	}
	s.eventually("the namespace is gone", func() error {
		_, err := harness.Get[corev1.Namespace](s, install.Namespace)
		return expect(apierrors.IsNotFound(err), "got %v", err)
	})
	s.step("uninstall restores the host")
}

// boot publishes two releases, and starts a node like the first of a kubeadm cluster.
func (s *story) boot() {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	plain := httptest.NewServer(images)
	defer plain.Close()
	for _, version := range []string{"v1", "v2"} {
		s.succeed(harness.Exec(s, "", "make", "-C", harness.Root(s), "push",
			"PLATFORMS=linux/amd64", "VERSION="+version,
			"IMAGE="+plain.Listener.Addr().String()+"/laminate:"+version))
	}
	s.step("make push, twice")

	chain, key, err := certutil.GenerateSelfSignedCertKey(registryHost, nil, nil)
	harness.Must(s, err)
	certificate, err := tls.X509KeyPair(chain, key)
	harness.Must(s, err)
	secure := httptest.NewUnstartedServer(images)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	s.Cleanup(secure.Close)

	s.vm = vm.Boot(s)
	s.Cleanup(s.vm.Stop)
	s.Cleanup(s.explainFailure)
	s.vm.Put(s, "/etc/ssl/certs/registry.pem", chain, 0o644)
	s.vm.Expose(s, registryHost, 443, secure.Listener.Addr().String())
	s.vm.Join(s)
	vm.StartScheduler(s)
	s.kubectl("label", "node", vm.Name, harness.NodeLabel("control-plane")+"=")
	s.kubectl("taint", "node", vm.Name,
		harness.NodeLabel("control-plane")+":NoSchedule", v1.UnconfiguredTaint+":NoSchedule")
	s.kubectl("cordon", vm.Name)
	s.step("boot to Ready")
}

func (s *story) upgrade() {
	dropIn := "[Service]\nExecStartPre=/bin/sh -c '" + templates.AgentPath + " --version | grep -q v1'\n"
	s.vm.Put(s, refuseV2, []byte(dropIn), 0o644)
	s.laminate("install", "--image", registryHost+"/laminate:v2")
	s.eventually("the installer gives up", func() error {
		statuses := s.kubectl("-n", install.Namespace, "get", "pods",
			"-o", "jsonpath={.items[*].status.initContainerStatuses}")
		return expect(strings.Contains(statuses, "the previous one runs again"), "%s", statuses)
	})
	s.eventually("the previous agent runs", func() error {
		_, err := s.vm.Try("/proc/$(systemctl show --value --property MainPID laminate-agent)/exe --version | grep v1")
		return err
	})
	s.step("an agent that does not start gives way")

	s.vm.Run(s, "rm "+refuseV2)
	s.awaitAgent("v2")
	s.awaitPods("deployment/"+install.Controller, "daemonset/"+install.Agent)
	s.kubectl("wait", "mcp/"+v1.MasterPool, "--for=condition=Updated", "--timeout=15m")
	s.step("upgrade the agent and the controller")
}

func (s *story) explainFailure() {
	if s.Failed() {
		s.Log(s.vm.Journal(s.since, templates.AgentUnitName, "kubelet"))
		logs, _ := s.vm.Try("tail -n 25 /var/log/pods/*/*/*.log | cut -c -400")
		s.Log(logs, harness.Kubectl(s, "", "-n", install.Namespace, "get", "pods,events").Stdout)
	}
}

// step logs the time since the last one.
func (s *story) step(what string) {
	s.Helper()
	s.Logf("%4.0f s  %s", time.Since(s.since).Seconds(), what)
	s.since = time.Now()
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (s *story) expectSame(what, before, after string) {
	s.Helper()
	if before != after {
		s.Errorf("%s changed:\n%s", what, udiff.Unified("before", "after", before, after))
	}
}

func (s *story) eventually(what string, check func() error) {
	s.Helper()
	harness.EventuallyWithin(s, vm.Patience, what, check)
}

func (s *story) succeed(result harness.Result) string {
	s.Helper()
	if result.ExitCode != 0 {
		harness.Must(s, errors.New(result.Stdout+result.Stderr))
	}
	return result.Stdout
}

func (s *story) laminate(args ...string) {
	s.Helper()
	s.succeed(harness.Laminate(s, "", append(args, "--kubeconfig", harness.Cluster(s).Kubeconfig)...))
}

func (s *story) kubectl(args ...string) string {
	s.Helper()
	return s.succeed(harness.Kubectl(s, "", args...))
}

func (s *story) awaitPods(workloads ...string) {
	s.Helper()
	s.kubectl(append([]string{"-n", install.Namespace, "rollout", "status", "--timeout=15m"}, workloads...)...)
}

func (s *story) awaitAgent(version string) {
	s.Helper()
	s.eventually("the agent is "+version, func() error {
		annotations := s.vm.Node(s).Annotations
		return expect(annotations[v1.AgentVersionAnnotation] == version, "the node has %v", annotations)
	})
}

func (s *story) awaitMaxPods(want int64) {
	s.Helper()
	s.eventually("the kubelet reports its limit", func() error {
		got := s.vm.Node(s).Status.Capacity.Pods().Value()
		return expect(got == want, "it is %d, not %d", got, want)
	})
}

func (s *story) target() string {
	return harness.MustGet[v1.MachineConfigPool](s, v1.MasterPool).Spec.Configuration.Name
}

func (s *story) invocation(unit string) string {
	return s.vm.Run(s, "systemctl show --value --property InvocationID "+unit)
}

func (s *story) hostFiles() string {
	return s.vm.Run(s, `find /etc /opt /usr/local /var/lib/kubelet/config.yaml `+
		`-printf '%p %y %m %U:%G %l\n' -type f -size -1000 -exec md5sum {} + | sort`)
}
