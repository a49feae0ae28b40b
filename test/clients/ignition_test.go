//go:build clients

package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// ignition is the path of the program in Debian's package.
const ignition = "/usr/lib/dracut/modules.d/30ignition/ignition"

// firstBoot runs Ignition's fetch and files stages, and no other, on a scratch root.
func firstBoot(t *testing.T, root, pointer string) (string, error) {
	work := t.TempDir()
	// Debian's build always relabels for SELinux, which a scratch root does not have.
	write(t, filepath.Join(root, "etc/selinux/config"), "SELINUXTYPE=none\n")
	harness.Must(t, os.Symlink("/bin/true", filepath.Join(work, "setfiles")))
	env := []string{
		"PATH=" + work,
		"IGNITION_SYSTEM_CONFIG_DIR=" + work,
		"IGNITION_CONFIG_FILE=" + write(t, filepath.Join(work, "pointer.ign"), pointer),
	}
	for _, stage := range []string{"fetch", "files"} {
		output, err := run(t, env, ignition,
			"-platform", "file", "-stage", stage, "-root", root, "-log-to-stdout",
			"-config-cache", filepath.Join(work, "cache.json"),
			"-state-file", filepath.Join(work, "state"),
			"-neednet", filepath.Join(work, "neednet"),
		)
		if err != nil {
			return output, fmt.Errorf("stage %s: %w", stage, err)
		}
	}
	return "", nil
}

func TestTheAgentAdoptsWhatIgnitionWrote(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("Ignition makes root the owner of what it writes, so this test must run as root; " +
			"make test-clients uses sudo")
	}
	harness.CleanUpAfter(t)
	cluster := harness.Cluster(t)
	pool := harness.Pool("worker")
	pool.Spec.Rollout.SettleTime = "10ms"
	long := strings.Repeat("compressible ", 100)
	layer := harness.Layer("50-app", "worker", `
ignition: {version: 3.5.0}
storage:
  files:
  - {path: /etc/app/app.conf, mode: 0600, contents: {inline: "`+long+`"}}
  - {path: /etc/hosts, append: [{inline: "192.0.2.1 app\n"}]}
  links: [{path: /etc/app/current, target: app.conf}]
systemd:
  units:
  - name: app.service
    enabled: true
    contents: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"`)
	none := []v1.Action{{Type: v1.ActionNone}}
	layer.Spec.OnChange = []v1.ChangeRule{
		{Path: "/etc/app", Actions: none},
		{Path: "/etc/hosts", Actions: none},
		{Unit: "app.service", Actions: none},
	}
	pods := harness.KubeletConfig("pods", "worker", "maxPods: 200")
	mirrors := harness.DigestMirrors("mirrors", "source.test mirror.test")
	harness.Create(t, pool, harness.Pool("other"), layer, pods, mirrors)
	harness.StartBootServer(t, cluster.Kubeconfig, "")
	config := harness.AwaitCompleted(t, "worker", 3)
	pointer, token := harness.Pointer(t, "worker")
	_, wrongToken := harness.Pointer(t, "other")

	root := t.TempDir()
	const ownHosts = "127.0.0.1 localhost\n"
	write(t, filepath.Join(root, "etc/hosts"), ownHosts)
	wrongPointer := strings.Replace(pointer, token, wrongToken, 1)
	if output, err := firstBoot(t, root, wrongPointer); err == nil || !strings.Contains(output, "Forbidden") {
		t.Fatalf("with another pool's token: %v: %s", err, output)
	}
	if output, err := firstBoot(t, root, pointer); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	expectText(t, root, "/etc/app/current", long)
	written := []string{
		"/etc/app/app.conf",
		"/etc/app/current",
		rendered.UnitDir + "/app.service",
		rendered.KubeletFile,
		mirror.CRIOFile,
	}
	expectExist(t, root, true, append(written, rendered.FirstBootFile)...)

	harness.StartNode(t, sandbox.NodeOptions{
		Name: "new", Root: root, Labels: map[string]string{harness.NodeLabel("worker"): ""},
	})
	harness.Eventually(t, "the node is done", func() error { return cluster.CheckDone(t.Context(), "new", config) })
	expectText(t, root, "/etc/hosts", ownHosts+"192.0.2.1 app\n")
	expectExist(t, root, false, rendered.FirstBootFile)
	if actions := serviceActions(t, root); strings.Contains(actions, "start") || strings.Contains(actions, "boot") {
		t.Errorf("to adopt the config the agent ran:\n%s", actions)
	}

	harness.Delete(t, layer, pods, mirrors)
	empty := harness.AwaitCompleted(t, "worker", 0)
	// The node may still have counted as joining, and then the pool did not wait for it.
	harness.Eventually(t, "the node is done", func() error { return cluster.CheckDone(t.Context(), "new", empty) })
	expectExist(t, root, false, append(written, rendered.UnitDir+"/multi-user.target.wants/app.service")...)
	expectText(t, root, "/etc/hosts", ownHosts)
	if actions := serviceActions(t, root); !strings.Contains(actions, "restart kubelet") {
		t.Errorf("to remove the config the agent ran only:\n%s", actions)
	}
}

func serviceActions(t *testing.T, root string) string {
	data, err := os.ReadFile(filepath.Join(root, system.ActionsFile))
	if !errors.Is(err, fs.ErrNotExist) {
		harness.Must(t, err)
	}
	return string(data)
}

func expectText(t *testing.T, root, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(root, path)); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func expectExist(t *testing.T, root string, want bool, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(filepath.Join(root, path)); (err == nil) != want {
			t.Errorf("%s should exist: %v, but: %v", path, want, err)
		}
	}
}
