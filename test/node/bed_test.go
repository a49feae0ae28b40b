//go:build node

// Package node tests Laminate on a real node, in a virtual machine. docs/testing-nodes.md has the method.
package node

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

func TestMain(m *testing.M) { harness.Main(m, vm.ClusterOptions()) }

const pool = v1.WorkerPool

// shared is the machine that the last case left clean, if there is one.
var shared *vm.VM

// bed is the node as one case uses it. It stands in for the test's own T.
type bed struct {
	testing.TB
	vm *vm.VM

	start time.Time
	// files are the host's own, and emptyConfig is the pool's target, before the case changed anything.
	files, emptyConfig string
}

// Context outlives the test's own, which ends before the cleanups that need it.
func (*bed) Context() context.Context { return context.Background() }

// begin returns a Ready node that runs the agent and an empty config. The case must leave it so, and with
// its own files as they were. After a case that failed, the next one gets a new machine.
func begin(t testing.TB) *bed {
	b := &bed{TB: t, vm: shared, start: time.Now()}
	shared = nil
	b.Cleanup(b.keepOrDiscard)
	harness.StartController(b, harness.Cluster(b).Kubeconfig)
	if b.vm == nil {
		b.boot()
	}
	b.start = time.Now()
	b.files = b.hostFiles()
	b.emptyConfig = b.target()
	b.Cleanup(b.end)
	return b
}

func (b *bed) boot() {
	b.vm = vm.Boot(b)
	b.vm.Join(b)
	b.step("boot to Ready")
	kubelet := b.invocation("kubelet")
	b.createCluster()
	b.installAgent()
	b.awaitUpdated("")
	if b.invocation("kubelet") != kubelet {
		b.Errorf("installing Laminate with no config restarted the kubelet")
	}
	b.step("install the agent")
}

func (b *bed) end() {
	if b.Failed() {
		return
	}
	b.expectHostRestored()
	if target := b.target(); target != b.emptyConfig {
		b.Errorf("the case left the pool on %s", target)
	}
	b.deletePods()
	b.step("the whole case")
}

func (b *bed) keepOrDiscard() {
	if !b.Failed() {
		shared = b.vm
		return
	}
	if b.vm != nil {
		b.Log(b.vm.Journal(b.start, templates.AgentUnitName, "kubelet"))
		b.vm.Stop()
	}
	b.Log(harness.Kubectl(b, "", "get", "mcp", "-o", "jsonpath={.items[*].status}").Stdout)
	b.deletePods(client.GracePeriodSeconds(0))
	harness.Purge(b)
}

func (b *bed) deletePods(opts ...client.DeleteAllOfOption) {
	api := harness.Cluster(b).Client
	namespace := client.InNamespace(metav1.NamespaceDefault)
	harness.Must(b, api.DeleteAllOf(b.Context(), &corev1.Pod{}, append(opts, namespace)...))
	b.eventually("the pods are gone", func() error {
		var pods corev1.PodList
		if err := api.List(b.Context(), &pods, namespace); err != nil || len(pods.Items) == 0 {
			return err
		}
		return fmt.Errorf("%s is left", pods.Items[0].Name)
	})
}

// step logs the time since the case began, which is after any boot.
func (b *bed) step(what string) {
	b.Helper()
	b.Logf("%4.0f s  %s", time.Since(b.start).Seconds(), what)
}

func (b *bed) eventually(what string, check func() error) {
	b.Helper()
	harness.EventuallyWithin(b, vm.Patience, what, check)
}

// run returns the trimmed output of a command on the node.
func (b *bed) run(command string) string {
	b.Helper()
	return strings.TrimSpace(b.vm.Run(b, command))
}

func (b *bed) expectOutput(command, want string) {
	b.Helper()
	if got := b.run(command); got != want {
		b.Fatalf("%s printed %q, want %q", command, got, want)
	}
}

// invocation changes whenever the unit is started.
func (b *bed) invocation(unit string) string {
	b.Helper()
	return b.run("systemctl show --value --property InvocationID " + unit)
}

// hostFiles describes every path that configures the host: its kind, mode, owner, target and contents.
func (b *bed) hostFiles() string {
	b.Helper()
	const paths = "/etc /usr/lib/systemd/system /usr/local /opt /root /boot/grub/grub.cfg " +
		"/var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env"
	return b.vm.Run(b, `{ find `+paths+` -printf '%p %y %m %U:%G %l\n' -type f -size -1000 -exec md5sum {} +; } | sort`)
}

func (b *bed) expectHostRestored() {
	b.Helper()
	if diff := udiff.Unified("before", "after", b.files, b.hostFiles()); diff != "" {
		b.Fatalf("the host's files are not as they were:\n%s", diff)
	}
}
