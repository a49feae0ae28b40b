package rollout

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/protocol"
	"github.com/laminate-project/laminate/test/scripted"
)

func agentThatCan(list string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		note(mcv1.AgentVersionAnnotation, "v2")(node)
		note(mcv1.CapabilitiesAnnotation, "v2 "+list)(node)
	}
}

var (
	oldAgent = agentThatCan("files")
	newAgent = agentThatCan("files,units")
)

// needingUnits is a model in which every change is to a config that the old agent cannot read.
func needingUnits(nodes int) *model {
	m := newModel(nodes)
	m.transition.Capabilities = protocol.ParseCapabilities("files,units")
	return m
}

func TestAnOutdatedAgent(t *testing.T) {
	update := func(m *model) { m.targets[worker] = after }
	for name, c := range map[string]struct {
		// arrange gives the old agent to the node n1.
		arrange                func(*model)
		want, wantAfterUpgrade string
	}{
		"stops an update of the whole pool": {
			func(m *model) {
				update(m)
				m.editNode("n1", oldAgent)
			},
			"AgentOutdated AgentOutdated", "go MaxUnavailable",
		},
		"stops a pin too": {
			func(m *model) {
				update(m)
				m.rollout(func(r *mcv1.Rollout) { r.PinnedConfig = after })
				m.editNode("n1", oldAgent)
			},
			"AgentOutdated AgentOutdated", "go MaxUnavailable",
		},
		"stops no other node while it joins": {
			func(m *model) {
				update(m)
				m.addNode("n1", tainted, oldAgent)
			},
			"go AgentOutdated", "Updating go",
		},
		"stops a repair": {
			func(m *model) {
				m.rollout(repairsDrift)
				m.editNode("n1", oldAgent, note(mcv1.DriftAnnotation, "/etc/motd"))
			},
			"Updated AgentOutdated", "Updated go",
		},
		"is not told of an earlier admission": {
			func(m *model) {
				update(m)
				m.editNode("n1", label(corev1.LabelTopologyZone, "first"))
				m.admit(worker)
				m.editNode("n1", oldAgent)
			},
			"AgentOutdated AgentOutdated", "MaxUnavailable go",
		},
		"nor of an earlier admission to join": {
			func(m *model) {
				m.addNode("n1", tainted)
				m.admit(worker)
				m.editNode("n1", oldAgent)
			},
			"Updated AgentOutdated", "Updated go",
		},
		"does not keep a failed node from a new target": {
			func(m *model) {
				m.targets[worker] = config(worker, 2)
				m.pass(worker)
				m.step("n0", scripted.Behaviour{Fails: true})
				update(m)
				m.editNode("n1", oldAgent)
			},
			"go AgentOutdated", "Updating MaxUnavailable",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := needingUnits(2)
			c.arrange(m)
			status := m.want(t, c.want).Status
			degraded := status.Conditions.Get(mcv1.ConditionDegraded)
			const says = "the agent on node n1 lacks units; upgrade that agent"
			if degraded.Reason != ReasonAgentOutdated || !strings.Contains(degraded.Message, says) {
				t.Errorf("the condition does not name the node and the capability: %+v", degraded)
			}
			if status.Conditions.IsTrue(mcv1.ConditionDegraded) || status.Progress.HaltedBy != "" {
				t.Errorf("the pool is degraded or halted: %+v", status)
			}
			m.editNode("n1", newAgent)
			m.want(t, c.wantAfterUpgrade)
		})
	}
}

func TestAnOutdatedAgentThatIsNotInTheWay(t *testing.T) {
	isUpdated := func(node *corev1.Node) { node.Annotations = scripted.Done(after) }
	for name, c := range map[string]struct {
		edit func(*corev1.Node)
		want string
	}{
		"on a held node":                {note(mcv1.HoldAnnotation, ""), "go NodeHeld"},
		"on a node that has the target": {isUpdated, "go Updated"},
	} {
		t.Run(name, func(t *testing.T) {
			m := needingUnits(2)
			m.targets[worker] = after
			m.editNode("n1", c.edit, oldAgent)
			if problems := m.want(t, c.want).Problems; len(problems) > 0 {
				t.Errorf("the pool has the problems %v", problems)
			}
		})
	}
}

func TestAFailedNodeThatWaitsForItsAgentSaysSo(t *testing.T) {
	m := needingUnits(1)
	m.targets[worker] = after
	m.editNode("n0", oldAgent, note(mcv1.StateAnnotation, mcv1.StateUnreconcilable))
	degraded := m.want(t, "Unreconcilable").Status.Conditions.Get(mcv1.ConditionDegraded).Message
	if !strings.Contains(degraded, "n0 lacks units; upgrade that agent") || strings.Contains(degraded, "retry") {
		t.Errorf("the pool says %q", degraded)
	}
}

func TestWaitingForAnAgentIsNoSilence(t *testing.T) {
	m := needingUnits(1)
	m.targets[worker] = after
	m.admit(worker)
	m.editNode("n0", oldAgent)
	m.now = m.now.Add(24 * time.Hour)
	m.want(t, "AgentOutdated")
	m.editNode("n0", newAgent)
	m.want(t, "go")
	m.wakes(t, m.want(t, "Updating"), 30*time.Minute)
}

func TestOnlyTheConfigToGoToNeedsCapabilities(t *testing.T) {
	configs := map[string]*rendered.Config{before: {}, after: {KernelArguments: []string{"quiet"}}}
	planner := &Planner{Load: func(name string) (*rendered.Config, error) { return configs[name], nil }}
	needs := func(transition Transition, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(transition.Capabilities.Names(), ",")
	}
	for name, c := range map[string]struct{ got, want string }{
		"an update":  {needs(planner.Between(before, after)), "kernelArguments"},
		"a join":     {needs(planner.Between("", after)), "kernelArguments"},
		"a retry":    {needs(planner.Between(after, after)), "kernelArguments"},
		"a repair":   {needs(planner.Repair(after, "/etc/motd")), "kernelArguments"},
		"a rollback": {needs(planner.Between(after, before)), ""},
	} {
		if c.got != c.want {
			t.Errorf("%s needs %q, want %q", name, c.got, c.want)
		}
	}
}
