package protocol

import (
	"slices"
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// A capability is something in a rendered config that an agent must know how to apply.
// It belongs to the agent's release. What a host lacks is in the unsupported annotation.
type capability struct {
	name     string
	neededBy func(*rendered.Config) bool
}

// capabilities are those of this release's agent. Every new field, action or document
// of a rendered config gets an entry, or an older agent would be handed what it cannot read.
// Agents of other releases send and expect these names, so a name never changes.
var capabilities = []capability{
	{"files", func(c *rendered.Config) bool { return len(c.Files) > 0 }},
	{"directories", func(c *rendered.Config) bool { return len(c.Directories) > 0 }},
	{"links", func(c *rendered.Config) bool { return len(c.Links) > 0 }},
	{"units", func(c *rendered.Config) bool { return len(c.Units) > 0 }},
	{"sshKeys", func(c *rendered.Config) bool { return len(c.Users) > 0 }},
	{"kernelArguments", func(c *rendered.Config) bool { return len(c.KernelArguments) > 0 }},
	{"onChange", func(c *rendered.Config) bool { return len(c.OnChange) > 0 }},
	{"autoSizingReserved", (*rendered.Config).AutoSizing},
}

// firstRelease is what an agent can do that reports no capabilities. It never changes.
var firstRelease = ParseCapabilities(
	"files,directories,links,units,sshKeys,kernelArguments,onChange,autoSizingReserved")

// Capabilities is a set of the capabilities that this release knows. The zero value is
// the empty set. It has one bit for each entry of the table, because a rollout compares
// two sets for every node in every pass. The bits are never stored or sent.
type Capabilities uint64

// ParseCapabilities reads a list with commas. It skips the names that only a later
// release knows, since no config of this release can need them.
func ParseCapabilities(list string) (set Capabilities) {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(capabilities, func(entry capability) bool { return entry.name == name })
		if i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

// Names lists the capabilities in the set.
func (c Capabilities) Names() (names []string) {
	for i, entry := range capabilities {
		if c&(1<<i) != 0 {
			names = append(names, entry.name)
		}
	}
	return names
}

// Lacks returns those of the needed capabilities that are not in the set.
func (c Capabilities) Lacks(needed Capabilities) Capabilities { return needed &^ c }

// OwnCapabilities returns what this release's agent writes to its capabilities annotation.
func OwnCapabilities(agentVersion string) string {
	names := make([]string, len(capabilities))
	for i, entry := range capabilities {
		names[i] = entry.name
	}
	return agentVersion + " " + strings.Join(names, ",")
}

// ReadCapabilities returns what the agent of a Node can do. The first release's agent
// does not know the annotation, so after a downgrade it leaves a later agent's list in
// place. A list therefore counts only if it has the version of the running agent.
func ReadCapabilities(annotations map[string]string) Capabilities {
	running := annotations[mcv1.AgentVersionAnnotation]
	list, isCurrent := strings.CutPrefix(annotations[mcv1.CapabilitiesAnnotation], running+" ")
	if !isCurrent {
		return firstRelease
	}
	return ParseCapabilities(list)
}

// Needs returns the capabilities that an agent must have to be given a config. The
// config that the node runs now plays no part, so a node can always leave a config.
func Needs(config *rendered.Config) (needed Capabilities) {
	for i, entry := range capabilities {
		if entry.neededBy(config) {
			needed |= 1 << i
		}
	}
	return needed
}
