package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func params(t *testing.T, env ...string) testscript.Params {
	env = append(shellEnv(t), env...)
	return testscript.Params{
		UpdateScripts: *update, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(e *testscript.Env) error {
			e.Vars = append(e.Vars, env...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "until": until},
	}
}

// exits CODE PROGRAM ARG... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// until PATTERN PROGRAM ARG... runs a program until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	start := time.Now()
	for ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
		if time.Since(start) > harness.Patience {
			ts.Fatalf("the output never matched %s", args[0])
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestOffline(t *testing.T) {
	ports, err := sandbox.FreePorts(1)
	harness.Must(t, err)
	p := params(t, fmt.Sprint("CLOSED=127.0.0.1:", ports[0]))
	p.Dir = "testdata/offline"
	testscript.Run(t, p)
}

func TestCluster(t *testing.T) {
	scripts, err := filepath.Glob("testdata/cluster/*.txtar")
	harness.Must(t, err)
	for _, script := range scripts {
		// A subtest of its own keeps each script from running beside the others.
		t.Run(filepath.Base(script), func(t *testing.T) {
			s := startSite(t)
			cluster := harness.Cluster(t)
			reader, err := cluster.User("reader")
			harness.Must(t, err)
			config := rest.AnonymousClientConfig(cluster.Config)
			config.BearerToken = "expired"
			stranger, err := cluster.Credentials("stranger", config)
			harness.Must(t, err)
			p := params(t,
				"KUBECONFIG="+cluster.Kubeconfig,
				"READER="+reader.Kubeconfig,
				"STRANGER="+stranger.Kubeconfig,
				"NODES="+filepath.Dir(s.nodes[0].Root),
			)
			p.Files = []string{script}
			p.Cmds["stop-controller"] = func(*testscript.TestScript, bool, []string) { s.controller.Kill() }
			p.Cmds["start-controller"] = func(*testscript.TestScript, bool, []string) {
				s.controller = harness.StartController(t, cluster.Kubeconfig)
			}
			testscript.Run(t, p)
		})
	}
}
