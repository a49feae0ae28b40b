package distro

import (
	"os"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/templates"
)

func TestTheFirstProfileWhoseMarkersExistCounts(t *testing.T) {
	candidates := []Profile{
		{Name: "both", Markers: []string{"/opt/a", "/opt/b"}},
		{Name: "one", Markers: []string{"/opt/a"}},
		Kubeadm(),
	}
	for want, dirs := range map[string][]string{"kubeadm": {"b"}, "one": {"a"}, "both": {"a", "b"}} {
		d, err := disk.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		if err := os.Symlink("/var/opt", d.Outside("/opt")); err != nil {
			t.Fatal(err)
		}
		for _, dir := range dirs {
			if err := os.MkdirAll(d.Outside("/var/opt/"+dir), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := firstMatch(d, candidates); got.Name != want || err != nil {
			t.Errorf("with %v: got %q (%v), want %q", dirs, got.Name, err, want)
		}
	}
}

func TestEveryProfileIsCompleteAndCanMatch(t *testing.T) {
	for i, p := range profiles {
		if isLast := i == len(profiles)-1; isLast != (len(p.Markers) == 0) {
			t.Errorf("%s: the last profile, and only that one, must have no markers", p.Name)
		}
		k, c := p.Kubelet, p.Containerd
		if p.Kubeconfig == "" || k.Unit == "" || k.CommandLine == nil || k.RootDir == "" || k.Healthz == nil {
			t.Errorf("%s does not describe its kubelet", p.Name)
		}
		if c.Unit != "" && (c.CommandLine == nil || c.ConfigFile == "" || c.DropInDir == "" || c.HostsDir == "") {
			t.Errorf("%s does not describe its containerd", p.Name)
		}
	}
}

func TestTheAgentStartsBeforeTheHostsOwnUnits(t *testing.T) {
	if got := Kubeadm().AgentUnit(); got != templates.AgentUnit {
		t.Errorf("on kubeadm the unit is\n%s", got)
	}
	other := Profile{Kubelet: Kubelet{Unit: "node.service"}, Containerd: Containerd{Unit: "pods.service"}}
	if got := other.AgentUnit(); !strings.Contains(got, "\nBefore=node.service pods.service crio.service\n") {
		t.Errorf("got\n%s", got)
	}
}
