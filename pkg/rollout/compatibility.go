package rollout

import (
	"fmt"
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// incompatibility says why a node's host cannot take the config that it needs, or returns nil.
func incompatibility(pool *mcv1.MachineConfigPool, m *member) *Reason {
	node, transition := m.node, &m.need.transition
	if transition.Missing {
		return because(ReasonNoTarget, "%s no longer exists", m.need.config).
			withRemedy("restore it, or make the pool's objects render")
	}
	if runsOtherRuntime(pool, node) && slices.Contains(transition.Runtimes, pool.Runtime()) {
		return runtimeMismatch(pool, node)
	}
	for feature := range strings.SplitSeq(node.Unsupported, ",") {
		feature = strings.TrimSpace(feature)
		if slices.Contains(transition.Features, feature) {
			return because(ReasonUnsupported, "the agent on node %s cannot apply %s", node.Name, feature).
				withRemedy("take it out of the pool's objects, or hold that node")
		}
	}
	return nil
}

func runsOtherRuntime(pool *mcv1.MachineConfigPool, node *Node) bool {
	return node.Runtime != "" && node.Runtime != pool.Runtime()
}

func runtimeMismatch(pool *mcv1.MachineConfigPool, node *Node) *Reason {
	return because(ReasonRuntimeMismatch,
		"node %s runs %s, but the pool is set to %s", node.Name, quoted(string(node.Runtime)), pool.Runtime()).
		withRemedy("set spec.containerRuntime, or move the node to another pool")
}

// waitsForItsAgent reports whether the node would get a config, if its agent could do more.
func (m *member) waitsForItsAgent() bool { return m.lacks != 0 && !m.node.Held }

// stopsPoolForItsAgent reports whether the pool's other nodes wait for this node's agent too.
func (m *member) stopsPoolForItsAgent() bool {
	if !m.waitsForItsAgent() {
		return false
	}
	if m.need != nil {
		return m.need.kind == mcv1.AdmissionUpdate
	}
	return kindOf(m.admission) == mcv1.AdmissionUpdate
}

// outdatedAgents names the nodes whose agents lack capabilities. It returns nil for no nodes.
func outdatedAgents(members []*member) *Reason {
	if len(members) == 0 {
		return nil
	}
	return agentsLack(firstFew(members, "; ", func(m *member) string { return describeLack(m.node, m.lacks) }))
}

func outdatedAgent(node *Node, lacks protocol.Capabilities) *Reason {
	return agentsLack(describeLack(node, lacks))
}

func describeLack(node *Node, lacks protocol.Capabilities) string {
	return fmt.Sprintf("the agent on node %s lacks %s", node.Name, strings.Join(lacks.Names(), ", "))
}

func agentsLack(list string) *Reason {
	return because(ReasonAgentOutdated, "the config needs a newer agent: %s", list).
		withRemedy("upgrade that agent, as `laminate install` does, or hold its node")
}
