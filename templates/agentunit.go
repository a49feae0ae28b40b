package templates

import _ "embed"

// The name of the agent's systemd unit, and the program that it runs.
const (
	AgentUnitName = "laminate-agent.service"
	// AgentHome is in /opt because some hosts have a read-only /usr, and others run nothing from /var.
	AgentHome = "/opt/laminate"
	AgentPath = AgentHome + "/bin/laminate-agent"
)

// AgentUnit is the text of the agent's unit. It names components by their service names,
// for which the installer puts in the host's units.
//
//go:embed laminate-agent.service
var AgentUnit string
