//go:build node

package node

import (
	"strings"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func restartOnChange(unit string) v1.ChangeRule {
	restart := v1.Action{Type: v1.ActionRestart, Restart: &v1.Service{ServiceName: unit}}
	return v1.ChangeRule{Unit: unit, Actions: []v1.Action{restart}}
}

func TestOwnUnit(t *testing.T) {
	b := begin(t)
	expectDisruption := b.disruption()
	layer := harness.Layer("50-greeter", pool, `
ignition: {version: 3.5.0}
systemd:
  units:
  - name: greeter.service
    enabled: true
    contents: |
      [Service]
      Type=oneshot
      RemainAfterExit=yes
      RuntimeDirectory=greeter
      ExecStart=/bin/sh -c 'echo "$GREETING" >/run/greeter/said'
      [Install]
      WantedBy=multi-user.target
      RequiredBy=graphical.target
      Alias=welcomer.service
    dropins:
    - {name: 10-greeting.conf, contents: "[Service]\nEnvironment=GREETING=hello\n"}
`)
	layer.Spec.OnChange = []v1.ChangeRule{restartOnChange("greeter.service")}
	const links = "find /etc/systemd /run/systemd/system -lname '*greeter*' | sort"

	b.apply(layer)
	b.expectOutput("systemctl is-enabled greeter; systemctl is-active welcomer; cat /run/greeter/said",
		"enabled\nactive\nhello")
	b.expectOutput(links, strings.Join([]string{
		"/etc/systemd/system/graphical.target.requires/greeter.service",
		"/etc/systemd/system/multi-user.target.wants/greeter.service",
		"/etc/systemd/system/welcomer.service",
	}, "\n"))

	b.remove(layer)
	b.expectOutput(links, "")
	b.expectOutput("systemctl show --property LoadState,ActiveState greeter",
		"LoadState=not-found\nActiveState=inactive")
	expectDisruption(0, 0)
}

func TestDistributionUnit(t *testing.T) {
	b := begin(t)
	expectDisruption := b.disruption()
	// /lib is a link to /usr/lib, and /etc/os-release is a link too.
	layer := harness.Layer("50-trim", pool, `
ignition: {version: 3.5.0}
systemd:
  units:
  - {name: fstrim.timer, enabled: true}
storage:
  files:
  - path: /lib/systemd/system/fstrim.service
    mode: 0600
    contents: {inline: "[Unit]\nDescription=Replaced\n[Service]\nExecStart=/bin/true\n"}
  - path: /etc/os-release
    contents: {inline: "ID=replaced\n"}
`)
	layer.Spec.OnChange = []v1.ChangeRule{
		restartOnChange("fstrim.timer"),
		{Path: "/lib/systemd/system/fstrim.service", Actions: []v1.Action{{Type: v1.ActionDaemonReload}}},
		{Path: "/etc/os-release", Actions: []v1.Action{{Type: v1.ActionNone}}},
	}
	const observe = "systemctl show --value --property UnitFileState fstrim.timer; systemctl is-active fstrim.timer; " +
		"systemctl show --value --property Description fstrim.service; grep -h ^ID= /etc/os-release /usr/lib/os-release"
	own := b.run(observe)

	b.apply(layer)
	b.expectOutput(observe, "enabled\nactive\nReplaced\nID=replaced\nID=debian")

	b.remove(layer)
	b.expectOutput(observe, own)
	expectDisruption(0, 0)
}

func TestKernelArguments(t *testing.T) {
	b := begin(t)
	pod := b.startResident()
	expectDisruption := b.disruption()
	own := b.run("cat /proc/cmdline")
	layer := harness.Layer("50-arguments", pool, "")
	// The last one repeats one of the host's own, and the one before must get past both the shell and GRUB.
	layer.Spec.KernelArguments = []string{"test.b=2", "test.a=1", "test.b=2", "test.c=4K$0x10;x", "audit=0"}

	b.apply(layer)
	expectDisruption(1, 1)
	pod.expectEvicted()
	got := b.run("cat /proc/cmdline")
	added := " " + strings.Join(layer.Spec.KernelArguments, " ")
	if rest := strings.Replace(got, added, "", 1); rest == got || rest != own {
		b.Fatalf("the command line is %q, want %q added to %q", got, added, own)
	}

	b.remove(layer)
	expectDisruption(1, 1)
	b.expectOutput("cat /proc/cmdline", own)
}
