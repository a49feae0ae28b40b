package update_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/go-semver/semver"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/templates"
)

// These tests use the profile of a real kubeadm host, which has no stand-ins, on a temporary root.

const (
	kubeletUnit    = "/usr/lib/systemd/system/kubelet.service"
	containerdUnit = "/usr/lib/systemd/system/containerd.service"
	crioUnit       = "/usr/lib/systemd/system/crio.service"
)

type tree = map[string]string

func running(program string) string { return "[Service]\nExecStart=" + program + "\n" }

// machine has a version for every program, a boot tool, and the flags of a running kubelet.
type machine struct {
	system.Simulated
	version, bootTool string
	kubeletArgs       []string
}

func (m machine) Version(context.Context, string) semver.Version { return *semver.New(m.version) }

func (m machine) Facts() system.Facts { return system.Facts{BootTool: m.bootTool} }

func (m machine) CommandLine(context.Context, string) []string { return m.kubeletArgs }

func realHost(t T, m machine, files ...tree) *host {
	h := newHost(t, files...).as(distro.Kubeadm())
	h.restartAs(func(s system.Simulated) system.System {
		m.Simulated = s
		return m
	})
	return h
}

var (
	modern    = machine{version: "1.30.0", bootTool: system.UpdateGRUB}
	kubeadmed = tree{kubeletUnit: templates.KubeadmKubeletUnit}
)

