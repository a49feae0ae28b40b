package system

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// cause is a line that a service may log, and what the line means.
type cause struct {
	logged *regexp.Regexp
	says   string
}

func when(logged, says string) cause { return cause{regexp.MustCompile(logged), says} }

// causes turn what a service logs before it gives up into words of our own, the more
// telling first. A log may quote files, and the kubelet's quotes its whole config, so
// nothing is taken from one but the name of a setting.
var causes = []cause{
	when(`unrecognized feature gate: ([A-Za-z0-9]{1,64})\b`,
		"it does not know the feature gate $1"),
	when(`cannot set feature gate ([A-Za-z0-9]{1,64}) to`, "it cannot change the feature gate $1"),
	when(`invalid configuration: ([A-Za-z.]{1,64}) \(--`, "it rejects the setting $1"),
	when(`failed to validate kubelet configuration`, "it rejects its settings"),
	when(`failed to (merge kubelet configs|load kubelet config file)`,
		"it cannot read one of its config files"),
	when(`failed to parse kubelet flag`, "it rejects one of its flags"),
	when(`running with swap on is not supported`, "the host has swap, and failSwapOn is true"),
	when(`invalid kernel flag`, "the host's sysctls do not suit protectKernelDefaults"),
	when(`is not a subset of online-cpus`, "reservedSystemCPUs names a CPU that the host lacks"),
	when(`invalid Node Allocatable configuration`, "more is reserved than the host has"),
	when(`determined by Node Allocatable feature`,
		"reservedMemory does not add up to the other reservations"),
	when(`could not restore state from checkpoint`,
		"its CPU or memory manager's state does not fit its settings"),
	when(`Failed to enforce System Reserved Cgroup`,
		"it cannot enforce limits on systemReservedCgroup"),
	when(`Failed to enforce Kube Reserved Cgroup`,
		"it cannot enforce limits on kubeReservedCgroup"),
	when(`Failed to start ContainerManager`, "its container manager does not start"),
	when(`failed to (load|unmarshal) TOML`, "it cannot read one of its config files"),
	when(`bind: address already in use`, "a port that it needs is taken"),
	when(`Failed at step EXEC`, "its program is missing or cannot be run"),
	when(`Failed at step (USER|GROUP)`, "its user or group does not exist"),
	when(`Failed to load environment files`, "one of its environment files is missing"),
	when(`Dependency failed for`, "a unit that it requires has failed"),
	when(`Failed with result 'oom-kill'`, "it ran out of memory"),
	when(`Failed with result 'timeout'`, "it timed out"),
}

var exitStatus = regexp.MustCompile(`Main process exited, code=exited, status=([1-9][0-9]{0,2})/`)

// causeIn takes a unit's log, newest line first. It returns the latest known cause, or else
// the latest exit status, or nothing.
func causeIn(log string) (says string) {
	for line := range strings.Lines(log) {
		for _, cause := range causes {
			if match := cause.logged.FindStringSubmatchIndex(line); match != nil {
				return string(cause.logged.ExpandString(nil, cause.says, line, match))
			}
		}
		if match := exitStatus.FindStringSubmatch(line); match != nil && says == "" {
			says = "it exited with status " + match[1]
		}
	}
	return says
}

// explain adds to a unit's failure what its journal tells, since the agent last acted
// on the unit or else since the boot, and where to read more.
func (s *Systemd) explain(ctx context.Context, unit string, failure error) error {
	// Without a journal the failure still has to be reported.
	since := fmt.Sprintf("--since=@%d", max(s.acted[unit].Unix(), 0))
	log, _ := s.run(ctx, "", "journalctl",
		"--boot", "--unit="+unit, since, "--reverse", "--lines=1000", "--output=cat")
	if cause := causeIn(log); cause != "" {
		failure = fmt.Errorf("%w; its journal shows that %s", failure, cause)
	}
	return fmt.Errorf("%w; see journalctl -u %s on the node", failure, unit)
}
