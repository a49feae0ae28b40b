package update_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func yes(context.Context, distro.Host) bool { return true }

// allInOne is a made-up distribution. One unit runs the kubelet and containerd, both read
// drop-ins by themselves, and containerd's config is rewritten at each start.
func allInOne() distro.Profile {
	return distro.Profile{
		Name:     "all-in-one",
		NodeName: func(host distro.Host) string { return string(host.Read("/srv/one/name")) },
		Kubelet: distro.Kubelet{
			Unit:         "one.service",
			CommandLine:  func(distro.Host) []string { return []string{"one", "--config-dir=/srv/one/kubelet.d"} },
			RootDir:      "/srv/one/kubelet",
			Healthz:      func(formats.Settings) string { return "http://one.test/well" },
			TakesDropIns: yes,
		},
		Containerd: distro.Containerd{
			Unit:         "one.service",
			CommandLine:  func(distro.Host) []string { return []string{"/srv/one/bin/containerd"} },
			ConfigFile:   "/srv/one/containerd.toml",
			Rewritten:    true,
			DropInDir:    "/srv/one/containerd.d",
			HostsDir:     "/srv/one/hosts",
			ListPlugins:  []string{"one", "plugins"},
			TakesDropIns: yes,
			TakesMirrors: yes,
		},
	}
}

var allInOneHost = tree{
	"/srv/one/name": "node-1",
	"/srv/one/containerd.toml": `version = 2
imports = ["/srv/one/containerd.d/*.toml"]
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/srv/one/hosts"
`,
}

// healthLog notes what is verified.
type healthLog struct {
	system.Simulated
	verified *[]system.Service
}

func (l healthLog) AwaitHealthy(ctx context.Context, services []system.Service) error {
	*l.verified = services
	return l.Simulated.AwaitHealthy(ctx, services)
}

func TestAnUpdateOnAHostWithOtherUnitsAndPaths(t *testing.T) {
	const settings = "/srv/one/kubelet.d/90-laminate.conf"
	const dropIn = "/srv/one/containerd.d/90-ctrcfg-logLevel.toml"
	target := func() *config { return empty().kubelet("kubeReserved: {cpu: '1'}").logLevel().mirror() }
	for _, profile := range []distro.Profile{allInOne(), distro.Simulated(allInOne())} {
		t.Run(profile.Name, func(t *testing.T) {
			h := newHost(t, allInOneHost).as(profile)
			var verified []system.Service
			h.restartAs(func(s system.Simulated) system.System { return healthLog{s, &verified} })
			h.put("/srv/one/kubelet/pods/a", "")
			pristine := h.snapshot()
			h.put("/srv/one/kubelet/cpu_manager_state", "pinned")
			equal(t, "node name", h.engine.NodeName(), "node-1")

			h.apply(target())
			equal(t, "actions", h.actions(), "[clear-kubelet-state restart one.service]")
			equal(t, "verified", verified, "[{one.service http://one.test/well true [one plugins]}]")
			contains(t, "kubelet settings", h.read(settings), "kubeReserved")
			contains(t, "containerd's drop-in", h.read(dropIn), "debug")
			equal(t, "mirror", h.read("/srv/one/hosts/a.test/hosts.toml"), "#")
			equal(t, "kubelet state", h.read("/srv/one/kubelet/cpu_manager_state"), "absent")
			equal(t, "kubeadm's paths", h.read("/etc"), "absent")

			// Drift is known by its logical path, from which the controller plans the repair.
			h.put(dropIn, "# by hand")
			equal(t, "drift", h.drift(), []string{dropIn})
			logical := h.engine.Source(dropIn)
			equal(t, "logical path", logical, rendered.ContainerdDir+"/90-ctrcfg-logLevel.toml")
			h.apply(target(), logical)
			equal(t, "repair", fmt.Sprint(h.actions(), h.drift()), "[restart one.service] []")

			h.put(system.FailFile, "one.service "+settings+" maxPods")
			must(t, h.try(empty().kubelet("maxPods: 200")))
			contains(t, "reason", h.engine.State().Result.Reason, "one.service is not healthy")
			contains(t, "after the rollback", h.read(settings), "kubeReserved")

			_, err := h.prepare(empty().file(rendered.CRIODir+"/a", ""))
			contains(t, "a runtime that the kind lacks", fmt.Sprint(err), "cannot apply crioDropIns")

			h.apply(empty())
			equal(t, "host", h.snapshot(), pristine)
		})
	}
}

func TestARuleThatNamesTheKubeletMeansTheHostsKubelet(t *testing.T) {
	restart := mcv1.Action{Type: mcv1.ActionRestart, Restart: &mcv1.Service{ServiceName: "kubelet.service"}}
	c := empty().file("/etc/a", "")
	c.OnChange = []mcv1.ChangeRule{{Path: "/etc/a", Actions: []mcv1.Action{restart}}}
	for want, profile := range map[string]distro.Profile{
		"kubelet.service": distro.Kubeadm(),
		"one.service":     allInOne(),
	} {
		h := newHost(t).as(profile)
		h.apply(c)
		equal(t, "actions", h.actions(), []string{"restart " + want})
	}
}

func TestAnEditThatTheHostWouldUndoIsRefused(t *testing.T) {
	h := newHost(t, tree{"/srv/one/containerd.toml": "version = 2\n"}).as(allInOne())
	_, err := h.prepare(empty().logLevel())
	contains(t, "error", fmt.Sprint(err), `"/srv/one/containerd.toml" is rewritten at each start`)
}

// readOnly is a made-up distribution like kubeadm, but containerd's config cannot be
// written. So its unit is pointed at a copy.
func readOnly() distro.Profile {
	profile := distro.Kubeadm()
	profile.Containerd.Wire = func(host distro.Host) ([]distro.File, error) {
		return []distro.File{
			{Path: "/etc/containerd/copy.toml", Contents: host.Read("/usr/share/containerd.toml")},
			{
				Path:     rendered.UnitDir + "/containerd.service.d/zz-laminate.conf",
				Contents: []byte("[Service]\nEnvironment=CONFIG=/etc/containerd/copy.toml\n"),
			},
		}, nil
	}
	return profile
}

func TestAProfileCanWireContainerdItsOwnWay(t *testing.T) {
	h := newHost(t, tree{
		"/usr/share/containerd.toml": hostContainerd,
		containerdUnit: running("containerd -c ${CONFIG}") +
			"Environment=CONFIG=/usr/share/containerd.toml",
	}).as(readOnly())
	pristine := h.snapshot()

	h.apply(empty().mirror())
	equal(t, "wiring in", h.actions(), "[daemon-reload restart containerd.service]")
	contains(t, "the copy", h.read("/etc/containerd/copy.toml"), "config_path")
	equal(t, "the original", h.read("/usr/share/containerd.toml"), hostContainerd)

	h.apply(empty().mirror().quiet())
	equal(t, "with the wiring in place", h.actions(), "[]")

	upgraded := strings.Replace(hostContainerd, "pause", "later", 1)
	h.put("/usr/share/containerd.toml", upgraded)
	h.apply(empty().mirror())
	equal(t, "after an upgrade of the host", h.actions(), "[restart containerd.service]")

	h.put("/usr/share/containerd.toml", hostContainerd)
	h.apply(empty())
	equal(t, "wiring out", h.actions(), "[daemon-reload restart containerd.service]")
	equal(t, "host", h.snapshot(), pristine)
}
