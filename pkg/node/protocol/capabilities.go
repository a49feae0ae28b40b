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
const firstRelease = "files,directories,links,units,sshKeys,kernelArguments,onChange,autoSizingReserved"

// Capabilities is a set of capabilities, with commas between them.
type Capabilities string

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
	if list, isCurrent := strings.CutPrefix(annotations[mcv1.CapabilitiesAnnotation], running+" "); isCurrent {
		return Capabilities(list)
	}
	return firstRelease
}

// Needs returns the capabilities that an agent must have to be given a config.
func Needs(config *rendered.Config) (names []string) {
	for _, entry := range capabilities {
		if entry.neededBy(config) {
			names = append(names, entry.name)
		}
	}
	return names
}

// Lacks returns those of the needed capabilities that are not in the set.
func (c Capabilities) Lacks(needed []string) (missing []string) {
	have := strings.Split(string(c), ",")
	for _, name := range needed {
		if !slices.Contains(have, name) {
			missing = append(missing, name)
		}
	}
	return missing
}
