// Package cli tests the laminate command through its binary. Run with -update to rewrite
// the expected output in testdata/ and in the manual's transcripts, then read the diff.
package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
)

var update = flag.Bool("update", false, "rewrite the expected output")

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

// site is what `make sandbox` gives: the default pools, the controller and three real agents.
type site struct {
	controller harness.Process
	nodes      []*sandbox.Node
}

func startSite(t *testing.T, controllerFlags ...string) site {
	harness.CleanUpAfter(t)
	for _, pool := range templates.DefaultPools() {
		pool.Spec.Rollout.SettleTime = "200ms"
		harness.Create(t, pool)
	}
	s := site{controller: harness.StartController(t, harness.Cluster(t).Kubeconfig, controllerFlags...)}
	awaitRest(t)
	for _, node := range []sandbox.NodeOptions{
		{Name: "control-plane-1", Labels: map[string]string{harness.NodeLabel("control-plane"): ""}},
		{Name: "worker-1"},
		{Name: "worker-2"},
	} {
		s.nodes = append(s.nodes, harness.StartNode(t, node))
	}
	for pool, nodes := range map[string]int32{v1.MasterPool: 1, v1.WorkerPool: 2} {
		harness.Await(t, pool, "has its nodes", func(pool *v1.MachineConfigPool) error {
			if pool.Status.ReadyMachineCount != nodes || len(pool.Status.Progress.Admitted) > 0 {
				return errorOf(pool)
			}
			return nil
		})
	}
	return s
}

func errorOf(pool *v1.MachineConfigPool) error {
	return fmt.Errorf("pool %s: %s", pool.Name, pool.Status.Conditions.Get(v1.ConditionUpdated).Message)
}

func awaitRest(t *testing.T) {
	for _, name := range []string{v1.MasterPool, v1.WorkerPool} {
		harness.Await(t, name, "is updated", func(pool *v1.MachineConfigPool) error {
			if !pool.Status.Conditions.IsTrue(v1.ConditionUpdated) {
				return errorOf(pool)
			}
			return nil
		})
	}
}

// shellEnv is the environment of a user who has laminate, its plugin names and kubectl on
// the PATH. It names no cluster, and hides any that this machine's user has.
func shellEnv(t *testing.T) []string {
	kubectl, err := sandbox.Tool(t.Context(), "kubectl")
	harness.Must(t, err)
	bin := t.TempDir()
	laminate := harness.Binary(t, "laminate")
	links := map[string]string{
		"kubectl":                   kubectl,
		"laminate":                  laminate,
		"kubectl-laminate":          laminate,
		"kubectl_complete-laminate": laminate,
	}
	for name, target := range links {
		harness.Must(t, os.Symlink(target, filepath.Join(bin, name)))
	}
	path := strings.Join([]string{bin, os.Getenv("PATH")}, string(os.PathListSeparator))
	return []string{"PATH=" + path, "HOME=" + t.TempDir()}
}
