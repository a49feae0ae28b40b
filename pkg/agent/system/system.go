// Package system is everything on a host that is not a file: its services, its boot
// loader and its power button. Systemd is the real one, and runs programs on the host.
// Simulated stands in for it, and only writes beneath its root.
package system

import (
	"context"
	"errors"
	"fmt"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/node/actions"
)

// ErrNoUnit reports an action on a unit that does not exist or is masked.
var ErrNoUnit = errors.New("the unit does not exist or is masked")

// notForServices is the error for an action that System.Do does not carry out.
func notForServices(action actions.Action) error {
	return fmt.Errorf("%w for a service: %.64q", actions.ErrUnknown, action.Type)
}

// The programs that can set kernel arguments.
const (
	UpdateGRUB = "update-grub"
	Grubby     = "grubby"
)

// Facts describe a host.
type Facts struct {
	// BootTool is empty if kernel arguments cannot be set.
	BootTool    string
	MemoryBytes uint64
	CPUs        int
}

// Service is a unit whose health matters.
type Service struct {
	Unit string
	// Healthz is a URL on this host that must answer 200, or empty.
	Healthz string
	// StaysUp says that the unit is unhealthy once it has ended, even with success.
	StaysUp bool
	// ListPlugins is set for containerd, to the command that prints its plugins.
	ListPlugins []string
}

// KernelArguments is a change of the arguments that Laminate adds to the host's.
type KernelArguments struct{ Host, Old, New []string }

// System is a host's moving parts. Every method is safe to repeat.
type System interface {
	Facts() Facts
	// Version is that of the kubelet or containerd at a path, or zero if it does not run.
	Version(ctx context.Context, program string) semver.Version
	Running(ctx context.Context, unit string) bool
	// StartedBeforeAgent reports, while the agent starts, whether a unit already runs.
	StartedBeforeAgent(ctx context.Context, unit string) bool
	// CommandLine is that of a unit's running process, or nil if it is not known.
	CommandLine(ctx context.Context, unit string) []string
	// Do carries out a daemon-reload, a reload, a restart, or the stop that comes
	// with clearing the kubelet's state. The action names the host's own unit.
	// Any other action is an actions.ErrUnknown.
	Do(ctx context.Context, action actions.Action) error
	// Stop returns once a unit has ended, and at once if there is no such unit.
	Stop(ctx context.Context, unit string) error
	// StopUnwanted stops a unit, unless it is enabled or another unit pulls it in.
	StopUnwanted(ctx context.Context, unit string) (stopped bool, err error)
	// AwaitHealthy returns once the services have been healthy together for a while.
	AwaitHealthy(ctx context.Context, services []Service) error
	// Relabel gives new files their SELinux labels.
	Relabel(ctx context.Context, paths []string) error

	// NextKernelArguments are those of the next boot. It returns none if the boot tool
	// keeps the host's own arguments by itself.
	NextKernelArguments(ctx context.Context) ([]string, error)
	SetKernelArguments(ctx context.Context, change KernelArguments) error
	// Boot identifies the present boot and gives its kernel arguments.
	Boot() (id string, arguments []string, err error)
	// Reboot returns nil only in a later boot, which a real process does not live to see.
	Reboot(ctx context.Context) error
}
