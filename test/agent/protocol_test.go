// Package agent tests the real agent's side of the node protocol, on a real API
// server and with a node's own credentials.
package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/version"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

const (
	current = v1.CurrentConfigAnnotation
	drain   = v1.DesiredDrainAnnotation
	drained = v1.LastAppliedDrainAnnotation
)

func file(path, text string) *rendered.Config {
	return &rendered.Config{Files: []rendered.File{{Node: ign.Node{Path: path}, Contents: []byte(text)}}}
}

func kubelet(text string) *rendered.Config {
	return file(rendered.KubeletFile, "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"+text)
}

func newNode(t *testing.T) *harness.SoloNode {
	t.Parallel()
	return harness.NewSoloNode(t, fmt.Sprintf("n%d", time.Now().UnixNano()))
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// restarted returns once a new agent process has been through a whole pass.
func restarted(t *testing.T, n *harness.SoloNode, state string) {
	n.Agent.Kill()
	n.Annotate(v1.AgentVersionAnnotation, "")
	harness.Must(t, n.Agent.Restart())
	n.Await(state, v1.AgentVersionAnnotation, version.Version)
}

func TestNewNodeReportsAndThenRests(t *testing.T) {
	n := newNode(t).Start()
	notes := n.Await("", v1.AgentVersionAnnotation, version.Version, current, "")
	equal(t, "unsupported", strings.Contains(notes[v1.UnsupportedAnnotation], "osImageURL"), true)
	n.Await(v1.StateDone, current, n.Assign(&rendered.Config{}, ""), drain, "")
	equal(t, "actions", n.Read(system.ActionsFile), "")

	n.Proxy.Reset()
	n.Annotate("unrelated", "1")
	harness.Consistently(t, time.Second, "the agent writes nothing and does not poll", func() error {
		if requests := n.Proxy.Requests(); len(requests.Writes()) > 0 || len(requests) > 3 {
			return fmt.Errorf("%v", requests)
		}
		return nil
	})
}

func TestConfigIsFetchedOnceTheRightArrives(t *testing.T) {
	n := newNode(t).Start()
	name := n.Publish(kubelet("maxPods: 9"))
	n.Annotate(v1.DesiredConfigAnnotation, name)
	n.Await(v1.StateWorking)
	n.Allow(name)
	n.Await(v1.StateDone, current, name, drain, "")
	equal(t, "actions", n.Read(system.ActionsFile), "daemon-reload\nrestart kubelet.service\n")
}

func TestDrainHandshake(t *testing.T) {
	n := newNode(t).Start()
	first := n.Assign(file("/etc/a", "1"), "1")
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+first)
	second := n.Assign(file("/etc/a", "2"), "2")
	n.Annotate(drained, v1.DrainPrefix+first)
	restarted(t, n, v1.StateWorking)
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+second)
	equal(t, "file before the drain", n.Read("/etc/a"), "")

	n.Annotate(drained, v1.DrainPrefix+second)
	n.Await(v1.StateDone, current, second, drain, v1.UncordonPrefix+second, v1.PostConfigActionAnnotation, "")
	equal(t, "host", n.Read("/etc/a")+n.Read(system.ActionsFile), "2reboot\n")

	// When the update is called off before the drain, the node is handed back untouched.
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+n.Assign(file("/etc/a", "3"), "3"))
	n.Await(v1.StateDone, current, n.Assign(file("/etc/a", "2"), "4"), drain, v1.UncordonPrefix+second)
	equal(t, "actions", n.Read(system.ActionsFile), "reboot\n")
}

func TestFailureIsNotRetriedUntilAsked(t *testing.T) {
	n := newNode(t).Start()
	good := n.Assign(&rendered.Config{}, "1")
	n.Await(v1.StateDone)
	n.Write(system.FailFile, "kubelet.service /etc/a")
	bad := n.Assign(file("/etc/a", "s3cret"), "2")
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+bad)
	n.Annotate(drained, v1.DrainPrefix+bad)
	notes := n.Await(v1.StateDegraded, current, good, drain, v1.UncordonPrefix+good)
	equal(t, "leak", strings.Contains(fmt.Sprint(notes)+n.Agent.Log(), "s3cret"), false)
	restarted(t, n, v1.StateDegraded)
	equal(t, "host", n.Read("/etc/a")+n.Read(system.ActionsFile), "reboot\nreboot\n")

	// The first attempt's drain still shows as applied, and must not count.
	n.Annotate(v1.DesiredAttemptAnnotation, "3")
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+bad, drained, "")
	n.Annotate(drained, v1.DrainPrefix+bad)
	n.Await(v1.StateDegraded)

	n.Assign(&rendered.Config{}, "4")
	n.Await(v1.StateDone, current, good, v1.ReasonAnnotation, "")
	equal(t, "reboots", strings.Count(n.Read(system.ActionsFile), "\n"), 4)
}

func TestNodeThatStaysDownStaysDrained(t *testing.T) {
	n := newNode(t).Start()
	n.Write(system.FailFile, "kubelet.service")
	bad := n.Assign(file("/etc/a", ""), "1")
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+bad)
	n.Annotate(drained, v1.DrainPrefix+bad)
	n.Await(v1.StateDegraded, current, "", drain, v1.DrainPrefix+bad)
}

