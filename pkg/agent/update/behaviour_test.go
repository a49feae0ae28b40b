package update_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

const configTOML = rendered.ContainerdConfigFile

func TestKubeletIsWiredInAndOut(t *testing.T) {
	h := newHost(t)
	h.apply(empty())
	equal(t, "actions for the empty config", h.actions(), "[]")
	h.apply(empty().kubelet("maxPods: 1"))
	contains(t, "wiring", h.read(rendered.KubeletWiringFile),
		"KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir="+rendered.KubeletDir)
	equal(t, "wiring in", h.actions(), "[daemon-reload restart kubelet.service]")
	h.apply(empty().kubelet("maxPods: 2"))
	equal(t, "a change", h.actions(), "[restart kubelet.service]")
	h.apply(empty())
	equal(t, "wiring out", h.actions(), "[daemon-reload restart kubelet.service]")
	equal(t, "/etc", h.read("/etc"), "absent")
}

func TestHostsOwnDirectoriesAreReused(t *testing.T) {
	own := hostContainerd + "[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"/etc/hosts.d:/other\"\n"
	h := newHost(t, map[string]string{
		"/etc/default/kubelet": `KUBELET_EXTRA_ARGS="--config-dir /etc/own.d"`,
		configTOML:             own,
	})
	h.apply(empty().kubelet("maxPods: 1").mirror().file(rendered.SizingFile, `{"autoSizingReserved":true}`))
	contains(t, "settings", h.read("/etc/own.d/90-laminate.conf"), "maxPods: 1")
	contains(t, "sizing", h.read("/etc/own.d/89-laminate-sizing.conf"), "memory: 2Gi")
	equal(t, "mirror", h.read("/etc/hosts.d/a.test/hosts.toml"), "#")
	equal(t, "host files", h.read(rendered.KubeletWiringFile)+h.read(configTOML), "absent"+own)
}

func TestWhatCannotWorkIsRefusedBeforeAnyWrite(t *testing.T) {
	fips := empty()
	fips.FIPS = true
	for want, c := range map[string]struct {
		files  map[string]string
		config *config
	}{
		"cannot apply fips": {nil, fips},
		"flag --max-pods overrides": {
			map[string]string{"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--max-pods=5"},
			empty().kubelet("maxPods: 1"),
		},
		"a later drop-in": {
			map[string]string{rendered.KubeletDir + "/99.conf": kubeletHeader + "maxPods: 5"},
			empty().kubelet("maxPods: 1"),
		},
		"cpuManagerPolicy": {nil, empty().kubelet("cpuManagerPolicy: static")},
		"imageGCLowThresholdPercent": {
			map[string]string{"/var/lib/kubelet/config.yaml": kubeletHeader + "imageGCLowThresholdPercent: 84"},
			empty().kubelet("imageGCHighThresholdPercent: 83"),
		},
		"is not YAML":    {nil, empty().kubelet("{s3cret")},
		"not valid TOML": {nil, empty().file(rendered.ContainerdDir+"/a.toml", "s3cret")},
		"sandbox_image from": {
			nil,
			empty().file(rendered.ContainerdDir+"/a.toml", "[plugins.\"io.containerd.grpc.v1.cri\"]\na = 's3cret'"),
		},
		"registry.mirrors": {
			map[string]string{configTOML: hostContainerd + "registry.mirrors.a.endpoint = ['s3cret']"},
			empty().mirror(),
		},
		"or TLS settings": {
			map[string]string{
				configTOML: hostContainerd + "[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.a]",
			},
			empty().mirror(),
		},
		"a later config version": {nil, empty().file(rendered.ContainerdDir+"/a.toml", "version = 3")},
		"flag --pod-max-pids overrides": {map[string]string{
			"/usr/lib/systemd/system/service.d/a.conf": "[Service]\nEnvironmentFile=/etc/*/b.env",
			"/etc/a/b.env": "KUBELET_EXTRA_ARGS=--pod-max-pids -1",
		}, empty().kubelet("podPidsLimit: 99")},
		"is a directory on this host":  {nil, empty().file("/etc/containerd", "")},
		"needs a directory":            {nil, empty().file("/etc/motd/a", "")},
		"the agent's own directory":    {nil, empty().file("/var/lib/laminate/state.json", "")},
		"too many levels":              {map[string]string{"/loop": "-> loop"}, empty().file("/loop/a", "")},
		"lead to the same place":       {nil, empty().file("/lib/a", "1").file("/usr/lib/a", "2")},
		"/home/eve/.ssh\", which is a": {map[string]string{"/home/eve/.ssh": "-> /etc"}, empty().keys("eve", "key")},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := newHost(t, kubeadmHost, c.files).prepare(c.config)
			contains(t, "error", fmt.Sprint(err), want)
			equal(t, "leak", strings.Contains(err.Error(), "s3cret"), false)
		})
	}
}

