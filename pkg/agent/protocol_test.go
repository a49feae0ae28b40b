package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/version"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	os.Exit(m.Run())
}

// node is an agent on a simulated host, and the API server as that agent sees it.
type node struct {
	t     *testing.T
	root  string
	agent *agent

	annotations map[string]string
	configs     map[string][]byte
	patches     []map[string]string
	// duringPatch, if set, is another writer whose change arrives with the agent's next patch.
	duringPatch func()
}

func newNode(t *testing.T) *node {
	n := &node{t: t, root: t.TempDir(), annotations: map[string]string{}, configs: map[string][]byte{}}
	host, err := OpenHost(n.root)
	n.must(err)
	t.Cleanup(func() { host.Disk.Close() })
	n.agent, err = newAgent(host)
	n.must(err)
	t.Cleanup(func() { n.agent.watcher.Close() })
	n.agent.client = n
	return n
}

func (n *node) Annotations(context.Context) (map[string]string, error) {
	return maps.Clone(n.annotations), nil
}

func (n *node) Annotate(ctx context.Context, changes map[string]string) (map[string]string, error) {
	n.patches = append(n.patches, changes)
	maps.Copy(n.annotations, changes)
	maps.DeleteFunc(n.annotations, func(_, value string) bool { return value == "" })
	if other := n.duringPatch; other != nil {
		n.duringPatch = nil
		other()
	}
	return n.Annotations(ctx)
}

