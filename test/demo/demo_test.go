// Package demo runs `make demo` and `make sandbox` as a user would, through their binary.
package demo

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

// sandboxBinary also makes the test fail if the sandbox leaves a file behind.
func sandboxBinary(t *testing.T) string {
	for _, name := range []string{"laminate", "laminate-controller", "laminate-agent"} {
		harness.Binary(t, name)
	}
	binary := harness.Binary(t, "sandbox")
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	t.Cleanup(func() {
		if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
	return binary
}

func TestDemo(t *testing.T) {
	result := harness.Exec(t, "", sandboxBinary(t), "demo")
	if result.ExitCode != 0 {
		t.Fatalf("%s\n%s", result.Stdout, result.Stderr)
	}
	// Rendered names are frozen by their own golden tests. Here only their recurrence matters.
	var seen []string
	got := regexp.MustCompile(`[0-9a-f]{32}`).ReplaceAllStringFunc(result.Stdout, func(hash string) string {
		if !slices.Contains(seen, hash) {
			seen = append(seen, hash)
		}
		return fmt.Sprintf("<hash %d>", slices.Index(seen, hash))
	})
	want, err := os.ReadFile("testdata/demo.txt")
	harness.Must(t, err)
	if got != string(want) {
		t.Errorf("the demo printed:\n%s", got)
	}
}

const kubeletConfig = `apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata: {name: more-pods}
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}
  kubeletConfig: {maxPods: 222}
`

func TestSandboxWorksAsItSaysAndStopsCleanly(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), sandboxBinary(t), "up")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, cmd.Start())
	var exports, nodes string
	lines := bufio.NewScanner(stdout)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C") {
		if strings.HasPrefix(lines.Text(), "  export ") {
			exports += lines.Text() + "\n"
		} else if dir, ok := strings.CutPrefix(lines.Text(), "Node files:"); ok {
			nodes = strings.TrimSpace(dir)
		}
	}
	if !strings.Contains(exports, "KUBECONFIG=") {
		t.Fatalf("the sandbox gave no kubeconfig, and ended with %v", cmd.Wait())
	}
	t.Setenv("KUBECACHEDIR", t.TempDir())
	shell := func(stdin, script string) {
		t.Helper()
		if result := harness.Exec(t, stdin, "sh", "-ec", exports+script); result.ExitCode != 0 {
			t.Fatalf("%s: %s", script, result.Stderr)
		}
	}

	shell(kubeletConfig, "kubectl apply -f -")
	shell("", "kubectl wait kubeletconfig/more-pods --for=condition=Applied --timeout=90s")
	for node, want := range map[string]bool{"worker-1": true, "worker-2": true, "control-plane-1": false} {
		text, err := os.ReadFile(filepath.Join(nodes, node, "etc/kubernetes/kubelet.conf.d/90-laminate.conf"))
		if strings.Contains(string(text), "222") != want {
			t.Errorf("%s has %q, %v", node, text, err)
		}
	}
	// A foreground deletion finishes only if the garbage collector runs.
	shell("", "kubectl delete kubeletconfig/more-pods --cascade=foreground --timeout=90s")

	harness.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	harness.Must(t, cmd.Wait())
}
