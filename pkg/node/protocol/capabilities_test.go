package protocol

import (
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const firstReleaseList = "files,directories,links,units,sshKeys,kernelArguments,onChange,autoSizingReserved"

func list(set Capabilities) string { return strings.Join(set.Names(), ",") }

func TestReadCapabilities(t *testing.T) {
	for _, c := range []struct{ name, version, annotation, want string }{
		{"an agent that says nothing", "", "", firstReleaseList},
		{"the first release", "v1", "", firstReleaseList},
		{"a list", "v2", "v2 files,units", "files,units"},
		{"spaces and another order", "v2", "v2 units, files", "files,units"},
		{"an empty list", "v2", "v2 ", ""},
		{"a later release", "v9", "v9 files,teleport", "files"},
		{"a list left by a downgrade", "v1", "v2 files", firstReleaseList},
		{"a version that only starts alike", "v2", "v2.1 files", firstReleaseList},
		{"a list with no version", "v2", "files", firstReleaseList},
	} {
		got := ReadCapabilities(map[string]string{
			mcv1.AgentVersionAnnotation: c.version,
			mcv1.CapabilitiesAnnotation: c.annotation,
		})
		if list(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, list(got), c.want)
		}
	}
}

func TestThisReleasesAgentHasEveryCapability(t *testing.T) {
	own := ReadCapabilities(map[string]string{
		mcv1.AgentVersionAnnotation: "v2",
		mcv1.CapabilitiesAnnotation: OwnCapabilities("v2"),
	})
	// This also fails for a repeated name, and for more entries than a set has bits.
	if got := len(own.Names()); got != len(capabilities) {
		t.Errorf("the agent has %d capabilities of %d: %s", got, len(capabilities), list(own))
	}
}

func TestNeeds(t *testing.T) {
	sizing := func(contents string) rendered.Config {
		file := rendered.File{Node: ign.Node{Path: rendered.SizingFile}, Contents: []byte(contents)}
		return rendered.Config{Files: []rendered.File{file}}
	}
	for _, c := range []struct {
		config rendered.Config
		want   string
	}{
		{rendered.Config{}, ""},
		{rendered.Config{Files: []rendered.File{{}}}, "files"},
		{rendered.Config{Directories: []ign.Directory{{}}}, "directories"},
		{rendered.Config{Links: []ign.Link{{}}}, "links"},
		{rendered.Config{Units: []ign.Unit{{}}}, "units"},
		{rendered.Config{Users: []ign.PasswdUser{{}}}, "sshKeys"},
		{rendered.Config{KernelArguments: []string{"quiet"}}, "kernelArguments"},
		{rendered.Config{OnChange: []mcv1.ChangeRule{{}}}, "onChange"},
		{sizing(`{"autoSizingReserved": true}`), "files,autoSizingReserved"},
		{sizing(`{"autoSizingReserved": false}`), "files"},
		// Every agent reads this field, and says in the unsupported annotation if it cannot apply it.
		{rendered.Config{FIPS: true}, ""},
	} {
		if got := list(Needs(&c.config)); got != c.want {
			t.Errorf("%+v needs %q, want %q", c.config, got, c.want)
		}
	}
}

func TestLacks(t *testing.T) {
	for _, c := range []struct{ has, needed, want string }{
		{"", "", ""},
		{"files", "", ""},
		{"files,units", "units", ""},
		{"files", "files,links,units", "links,units"},
		{"", "files", "files"},
	} {
		if got := list(ParseCapabilities(c.has).Lacks(ParseCapabilities(c.needed))); got != c.want {
			t.Errorf("%q lacks %q of %q, want %q", c.has, got, c.needed, c.want)
		}
	}
}
