package distro

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

// Profile is all that the agent knows of one kind of host.
type Profile struct {
	Name string
	// Markers are paths that, together, only this kind of host has.
	Markers []string
	// Kubeconfig has the kubelet's credentials.
	Kubeconfig string
	// NodeName is optional, and for a host whose credentials do not name the node.
	NodeName func(Host) string

	Kubelet    Kubelet
	Containerd Containerd
	CRIO       CRIO

	// StockUnits has the text of the units that a simulation of the host starts with.
	StockUnits map[string]string
	// StandIns supply what a config names and the host lacks. A real host has none.
	StandIns StandIns
}

// Kubelet is how a host runs the kubelet.
type Kubelet struct {
	Unit string
	// IsMainProcess says that the unit's main process is the kubelet, so that the
	// process's command line shows the flags in effect.
	IsMainProcess bool
	// CommandLine returns the kubelet's arguments, with the program first. If they have
	// a --config-dir, that is the real rendered.KubeletDir.
	CommandLine func(Host) []string
	// DropInDir and Wire are for a kubelet with no --config-dir. Wire returns the file
	// that gives the kubelet that flag.
	DropInDir string
	Wire      func(host Host, dropInDir string) (File, error)
	// RootDir has the kubelet's state, unless a flag names another directory.
	RootDir string
	// Healthz returns the URL at which a kubelet with these settings answers, if any.
	Healthz      func(formats.Settings) string
	TakesDropIns Check
}

// Containerd is how a host runs containerd. It is zero if the host cannot.
type Containerd struct {
	Unit string
	// CommandLine returns containerd's arguments, with the program first, or none if
	// they are not known. The agent then writes registry files but wires nothing to them.
	CommandLine func(Host) []string
	// Wire is optional. It returns files that must be in place before the agent reads
	// containerd's config, such as a writable copy and a unit drop-in that points at the copy.
	Wire func(Host) ([]File, error)
	// ConfigFile is the root of containerd's config, unless a flag names another file.
	ConfigFile string
	// Rewritten says that the distribution writes that file anew at each start. The agent
	// then refuses a config that needs an edit there, since the edit would be lost.
	Rewritten bool
	// DropInDir is the real rendered.ContainerdDir.
	DropInDir string
	// HostsDir is the real rendered.ContainerdHostsDir, unless the config has a config_path.
	HostsDir string
	// ListPlugins is the command that prints containerd's plugins and their states.
	ListPlugins  []string
	TakesDropIns Check
	TakesMirrors Check
}

// CRIO is how a host runs CRI-O. It is zero if the host cannot.
type CRIO struct {
	Unit string
	// DropInDir is the real rendered.CRIODir.
	DropInDir string
	// RegistriesFile is the host's registries.conf. Its drop-ins are in RegistriesFile.d.
	RegistriesFile string
	TakesDropIns   Check
}

// File is a file of wiring, which everyone may read.
type File struct {
	Path     string
	Contents []byte
}

// Check reports whether a host can do something. A nil Check says that no host of the kind can.
type Check func(context.Context, Host) bool

// Host is what a profile may ask of a host. The answers are about the host as it will
// be under the config that is being laid out.
type Host interface {
	// Read returns the contents of a file, or nil if there is none.
	Read(path string) []byte
	// ReadAll returns the contents of the files that a path or a glob names, in order.
	ReadAll(pattern string) [][]byte
	// HasUnit reports whether a unit has a file, and is not masked.
	HasUnit(name string) bool
	// Unit returns a unit's settings with those of its drop-ins, or nil.
	Unit(name string) formats.Unit
	// CommandLine returns the arguments that a unit runs, with the program first.
	CommandLine(unit string) []string
	// Version is that of a program, or zero if the program does not run.
	Version(ctx context.Context, program string) semver.Version
}

// Unit returns the host's unit for a name in a plan. Any name but a component's stays as
// it is, and so does that of a component that the host cannot run.
func (p Profile) Unit(service string) string {
	var unit string
	switch component, _ := actions.ComponentOf(service); component {
	case actions.Kubelet:
		unit = p.Kubelet.Unit
	case actions.Containerd:
		unit = p.Containerd.Unit
	case actions.CRIO:
		unit = p.CRIO.Unit
	}
	if unit == "" {
		return service
	}
	return unit
}

// NodeUnits lists, sorted, the units that a node cannot work without, of which it has some.
func (p Profile) NodeUnits() []string {
	units := []string{p.Kubelet.Unit, p.Containerd.Unit, p.CRIO.Unit}
	units = slices.DeleteFunc(units, func(unit string) bool { return unit == "" })
	slices.Sort(units)
	return slices.Compact(units)
}

// Path returns the real path of a runtime's drop-in, and any other path as it is. Where
// kubelet drop-ins and registry files go depends on the host's own settings too.
func (p Profile) Path(logical string) string {
	switch {
	case p.Containerd.DropInDir != "" && rendered.Beneath(logical, rendered.ContainerdDir):
		return p.Containerd.DropInDir + strings.TrimPrefix(logical, rendered.ContainerdDir)
	case p.CRIO.DropInDir != "" && rendered.Beneath(logical, rendered.CRIODir):
		return p.CRIO.DropInDir + strings.TrimPrefix(logical, rendered.CRIODir)
	case p.CRIO.RegistriesFile != "" && logical == mirror.CRIOFile:
		return path.Join(p.CRIO.RegistriesFile+".d", path.Base(logical))
	}
	return logical
}

// Unsupported names the components' features that a host of this kind turns out to lack.
func (p Profile) Unsupported(ctx context.Context, host Host) (features []string) {
	for _, feature := range p.features() {
		if takes := *feature.check; takes == nil || !takes(ctx, host) {
			features = append(features, feature.name)
		}
	}
	return features
}

type feature struct {
	name  string
	check *Check
}

func (p *Profile) features() []feature {
	return []feature{
		{actions.FeatureContainerd, &p.Containerd.TakesDropIns},
		{actions.FeatureContainerdMirrors, &p.Containerd.TakesMirrors},
		{actions.FeatureCRIO, &p.CRIO.TakesDropIns},
		{actions.FeatureKubeletDropIns, &p.Kubelet.TakesDropIns},
	}
}

// AgentUnit returns the text of the agent's own unit, which starts before the node's units.
func (p Profile) AgentUnit() string {
	var pairs []string
	for _, component := range actions.Components() {
		pairs = append(pairs, component.Service(), p.Unit(component.Service()))
	}
	return strings.NewReplacer(pairs...).Replace(templates.AgentUnit)
}
