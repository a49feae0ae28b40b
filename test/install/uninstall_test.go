package install

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
)

func (h *host) files() (names []string) {
	_ = fs.WalkDir(os.DirFS(h.root), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, "/"+name)
		}
		return nil
	})
	return names
}

func (s *site) expectNoTrace() {
	s.Helper()
	left := s.kubectl("", "get", "crd,clusterroles,clusterrolebindings,validatingwebhookconfigurations", "-o", "name") +
		s.kubectl("", "-n", install.Namespace, "get", "daemonsets,deployments,services", "-o", "name") +
		s.kubectl("", "get", "nodes", "-o", "jsonpath={.items[*].metadata.annotations}{.items[*].spec.taints}")
	for line := range strings.Lines(left) {
		if strings.Contains(line, install.Name) || strings.Contains(line, "openshift.io") {
			s.Errorf("left behind: %s", line)
		}
	}
	if harness.MustGet[corev1.Namespace](s, install.Namespace).DeletionTimestamp == nil {
		s.Error("the namespace was not deleted")
	}
}

func TestUninstallRestoresTheHosts(t *testing.T) {
	s := newSite(t, "a", "b")
	s.configure()
	configured := s.settings()

	unconfirmed := s.laminate("\n", "uninstall")
	s.expectRefusal(unconfirmed, "not confirmed")
	if !strings.Contains(unconfirmed.Stdout, "to: a, b") || !strings.Contains(unconfirmed.Stdout, "1 kubeletconfigs") {
		t.Errorf("the plan is:\n%s", unconfirmed.Stdout)
	}
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	s.expectRefusal(s.laminate("", "uninstall", "--yes"), "pool worker has spec.paused set")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = false })
	if pin := harness.MustGet[v1.MachineConfigPool](s, worker).Pin(); pin != "" {
		t.Fatalf("a refusal left the pin %s", pin)
	}

	// The command is interrupted twice: while the hosts wait for the controller, and while the API waits
	// for someone else's finalizer.
	s.controller.Kill()
	s.expectRefusal(s.laminate("yes\n", "uninstall", "--timeout=2s"), "run the same command again")
	s.expectSettings(configured)
	harness.Must(t, s.controller.Restart())
	harness.Edit(s, "50-motd", func(layer *v1.MachineConfig) { layer.Finalizers = []string{"example.com/keep"} })
	second := harness.Start(s, "laminate", "uninstall", "--yes", "--kubeconfig", s.Kubeconfig)
	harness.Eventually(t, "the finalizer is named", func() error {
		named := strings.Contains(second.Log(), "example.com/keep to release MachineConfig/50-motd")
		return expect(named, "%s", second.Log())
	})
	second.Kill()
	harness.Edit(s, "50-motd", func(layer *v1.MachineConfig) { layer.Finalizers = nil })

	s.succeed(s.laminate("", "uninstall", "--yes"))
	s.expectNoTrace()
	for _, h := range s.hosts {
		if got := fmt.Sprint(h.files()); got != "["+motd+"]" || h.read(motd) != "the host's own" {
			t.Errorf("host %s has %s, with %q", h.name, got, h.read(motd))
		}
	}
	s.finishNamespace()
	if output := s.succeed(s.laminate("", "uninstall")); !strings.Contains(output, "not installed") {
		t.Errorf("a further run printed %q", output)
	}
}

func TestUninstallCanKeepTheHostsAndNeedsNoController(t *testing.T) {
	s := newSite(t, "a", "b")
	s.configure()
	s.controller.Kill()
	harness.Edit(s, "a", func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		node.Annotations[v1.CordonedAnnotation] = "true"
		node.Spec.Taints = []corev1.Taint{
			{Key: v1.UnconfiguredTaint, Effect: corev1.TaintEffectNoSchedule},
			{Key: "mine", Effect: corev1.TaintEffectNoSchedule},
		}
	})
	harness.Edit(s, "b", func(node *corev1.Node) { node.Spec.Unschedulable = true })

	s.succeed(s.laminate("", "uninstall", "--yes", "--keep-hosts"))
	s.expectNoTrace()
	a, b := harness.MustGet[corev1.Node](s, "a").Spec, harness.MustGet[corev1.Node](s, "b").Spec
	if a.Unschedulable || len(a.Taints) != 1 || !b.Unschedulable {
		t.Errorf("only Laminate's own cordon and taint should go, but the nodes have %+v and %+v", a, b)
	}
	expectKept := func() {
		t.Helper()
		for _, h := range s.hosts {
			if h.read(motd) != "managed" || !strings.Contains(h.read(rendered.KubeletFile), "42") {
				t.Errorf("host %s lost its config, and has %v", h.name, h.files())
			}
		}
	}
	expectKept()
	for _, h := range s.hosts {
		if strings.Contains(fmt.Sprint(h.files()), "laminate-agent") {
			t.Errorf("host %s still has %s: %v", h.name, templates.AgentUnitName, h.files())
		}
	}

	// A later installation takes what was kept for the hosts' own.
	s.kubectl("", "uncordon", "b")
	s.kubectl("", "taint", "nodes", "--all", v1.UnconfiguredTaint+":NoSchedule")
	s.install()
	harness.Must(t, s.controller.Restart())
	s.hurry()
	s.awaitUpdated()
	expectKept()
}
