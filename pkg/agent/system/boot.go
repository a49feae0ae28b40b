package system

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// A kubelet's graceful node shutdown can hold a reboot up for a long time.
const rebootDeadline = time.Hour

func (s *Systemd) bootTool() string {
	for _, tool := range []string{Grubby, UpdateGRUB} {
		if _, err := s.lookPath(tool); err == nil {
			return tool
		}
	}
	return ""
}

// NextKernelArguments asks grubby. update-grub keeps the host's arguments by itself.
func (s *Systemd) NextKernelArguments(ctx context.Context) ([]string, error) {
	if s.bootTool() != Grubby {
		return nil, nil
	}
	output, err := s.run(ctx, "", Grubby, "--info=DEFAULT")
	for line := range strings.Lines(output) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), `args="`); found {
			return rendered.SplitKernelArguments(strings.TrimSuffix(value, `"`)), nil
		}
	}
	return nil, err
}

// SetKernelArguments runs the boot tool. For update-grub the arguments are already in a file.
func (s *Systemd) SetKernelArguments(ctx context.Context, change KernelArguments) (err error) {
	if s.bootTool() == Grubby {
		_, err = s.run(ctx, "", Grubby, grubbyArgs(change)...)
	} else {
		_, err = s.run(ctx, "", UpdateGRUB)
	}
	unix.Sync() // neither tool waits for the disk
	return err
}

// grubbyArgs works by key, as grubby does: it drops every argument with a key that
// is added or removed, so the host's own under those keys are added again.
func grubbyArgs(change KernelArguments) []string {
	key := func(argument string) string {
		name, _, _ := strings.Cut(argument, "=")
		return name
	}
	var keys, added []string
	for _, argument := range slices.Concat(change.Old, change.New) {
		if !slices.Contains(keys, key(argument)) {
			keys = append(keys, key(argument))
		}
	}
	for _, argument := range change.Host {
		if slices.Contains(keys, key(argument)) {
			added = append(added, argument)
		}
	}
	args := []string{"--update-kernel=ALL", "--remove-args=" + strings.Join(keys, " ")}
	added = append(added, change.New...)
	if len(added) > 0 {
		args = append(args, "--args="+strings.Join(added, " "))
	}
	return args
}

// Boot reads /proc.
func (*Systemd) Boot() (string, []string, error) {
	id, errID := os.ReadFile("/proc/sys/kernel/random/boot_id")
	line, errLine := os.ReadFile("/proc/cmdline")
	return strings.TrimSpace(string(id)), rendered.SplitKernelArguments(string(line)), errors.Join(errID, errLine)
}

// Reboot waits for the shutdown to end the agent.
func (s *Systemd) Reboot(ctx context.Context) error {
	// The shutdown may kill systemctl before it has heard that all is well.
	err := s.systemctl(ctx, "reboot")
	patience := rebootDeadline
	if err != nil {
		patience = 5 * time.Minute
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return errors.Join(errors.New("the host did not reboot"), err)
	}
}