func TestWorkingKubeletsAreNotRefused(t *testing.T) {
	const main = "/var/lib/kubelet/config.yaml"
	const static = kubeletHeader + "memoryManagerPolicy: Static\nkubeReserved: {memory: 1Gi}\n"
	for _, files := range []map[string]string{
		{main: kubeletHeader + "maxParallelImagePulls: 5"},
		{main: static + "evictionHard: {nodefs.available: 5%}\nreservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]"},
		{main: static, "/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--reserved-memory=0:memory=1124Mi"},
		{
			main: static,
			"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--reserved-memory=0:memory=1Gi " +
				"--eviction-hard=pid.available<5%",
		},
		{main: "\ufeff" + strings.ReplaceAll(kubeletHeader, "\n", "\r\n")},
		{
			rendered.UnitDir + "/kubelet.service.d/.hidden.conf": "[Service]\n" +
				"Environment=KUBELET_EXTRA_ARGS=--max-pods=5",
		},
	} {
		newHost(t, files).apply(empty().kubelet("maxPods: 1"))
	}
}

func TestUnitsAreEnabledAndDisabledByLinks(t *testing.T) {
	h := hostOn(t, empty().unit("own.service", wanted, true).
		unit("chrony.service", "", true).
		unit("cron.service", "", false))
	for name, want := range map[string]string{
		"multi-user.target.wants/own.service":    "-> /etc/systemd/system/own.service",
		"multi-user.target.wants/chrony.service": "-> /usr/lib/systemd/system/chrony.service",
		"chronyd.service":                        "-> /usr/lib/systemd/system/chrony.service",
		"a.wants/cron.service":                   "absent",
	} {
		equal(t, name, h.read(rendered.UnitDir+"/"+name), want)
	}
}

func TestRemovedFileNeverComesBack(t *testing.T) {
	h := hostOn(t, empty().file("/etc/a", "1"))
	for _, c := range []*config{
		empty().file("/etc/a", "2"),
		empty(),
		empty().file("/etc/a", "3"),
		empty().file("/etc/b", ""),
	} {
		h.apply(c)
	}
	equal(t, "file", h.read("/etc/a"), "absent")
	// Nor does an original that the admin deleted while Laminate had no say in it.
	h.apply(empty().file("/etc/motd", "1"))
	h.apply(empty())
	must(t, os.Remove(filepath.Join(h.dir, "/etc/motd")))
	h.apply(empty().file("/etc/motd", "1"))
	h.apply(empty())
	equal(t, "original", h.read("/etc/motd"), "absent")
}

func TestNoPathOrLinkLeavesTheRoot(t *testing.T) {
	h := newHost(t)
	outside := filepath.Join(filepath.Dir(h.dir), "outside")
	h.put("../outside/file", "untouched")
	h.put("/absolute", "-> "+outside)
	h.put("/relative", "-> ../outside")
	h.put("/last", "-> "+outside+"/file")
	before := h.snapshot()
	for _, c := range []*config{
		empty().file("/absolute/file", "x"), empty().file("/relative/file", "x"), empty().file("/../outside/file", "x"),
		empty().file("/last", "x"), empty().appending("/last", "x"), empty().directory("/absolute", 0o777),
		empty().link("/own", outside).file("/own/file", "x"),
		empty().link("/own", "../outside").appending("/own/file", "x"),
		empty().unit("../../../../outside/a.service", wanted, true), empty().keys("../../outside", "x"),
	} {
		h.apply(c)
		names, err := os.ReadDir(outside)
		must(t, err)
		equal(t, "outside", fmt.Sprint(len(names), h.read("../outside/file")), "1untouched")
		h.apply(empty())
		equal(t, "host", h.snapshot(), before)
	}
	contains(t, "hard link", fmt.Sprint(h.try(empty().hardLink("/hard", outside+"/file"))), "needs a file")
}

