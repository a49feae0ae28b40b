package cli

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestRequestsDoNotGrowWithNodes(t *testing.T) {
	harness.CleanUpAfter(t)
	pool := harness.Pool(v1.WorkerPool)
	pool.Spec.Paused = true
	pool.Spec.MachineConfigSelector = harness.Selecting("team")
	unlabelled := harness.FileLayer("50-team", "", "/etc/team", "old\n")
	unlabelled.Labels = map[string]string{"team": ""}
	harness.Create(t, pool, unlabelled)
	controller := harness.StartController(t, harness.Cluster(t).Kubeconfig)
	target := harness.Await(t, pool.Name, "has a target", func(pool *v1.MachineConfigPool) error {
		if len(pool.Status.Configuration.Source) != 1 {
			return errorOf(pool)
		}
		return nil
	}).Status.TargetConfig
	controller.Kill()

	proxy := harness.NewProxy(t, harness.Cluster(t).Config)
	counts := map[int]bool{}
	for nodes := 0; nodes < 40; {
		for range 20 {
			node := harness.Node(fmt.Sprint("node-", nodes), harness.NodeLabel(pool.Name))
			node.Annotations = scripted.Done(target)
			harness.Create(t, node)
			nodes++
		}
		proxy.Reset()
		mustLaminate(t, "status", "--kubeconfig", proxy.Kubeconfig)
		result := harness.Laminate(t, "", "plan", "--delete", "mc/50-team", "--kubeconfig", proxy.Kubeconfig)
		want := fmt.Sprintf("%d nodes in %[1]d waves", nodes)
		if !strings.Contains(result.Stdout, want) || !strings.Contains(result.Stdout, "-old") {
			t.Fatalf("no plan for %s:\n%s%s", want, result.Stdout, result.Stderr)
		}
		requests := proxy.Requests()
		needless := requests.Where(func(r harness.Request) bool { return r.IsWrite() || r.Name == target })
		if len(needless) > 0 {
			t.Errorf("needless requests: %v", needless)
		}
		counts[len(requests)] = true
	}
	if len(counts) != 1 {
		t.Errorf("the numbers of requests differ: %v", counts)
	}
}

func TestMissingCRDs(t *testing.T) {
	harness.CleanUpAfter(t)
	harness.Create(t, harness.Pool(v1.WorkerPool))
	proxy := harness.NewProxy(t, harness.Cluster(t).Config)
	without := func(suffix string) {
		proxy.Intercept(func(r harness.Request) (fault harness.Fault) {
			if strings.HasSuffix(r.Resource, suffix) {
				fault.Status = http.StatusNotFound
			}
			return fault
		})
	}
	without("mirrorsets")
	mustLaminate(t, "status", "--kubeconfig", proxy.Kubeconfig)
	mirrors := manifests(t, harness.DigestMirrors("a", "s.example m.example"))
	result := harness.Laminate(t, "", "plan", "-f", mirrors, "--kubeconfig", proxy.Kubeconfig)
	want := "error: the cluster has no CRD for ImageDigestMirrorSet/a; run laminate install\n"
	if result.Stderr != want {
		t.Errorf("got %q", result.Stderr)
	}
	without("pools")
	for _, command := range []string{"status", "pause"} {
		result := harness.Laminate(t, "", command, "worker", "--kubeconfig", proxy.Kubeconfig)
		const want = "error: the cluster does not have Laminate's CRDs; run laminate install"
		if !strings.HasPrefix(result.Stderr, want) || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("%s says %q", command, result.Stderr)
		}
	}
}

func TestWatchPrintsPlainLinesAndOutlastsAnOutage(t *testing.T) {
	startSite(t)
	proxy := harness.NewProxy(t, harness.Cluster(t).Config)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	laminate := harness.Binary(t, "laminate")
	watch := exec.CommandContext(ctx, laminate, "status", "--watch", "--kubeconfig", proxy.Kubeconfig)
	output, err := watch.StdoutPipe()
	harness.Must(t, err)
	watch.Stderr = watch.Stdout
	harness.Must(t, watch.Start())
	t.Cleanup(func() { _ = watch.Wait() }) // it is killed
	lines := bufio.NewScanner(output)
	expect := func(text string) {
		t.Helper()
		for lines.Scan() {
			t.Log(lines.Text())
			if strings.Contains(lines.Text(), "\x1b") {
				t.Errorf("a control sequence in a pipe")
			}
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("no line has %q", text)
	}
	expect("worker: Updated, 2/2 nodes")
	mustLaminate(t, "pause", "worker", "--kubeconfig", harness.Cluster(t).Kubeconfig)
	expect("worker: Paused")

	proxy.Intercept(func(harness.Request) harness.Fault { return harness.Fault{Status: http.StatusServiceUnavailable} })
	proxy.CutWatches()
	expect("trying again")
	mustLaminate(t, "resume", "worker", "--kubeconfig", harness.Cluster(t).Kubeconfig)
	proxy.Intercept(nil)
	expect("worker: Updated, 2/2 nodes")
}