func TestUnreconcilableComesBeforeAnyDrain(t *testing.T) {
	n := newNode(t).Start()
	n.Assign(&rendered.Config{FIPS: true}, "1")
	n.Await(v1.StateUnreconcilable, drain, "", v1.ReasonAnnotation, "the agent cannot apply fips on this host")

	forged := harness.FileLayer(v1.RenderedName(n.Name, strings.Repeat("0", 32)), "none", "/etc/a", "1")
	harness.Create(t, forged)
	n.Allow(forged.Name)
	n.Annotate(v1.DesiredConfigAnnotation, forged.Name)
	equal(t, "reason", strings.Contains(n.Await(v1.StateUnreconcilable, drain, "")[v1.ReasonAnnotation], "hash"), true)
}

func TestDriftIsReportedAndRepairedOnRequest(t *testing.T) {
	n := newNode(t).Start()
	n.Assign(kubelet("maxPods: 9"), "1")
	n.Await(v1.StateDone)
	written := n.Read(rendered.KubeletFile)
	for i, damage := range []func(){
		func() { n.Write(rendered.KubeletFile, "by hand") },
		func() {
			harness.Must(t, os.Rename(filepath.Join(n.Root, "etc/kubernetes"), filepath.Join(n.Root, "moved")))
		},
		func() { harness.Must(t, os.Chmod(filepath.Join(n.Root, rendered.KubeletFile), 0o666)) },
	} {
		damage()
		n.Await(v1.StateDone, v1.DriftAnnotation, rendered.KubeletFile)
		n.Annotate(v1.DesiredAttemptAnnotation, fmt.Sprint("retry", i))
		n.Await(v1.StateDone, v1.DriftAnnotation, rendered.KubeletFile)
		n.Annotate(v1.DesiredAttemptAnnotation, fmt.Sprint("repair-", i))
		n.Await(v1.StateDone, v1.DriftAnnotation, "")
		equal(t, "file", n.Read(rendered.KubeletFile), written)
	}
}

func TestDeletedNodeChangesNothing(t *testing.T) {
	n := newNode(t).Start()
	name := n.Assign(kubelet("maxPods: 9"), "1")
	n.Await(v1.StateDone)
	actions := n.Read(system.ActionsFile)
	harness.Delete(t, harness.Node(n.Name))
	harness.Create(t, harness.Node(n.Name))
	n.Await(v1.StateDone, current, name)
	equal(t, "actions", n.Read(system.ActionsFile), actions)
}

func TestRollbackNeedsNoAPIServer(t *testing.T) {
	n := newNode(t).Start()
	n.Write(system.FailFile, "kubelet.service /etc/a")
	bad := n.Assign(file("/etc/a", "new"), "1")
	n.Await(v1.StateWorking, drain, v1.DrainPrefix+bad)
	// The agent dies as it announces its reboot, and the API server stays away.
	dead := make(chan struct{})
	n.Proxy.Intercept(func(r harness.Request) harness.Fault {
		select {
		case <-dead:
			return harness.Fault{Status: 503}
		default:
		}
		if r.IsWrite() {
			n.Agent.Kill()
			close(dead)
		}
		return harness.Fault{}
	})
	n.Annotate(drained, v1.DrainPrefix+bad)
	<-dead
	equal(t, "file in mid-update", n.Read("/etc/a"), "new")
	harness.Must(t, n.Agent.Restart())
	harness.Eventually(t, "the host is rolled back", func() error {
		if got := n.Read("/etc/a") + n.Read(system.ActionsFile); got != "reboot\nreboot\n" {
			return fmt.Errorf("got %q", got)
		}
		return nil
	})
	n.Proxy.Intercept(nil)
	n.Await(v1.StateDegraded, v1.PostConfigActionAnnotation, "")
}

func TestFirstBootWithAKubeconfigThatComesLater(t *testing.T) {
	n := newNode(t)
	config := file("/etc/a", "1")
	name := n.Publish(config)
	object, err := json.Marshal(harness.MustGet[v1.MachineConfig](t, name))
	harness.Must(t, err)
	n.Write("/etc/a", "1")
	n.Write(rendered.FirstBootFile, string(object))
	n.Agent = harness.Start(t, "laminate-agent", "--root", n.Root)
	harness.Eventually(t, "the agent waits", func() error {
		if !strings.Contains(n.Agent.Log(), "Waiting for a usable kubeconfig") {
			return fmt.Errorf("its log is %q", n.Agent.Log())
		}
		return nil
	})
	user, err := harness.Cluster(t).NodeUser(n.Name)
	harness.Must(t, err)
	kubeconfig, err := os.ReadFile(user.Kubeconfig)
	harness.Must(t, err)
	n.Write("/etc/kubernetes/kubelet.conf", string(kubeconfig))
	n.Await(v1.StateDone, current, name)
	n.Assign(config, "1")
	n.Await(v1.StateDone, current, name, drain, "")
	equal(t, "actions", n.Read(system.ActionsFile), "")

	second := harness.Exec(t, "", harness.Binary(t, "laminate-agent"), "--root", n.Root)
	equal(t, "a second agent is refused", strings.Contains(second.Stderr, "another agent"), true)
}

func TestNewCredentialsAreTakenUp(t *testing.T) {
	n := newNode(t).Start()
	n.Await("", v1.AgentVersionAnnotation, version.Version)
	n.Proxy.Intercept(func(harness.Request) harness.Fault { return harness.Fault{Status: 401} })
	n.Proxy.CutWatches()
	user, err := harness.Cluster(t).NodeUser(n.Name)
	harness.Must(t, err)
	kubeconfig, err := os.ReadFile(user.Kubeconfig)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(n.Proxy.Kubeconfig, kubeconfig, 0o600))
	n.Await(v1.StateDone, current, n.Assign(&rendered.Config{}, "1"))
}