func TestAdminsEditsOfSharedFilesSurvive(t *testing.T) {
	const keys = "/home/core/.ssh/authorized_keys"
	h := hostOn(t, empty().logLevel().mirror().keys("core", "one", "two"))
	const edit = "\n[metrics]\naddress = 'a'\n"
	h.put(configTOML, h.read(configTOML)+edit)
	h.put(keys, h.read(keys)+"later\n")
	equal(t, "drift", h.drift(), "[]")
	h.apply(empty().logLevel().keys("core", "two"))
	equal(t, "keys", h.read(keys), "ssh-ed25519 own\nlater\ntwo\n")
	h.apply(empty())
	equal(t, "config.toml", h.read(configTOML), hostContainerd+edit)
	equal(t, "keys", h.read(keys), "ssh-ed25519 own\nlater\n")
}

func TestDriftStaysUntilRepairedAndIsKept(t *testing.T) {
	first := func() *config { return empty().quiet().file("/etc/a", "1").logLevel() }
	h := hostOn(t, first())
	h.put("/etc/a", "by hand")
	h.put(configTOML, hostContainerd)
	equal(t, "drift", h.drift(), []string{"/etc/a", configTOML})
	h.apply(first(), configTOML)
	equal(t, "repair of the wiring", h.actions(), "[restart containerd.service]")
	h.apply(first().file("/etc/b", ""))
	equal(t, "drift", h.drift(), "[/etc/a]")
	h.apply(first().file("/etc/b", ""), "/etc/a")
	equal(t, "repaired", fmt.Sprint(h.read("/etc/a"), h.drift(), h.actions()), "1[] []")
	copies, err := filepath.Glob(filepath.Join(h.dir, h.disk.StateDir, "overwritten/*/etc/a"))
	must(t, err)
	equal(t, "copies", len(copies), 1)
	equal(t, "copy", h.read(strings.TrimPrefix(copies[0], h.dir)), "by hand")
}

func TestFirstBootIsAdopted(t *testing.T) {
	c := empty().file("/etc/a", "1").appending("/etc/hosts", "\nmore").kubelet("maxPods: 9").
		unit("own.service", wanted, true).unit("chrony.service", "", true).arguments("a")
	const enabledByImage = rendered.UnitDir + "/multi-user.target.wants/chrony.service"
	for n, killed := 0, true; killed; n++ {
		h := newHost(t, kubeadmHost, map[string]string{enabledByImage: "-> /usr/lib/systemd/system/chrony.service"})
		h.put("/etc/a", "1")
		h.put("/etc/hosts", kubeadmHost["/etc/hosts"]+"\nmore")
		h.put(rendered.KubeletFile, kubeletHeader+"maxPods: 9")
		h.put(rendered.UnitDir+"/own.service", wanted)
		h.put(rendered.FirstBootFile, string(c.rendered(t).JSON))
		start := func() {
			must(t, h.engine.Adopt(t.Context()))
			must(t, h.engine.RunBeforeServices(t.Context()))
			contains(t, "wiring before the kubelet starts", h.read(rendered.KubeletWiringFile), "--config-dir")
			must(t, h.engine.Run(t.Context()))
		}
		killed = h.killedAt(n, start)
		if killed {
			start()
		}
		equal(t, "current", h.engine.State().Current, c.rendered(t).Name)
		equal(t, "other actions", strings.ReplaceAll(h.read(system.ActionsFile), "daemon-reload\n", ""), "")
		h.apply(empty())
		for _, name := range []string{
			"/etc/a",
			"/etc/laminate",
			rendered.KubeletFile,
			rendered.UnitDir + "/own.service",
		} {
			equal(t, name, h.read(name), "absent")
		}
		equal(t, "appended", h.read("/etc/hosts"), kubeadmHost["/etc/hosts"])
		contains(t, "the image's link", h.read(enabledByImage), "->")
	}
}

func TestLostWiringReturnsWithTheNextSetting(t *testing.T) {
	h := hostOn(t, empty().kubelet("maxPods: 1").logLevel())
	must(t, os.Remove(filepath.Join(h.dir, rendered.KubeletWiringFile)))
	h.put(configTOML, hostContainerd)
	h.apply(empty().kubelet("maxPods: 2").logLevel())
	equal(t, "kubelet", fmt.Sprint(h.actions(), h.drift()), "[daemon-reload restart kubelet.service] ["+configTOML+"]")
	h.apply(empty().kubelet("maxPods: 2"))
	equal(t, "drift", h.drift(), "[]")
}

func TestAHardLinkToItselfLeavesTheHostsOwnFile(t *testing.T) {
	h := hostOn(t, empty().file("/etc/motd", "replaced"))
	h.apply(empty().hardLink("/etc/motd", "/etc/motd"))
	equal(t, "file", h.read("/etc/motd"), kubeadmHost["/etc/motd"])
}
