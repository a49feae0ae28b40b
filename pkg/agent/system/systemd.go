package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/coreos/go-semver/semver"
	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

const commandTimeout = 10 * time.Minute

// Systemd is the machine that the agent runs on. It uses systemctl, which reaches
// systemd early in a boot and on hosts with no D-Bus daemon.
type Systemd struct {
	// run and lookPath are the only ways to the machine's programs. Tests replace them.
	run      func(ctx context.Context, input, name string, args ...string) (output string, err error)
	lookPath func(name string) (string, error)

	versions map[program]semver.Version
	// acted is when each unit was last given a job.
	acted map[string]time.Time
}

type program struct {
	path     string
	modified time.Time
}

// NewSystemd returns this machine, if systemd runs it.
func NewSystemd() (*Systemd, error) {
	if _, err := os.Stat("/run/systemd/system"); err != nil || os.Geteuid() != 0 {
		return nil, errors.New("the agent must run as root on a host booted with systemd; " +
			"to simulate a host, give --root DIR")
	}
	return &Systemd{
		run:      runProgram,
		lookPath: exec.LookPath,
		versions: map[program]semver.Version{},
		acted:    map[string]time.Time{},
	}, nil
}

// runProgram keeps the program's output out of errors, since the output may quote a file.
func runProgram(ctx context.Context, input, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, name, args...)
	command.Stdin = strings.NewReader(input)
	command.WaitDelay = time.Second
	// systemctl would report its own exit status on the agent's notify socket.
	command.Env = append(os.Environ(), "NOTIFY_SOCKET=")
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(output), nil
}

func (s *Systemd) systemctl(ctx context.Context, verb string, unit ...string) error {
	_, err := s.run(ctx, "", "systemctl", append([]string{verb, "--"}, unit...)...)
	return err
}

// job has systemd start, stop or reload a unit.
func (s *Systemd) job(ctx context.Context, verb, unit string) error {
	s.acted[unit] = time.Now()
	if err := s.systemctl(ctx, verb, unit); err != nil {
		return s.explain(ctx, unit, err)
	}
	return nil
}

// status holds a unit's properties.
type status map[string]string

func (s *Systemd) show(ctx context.Context, unit string) (status, error) {
	const names = "LoadState,ActiveState,SubState,Result,MainPID,InvocationID,NRestarts,ExecMainStatus"
	return s.showProperties(ctx, unit, names)
}

func (s *Systemd) showProperties(ctx context.Context, unit, names string) (status, error) {
	output, err := s.run(ctx, "", "systemctl", "show", "--property="+names, "--", unit)
	properties := status{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[name] = value
	}
	return properties, err
}

func (s status) active() bool { return s["ActiveState"] == "active" || s["ActiveState"] == "reloading" }

// Facts reads the machine.
func (s *Systemd) Facts() Facts {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only on a bad pointer
	// Without these the count is zero, and sizing reserves its minimum.
	online, _ := os.ReadFile("/sys/devices/system/cpu/online")
	cpus, _ := cpuset.Parse(string(bytes.TrimSpace(online)))
	return Facts{BootTool: s.bootTool(), MemoryBytes: info.Totalram * uint64(info.Unit), CPUs: cpus.Size()}
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// Version asks a program once, until it is replaced.
func (s *Systemd) Version(ctx context.Context, name string) semver.Version {
	name, err := s.lookPath(name)
	if err != nil {
		return semver.Version{}
	}
	info, err := os.Stat(name)
	if err != nil {
		return semver.Version{}
	}
	key := program{name, info.ModTime()}
	if _, known := s.versions[key]; !known {
		output, _ := s.run(ctx, "", name, "--version")
		if version, err := semver.NewVersion(versionNumber.FindString(output)); err == nil {
			s.versions[key] = *version
		}
	}
	return s.versions[key]
}

// Running reports whether the unit is active.
func (s *Systemd) Running(ctx context.Context, unit string) bool {
	state, err := s.show(ctx, unit)
	return err == nil && state.active()
}

// StartedBeforeAgent is Running: at boot the node's units wait for the agent to be ready.
func (s *Systemd) StartedBeforeAgent(ctx context.Context, unit string) bool {
	return s.Running(ctx, unit)
}

// CommandLine reads /proc.
func (s *Systemd) CommandLine(ctx context.Context, unit string) []string {
	state, _ := s.show(ctx, unit)
	data, err := os.ReadFile("/proc/" + state["MainPID"] + "/cmdline")
	if err != nil || state["MainPID"] == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// Do waits for systemd's job to end.
func (s *Systemd) Do(ctx context.Context, action actions.Action) error {
	if _, err := action.Traits(); err != nil {
		return err
	}
	switch action.Type {
	case mcv1.ActionDaemonReload:
		return s.systemctl(ctx, "daemon-reload")
	case mcv1.ActionReload:
		return s.reload(ctx, action.Unit)
	case mcv1.ActionRestart:
		return s.restart(ctx, action.Unit)
	case actions.ActionClearKubeletState:
		return s.job(ctx, "stop", action.Unit)
	default:
		return notForServices(action)
	}
}

func (s *Systemd) reload(ctx context.Context, unit string) error {
	state, err := s.showExisting(ctx, unit)
	if err != nil {
		return err
	}
	if !state.active() {
		return nil // the unit reads its files when it starts
	}
	return s.job(ctx, "reload", unit)
}

func (s *Systemd) restart(ctx context.Context, unit string) error {
	if _, err := s.showExisting(ctx, unit); err != nil {
		return err
	}
	// A crash loop may have used up the start limit. This fails for a unit that is not in memory.
	_ = s.systemctl(ctx, "reset-failed", unit)
	return s.job(ctx, "restart", unit)
}

// showExisting returns ErrNoUnit for a unit that was removed or masked, once it has
// stopped whatever still ran of the unit.
func (s *Systemd) showExisting(ctx context.Context, unit string) (status, error) {
	state, err := s.show(ctx, unit)
	if err != nil {
		return nil, err
	}
	if state["LoadState"] != "not-found" && state["LoadState"] != "masked" {
		return state, nil
	}
	if err := s.Stop(ctx, unit); err != nil {
		return nil, err
	}
	return nil, ErrNoUnit
}

// Stop also has systemd forget that the unit failed.
func (s *Systemd) Stop(ctx context.Context, unit string) error {
	state, err := s.show(ctx, unit)
	if err == nil && state["ActiveState"] != "inactive" && state["ActiveState"] != "failed" {
		err = s.job(ctx, "stop", unit)
	}
	_ = s.systemctl(ctx, "reset-failed", unit) // it fails for a unit that is not in memory
	return err
}

// StopUnwanted leaves alone whatever the next boot might start.
func (s *Systemd) StopUnwanted(ctx context.Context, unit string) (bool, error) {
	state, err := s.showProperties(ctx, unit, "UnitFileState,WantedBy,RequiredBy,BoundBy,UpheldBy")
	wanted := state["WantedBy"]+state["RequiredBy"]+state["BoundBy"]+state["UpheldBy"] != ""
	if err != nil || state["UnitFileState"] != "disabled" || wanted {
		return false, err
	}
	return true, s.job(ctx, "stop", unit)
}

// Relabel runs restorecon where SELinux is on.
func (s *Systemd) Relabel(ctx context.Context, paths []string) error {
	if _, off := os.Stat("/sys/fs/selinux/enforce"); off != nil || len(paths) == 0 {
		return nil
	}
	_, err := s.run(ctx, strings.Join(paths, "\x00"), "restorecon", "-i", "-0", "-f", "-")
	return err
}
