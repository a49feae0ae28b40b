//go:build node

package node

import (
	"strings"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

func TestContainerdLogLevel(t *testing.T) {
	b := begin(t)
	pod := b.startResident()
	expectDisruption := b.disruption()
	debug := harness.RuntimeConfig("debug", pool, v1.RuntimeSettings{LogLevel: "debug"})
	_, own := b.containerdStart()
	if !strings.Contains(own, "SystemdCgroup:true") || !strings.Contains(own, "SandboxImage:preloaded.test/") {
		b.Fatalf("containerd does not report the host's own settings: %s", own)
	}

	b.apply(debug)
	// Without the host's settings there would be no sandbox image and no CNI plugins.
	vm.Output(b, vm.Pod("true"))
	if log, settings := b.containerdStart(); !strings.Contains(log, "level=debug") || settings != own {
		b.Fatalf("want debug lines, and the CRI settings\n%s\nin the log:\n%s", own, log)
	}

	b.remove(debug)
	if log, settings := b.containerdStart(); strings.Contains(log, "level=debug") || settings != own {
		b.Fatalf("want no debug lines, and the CRI settings\n%s\nin the log:\n%s", own, log)
	}
	expectDisruption(0, 0)
	pod.expectUntouched()
}

// containerdStart returns the log of the running containerd, and the CRI settings that it says it started with.
func (b *bed) containerdStart() (log, settings string) {
	b.Helper()
	log = b.run("journalctl --output cat _SYSTEMD_INVOCATION_ID=" + b.invocation("containerd"))
	_, settings, _ = strings.Cut(log, "Start cri plugin with config ")
	settings, _, _ = strings.Cut(settings, "\n")
	return log, settings
}