func (n *node) Config(_ context.Context, name string) ([]byte, error) {
	if n.configs[name] == nil {
		return nil, errors.New("forbidden")
	}
	return n.configs[name], nil
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// assign asks for a config with one file, which needs a reboot unless a rule says otherwise.
func (n *node) assign(text, token string, rule ...mcv1.Action) string {
	config := &rendered.Config{Files: []rendered.File{{Node: ign.Node{Path: "/etc/a"}, Contents: []byte(text)}}}
	if len(rule) > 0 {
		config.OnChange = []mcv1.ChangeRule{{Path: "/etc/a", Actions: rule}}
	}
	var object mcv1.MachineConfig
	var err error
	object.Name = mcv1.RenderedName("worker", config.Hash())
	object.Spec, err = config.Spec()
	n.must(err)
	n.configs[object.Name], err = json.Marshal(object)
	n.must(err)
	n.annotations[mcv1.DesiredConfigAnnotation] = object.Name
	n.annotations[mcv1.DesiredAttemptAnnotation] = token
	return object.Name
}

var noAction = mcv1.Action{Type: mcv1.ActionNone}

func (n *node) finishDrain() {
	n.annotations[mcv1.LastAppliedDrainAnnotation] = n.annotations[mcv1.DesiredDrainAnnotation]
}

// pass runs one pass, and then expects a state, the text of /etc/a, and pairs of annotation and value.
func (n *node) pass(state, text string, pairs ...string) {
	n.t.Helper()
	n.must(n.agent.pass(n.t.Context()))
	pairs = append(pairs, mcv1.StateAnnotation, state)
	for i := 0; i < len(pairs); i += 2 {
		if got := n.annotations[pairs[i]]; got != pairs[i+1] {
			n.t.Fatalf("%s is %q, want %q, in %v", pairs[i], got, pairs[i+1], n.annotations)
		}
	}
	if got, _ := os.ReadFile(filepath.Join(n.root, "/etc/a")); string(got) != text {
		n.t.Fatalf("the file holds %q, want %q", got, text)
	}
}

func (n *node) write(name, text string) {
	name = filepath.Join(n.root, name)
	n.must(os.MkdirAll(filepath.Dir(name), 0o700))
	n.must(os.WriteFile(name, []byte(text), 0o644))
}

func TestCapabilitiesComeWithTheVersionAndOnlyOnce(t *testing.T) {
	n := newNode(t)
	n.annotations[mcv1.AgentVersionAnnotation] = "other"
	n.annotations[mcv1.CapabilitiesAnnotation] = "other files"
	n.pass("", "")
	n.pass("", "")
	if len(n.patches) != 1 {
		t.Fatalf("wrote %v", n.patches)
	}
	patch := n.patches[0]
	if patch[mcv1.AgentVersionAnnotation] != version.Version ||
		patch[mcv1.CapabilitiesAnnotation] != protocol.OwnCapabilities(version.Version) {
		t.Errorf("wrote %v", patch)
	}
}

func TestAnIdleAgentWritesNothing(t *testing.T) {
	n := newNode(t)
	name := n.assign("1", "1", noAction)
	n.pass(mcv1.StateDone, "1", mcv1.CurrentConfigAnnotation, name, mcv1.LastAttemptAnnotation, name+"/1")
	n.patches = nil
	n.pass(mcv1.StateDone, "1")
	if len(n.patches) > 0 {
		t.Errorf("wrote %v", n.patches)
	}
}

func TestAnUpdateWaitsForItsOwnDrain(t *testing.T) {
	n := newNode(t)
	name := n.assign("1", "1")
	// An earlier attempt at the same config was drained.
	n.annotations[mcv1.DesiredDrainAnnotation] = mcv1.DrainPrefix + name
	n.finishDrain()
	n.pass(mcv1.StateWorking, "", mcv1.LastAppliedDrainAnnotation, "")
	n.pass(mcv1.StateWorking, "", mcv1.DesiredDrainAnnotation, mcv1.DrainPrefix+name)
	n.finishDrain()
	n.pass(mcv1.StateDone, "1",
		mcv1.DesiredDrainAnnotation, mcv1.UncordonPrefix+name, mcv1.PostConfigActionAnnotation, "")
}

func TestARequestThatIsReplacedMeanwhileIsNotBegun(t *testing.T) {
	n := newNode(t)
	n.assign("1", "1", noAction)
	n.duringPatch = func() { n.assign("2", "2", noAction) }
	n.pass(mcv1.StateWorking, "")
	n.pass(mcv1.StateDone, "2")
}

func TestAConfigThatIsOutOfReachIsNoFailure(t *testing.T) {
	n := newNode(t)
	name := n.assign("1", "1", noAction)
	delete(n.configs, name)
	if err := n.agent.pass(t.Context()); err == nil || n.annotations[mcv1.StateAnnotation] != mcv1.StateWorking {
		t.Fatalf("got %v with %v", err, n.annotations)
	}
	n.assign("1", "1", noAction)
	n.pass(mcv1.StateDone, "1")
}

func TestAFailureThatOnlyTheNodeRemembersIsNotTriedAgain(t *testing.T) {
	n := newNode(t)
	n.assign("1", "1", noAction)
	n.annotations[mcv1.LastAttemptAnnotation] = mcv1.Attempt(n.annotations)
	n.annotations[mcv1.StateAnnotation] = mcv1.StateDegraded
	n.annotations[mcv1.ReasonAnnotation] = "the disk is full"
	n.pass(mcv1.StateDegraded, "", mcv1.ReasonAnnotation, "the disk is full")
	n.assign("1", "2", noAction)
	n.pass(mcv1.StateDone, "1", mcv1.ReasonAnnotation, "")
}

func TestOnlyAHealthyNodeIsUncordonedAfterARollback(t *testing.T) {
	for failure, request := range map[string]string{
		"kubelet.service /etc/a": mcv1.UncordonPrefix,
		"kubelet.service":        mcv1.DrainPrefix,
	} {
		n := newNode(t)
		n.write(system.FailFile, failure)
		name := n.assign("1", "1")
		n.pass(mcv1.StateWorking, "")
		n.finishDrain()
		n.pass(mcv1.StateDegraded, "", mcv1.DesiredDrainAnnotation, request+name)
	}
}

func TestOnlyARepairTokenRepairsDrift(t *testing.T) {
	n := newNode(t)
	n.assign("1", "1", noAction)
	n.pass(mcv1.StateDone, "1")
	n.write("/etc/a", "by hand")
	for !n.agent.refreshDrift() {
		<-n.agent.watcher.Changed
	}
	n.assign("1", protocol.Token(time.Unix(1, 0), "2"), noAction)
	n.pass(mcv1.StateDone, "by hand", mcv1.DriftAnnotation, "/etc/a")
	n.assign("1", protocol.Repair{InARow: 1}.Token("3"), noAction)
	n.pass(mcv1.StateDone, "1", mcv1.DriftAnnotation, "")
}

func TestAConfigFromALaterReleaseAsksForAnUpgrade(t *testing.T) {
	const (
		upgrade = "%s has the field %q, which this agent does not know; upgrade the agent"
		forged  = "the contents of %s do not match the hash in its name, so Laminate did not render it"
	)
	name := mcv1.RenderedName("worker", strings.Repeat("0", 32))
	for rest, want := range map[string]string{
		`"spec":{"absent":["/a"]}`: fmt.Sprintf(upgrade, name, "spec.absent"),
		`"spec":{"onChange":[{"path":"/a","actions":[{"type":"Run","run":{}}]}]}`: fmt.Sprintf(
			upgrade, name, "spec.onChange[0].actions[0].run"),
		`"spec":{"config":{"storage":{"later":1}}}`: fmt.Sprintf(upgrade, name, "spec.config.storage.later"),

		`"spec":{"fips":true},"status":{}`:                                     fmt.Sprintf(forged, name),
		`"spec":{"config":{"storage":{"files":[{"contents":{"inline":""}}]}}}`: fmt.Sprintf(forged, name),
	} {
		n := newNode(t)
		n.configs[name] = fmt.Appendf(nil, `{"metadata":{"name":%q},%s}`, name, rest)
		n.annotations[mcv1.DesiredConfigAnnotation] = name
		n.pass(mcv1.StateUnreconcilable, "", mcv1.ReasonAnnotation, want)
	}
}

func TestALongReasonIsCutToValidText(t *testing.T) {
	n := newNode(t)
	reason := "a" + strings.Repeat("é", maxAnnotation)
	n.must(n.agent.report(t.Context(), status{state: mcv1.StateDegraded, reason: reason}))
	if got := n.annotations[mcv1.ReasonAnnotation]; got != reason[:maxAnnotation-1] {
		t.Errorf("got %d bytes", len(got))
	}
}