func TestARealHostRefusesWhatItLacks(t *testing.T) {
	settings := empty().kubelet("maxPods: 1")
	owned := empty().file("/etc/a", "")
	owned.Files[0].Group = ign.NodeGroup{Name: new("staff")}
	masked := tree{rendered.UnitDir + "/kubelet.service": "-> /dev/null", kubeletUnit: templates.KubeadmKubeletUnit}
	for name, c := range map[string]struct {
		machine machine
		files   tree
		config  *config
		want    string
	}{
		"no kubelet":       {modern, nil, settings, "cannot apply kubeletDropIns"},
		"a masked kubelet": {modern, masked, settings, "cannot apply kubeletDropIns"},
		"an old kubelet":   {machine{version: "1.29.9"}, kubeadmed, settings, "cannot apply kubeletDropIns"},
		"a wrapper": {
			modern, tree{kubeletUnit: running("/opt/wrapper kubelet")}, settings, "cannot apply kubeletDropIns",
		},
		"a command that takes no flag": {
			modern, tree{kubeletUnit: running("/usr/bin/kubelet 'open")}, settings,
			`unit "kubelet.service": its command line cannot be edited safely`,
		},
		"no containerd": {modern, nil, empty().logLevel(), "cannot apply containerdDropIns on"},
		"no CRI-O":      {modern, nil, empty().file(rendered.CRIODir+"/a", ""), "cannot apply crioDropIns"},
		"mirrors for an unknown runtime": {
			modern, nil, empty().mirror(), "cannot apply containerdMirrors",
		},
		"no boot tool": {machine{version: "1.30.0"}, nil, empty().arguments("a"), "cannot apply kernelArguments"},
		"grubby": {
			machine{version: "1.30.0", bootTool: system.Grubby}, nil, empty().arguments("a/b"), "grubby cannot pass on",
		},
		"GRUB":     {modern, nil, empty().arguments("a='"), "GRUB cannot pass on"},
		"no unit":  {modern, nil, empty().unit("a.service", "", true), `"a.service" cannot be enabled`},
		"no user":  {modern, nil, empty().keys("core", "key"), `/etc/passwd on this host has no entry "core"`},
		"no group": {modern, nil, owned, `/etc/group on this host has no entry "staff"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := realHost(t, c.machine, c.files).prepare(c.config)
			contains(t, "error", fmt.Sprint(err), c.want)
		})
	}
}

func TestARealHostTakesWhatItHas(t *testing.T) {
	h := realHost(t, modern, kubeadmed, tree{
		containerdUnit:                      running("/usr/bin/containerd"),
		"/etc/passwd":                       "core:x:1000:1000::/var/home/core:/bin/sh\n",
		"/usr/lib/systemd/system/a.service": "[Install]\nWantedBy=multi-user.target\nAlso=missing.socket\n",
	})
	equal(t, "unsupported", h.engine.Unsupported(t.Context()),
		"[crioDropIns disks extensions fips groups ignitionKernelArguments kernelType osImageURL users]")
	before := h.snapshot()
	h.apply(empty().kubelet("maxPods: 1").logLevel().keys("core", "key").unit("a.service", "", true).arguments("a"))
	contains(t, "kubelet", h.read(rendered.KubeletWiringFile), "--config-dir="+rendered.KubeletDir)
	contains(t, "containerd", h.read(configTOML), rendered.ContainerdDir+"/*.toml")
	contains(t, "GRUB", h.read("/etc/default/grub.d/zz-laminate.cfg"), `"a`)
	equal(t, "keys", h.read("/var/home/core/.ssh/authorized_keys"), "key\n")
	h.apply(empty())
	equal(t, "host", h.snapshot(), before)
}

func TestAConfigMayBringTheUnitThatItsSettingsNeed(t *testing.T) {
	realHost(t, modern).apply(empty().logLevel().unit("containerd.service", running("/opt/containerd"), true))
}

func TestAConfigMayBringTheContainerdThatItsMirrorsNeed(t *testing.T) {
	withUnit := func() *config { return empty().mirror().unit("containerd.service", running("/opt/containerd"), true) }
	for name, target := range map[string]*config{
		"its config file":             empty().mirror().file(configTOML, hostContainerd),
		"its unit":                    withUnit(),
		"its unit beside a hard link": withUnit().file("/opt/a", "a").hardLink("/opt/b", "/opt/a"),
	} {
		h := realHost(t, modern)
		h.apply(target)
		equal(t, name, h.read(rendered.ContainerdHostsDir+"/a.test/hosts.toml"), "#")
	}
}

func TestAHostsKubeletConfigHasNoLimitsButTheKubelets(t *testing.T) {
	for name, text := range map[string]string{
		"a tag, and what looks like an alias": "--- !!map\n" + kubeletHeader + "# R&D\nallowedUnsafeSysctls: [net.*]\n",
		"over 1 MiB":                          kubeletHeader + "#" + strings.Repeat("x", 1<<20) + "\n",
	} {
		h := newHost(t, map[string]string{"/var/lib/kubelet/config.yaml": text})
		h.apply(empty().kubelet("maxPods: 200"))
		contains(t, name, h.read(rendered.KubeletFile), "maxPods: 200")
	}
}

// systemd still has the --config-dir from before the edit, and that directory is about to go.
func TestRemovingWiringThatWasEmptiedByHandReloadsSystemd(t *testing.T) {
	h := newHost(t)
	h.apply(empty().kubelet("maxPods: 200"))
	h.put(rendered.KubeletWiringFile, "")
	h.actions()
	h.apply(empty())
	equal(t, "actions", h.actions(), "[daemon-reload restart kubelet.service]")
}

func TestMirrorsGoOnAnyHostWithAKnownRuntime(t *testing.T) {
	for name, files := range map[string]tree{
		"its usual unit":         {containerdUnit: running("containerd")},
		"a unit of another name": {configTOML: hostContainerd},
		"beside CRI-O":           {containerdUnit: running("containerd"), crioUnit: running("crio")},
		"harmlessly on CRI-O":    {crioUnit: running("crio")},
	} {
		h := realHost(t, modern, files)
		h.apply(empty().mirror())
		equal(t, name, h.read(rendered.ContainerdHostsDir+"/a.test/hosts.toml"), "#")
	}
}

func TestAKubeletThatRunsWithoutItsSettingsIsRolledBack(t *testing.T) {
	const configDir = "--config-dir=" + rendered.KubeletDir
	for _, c := range []struct {
		args          []string
		state, reason string
	}{
		{[]string{"kubelet", configDir}, mcv1.StateDone, ""},
		{[]string{"kubelet"}, mcv1.StateDegraded, "the kubelet does not read"},
		{[]string{"kubelet", configDir, "--max-pods=5"}, mcv1.StateDegraded, "flag --max-pods overrides"},
	} {
		h := realHost(t, machine{version: "1.34.0", kubeletArgs: c.args}, kubeadmed)
		must(t, h.try(empty().kubelet("maxPods: 1")))
		equal(t, "state", h.engine.State().Result.State, c.state)
		contains(t, "reason", h.engine.State().Result.Reason, c.reason)
	}
}
