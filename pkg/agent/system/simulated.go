package system

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// The files of a simulated host, beneath its root.
const (
	// ActionsFile gets a line for each action, such as "restart kubelet.service".
	ActionsFile = "/var/lib/laminate/simulated/actions.log"
	// FailFile is for a test to write. A line "UNIT [PATH [TEXT]]" makes the unit
	// unhealthy: always, while PATH exists, or while PATH holds TEXT.
	FailFile = "/var/lib/laminate/simulated/fail"
	bootFile = "/var/lib/laminate/simulated/boot.json"
)

// Simulated records actions in files and runs nothing.
type Simulated struct{ Disk *disk.Disk }

type simulatedBoot struct {
	Count     int      `json:"count"`
	Arguments []string `json:"arguments,omitempty"`
	Next      []string `json:"next,omitempty"`
}

func (s Simulated) read(name string) (disk.Entry, error) {
	name, err := disk.Resolve(name, s.Disk.Stat)
	if err != nil {
		return disk.Entry{}, err
	}
	return s.Disk.Read(name)
}

func (s Simulated) write(name string, data []byte) error {
	return s.Disk.Put(path.Join(s.Disk.StateDir, "simulated", path.Base(name)), data)
}

func (s Simulated) record(line string) error {
	log, err := s.read(ActionsFile)
	if err != nil {
		return err
	}
	return s.write(ActionsFile, append(log.Data, strings.TrimSpace(line)+"\n"...))
}

func (s Simulated) boot() (boot simulatedBoot, err error) {
	file, err := s.read(bootFile)
	if err != nil || file.Kind == disk.Absent {
		return boot, err
	}
	err = json.Unmarshal(file.Data, &boot)
	return boot, err
}

func (s Simulated) changeBoot(line string, change func(*simulatedBoot)) error {
	boot, err := s.boot()
	if err != nil {
		return err
	}
	change(&boot)
	data, err := json.Marshal(boot)
	if err != nil {
		return err
	}
	if err := s.record(line); err != nil {
		return err
	}
	return s.write(bootFile, data)
}

// Facts are the same on every simulated host.
func (Simulated) Facts() Facts {
	return Facts{BootTool: "simulated", MemoryBytes: 32 << 30, CPUs: 8}
}

// Version is that of a kubelet with drop-ins, and of containerd 1.x, whose imports
// are the stricter.
func (Simulated) Version(context.Context, string) semver.Version {
	return semver.Version{Major: 1, Minor: 34}
}

// Running holds for every unit.
func (Simulated) Running(context.Context, string) bool { return true }

// StartedBeforeAgent holds for no unit: a simulated host boots in the right order.
func (Simulated) StartedBeforeAgent(context.Context, string) bool { return false }

// CommandLine is never known.
func (Simulated) CommandLine(context.Context, string) []string { return nil }

// Do records the action.
func (s Simulated) Do(_ context.Context, action actions.Action) error {
	if _, err := action.Traits(); err != nil {
		return err
	}
	switch action.Type {
	case mcv1.ActionDaemonReload, mcv1.ActionReload, mcv1.ActionRestart:
		return s.record(action.String())
	case actions.ActionClearKubeletState:
		return s.record(actions.Action{Type: action.Type}.String())
	default:
		return notForServices(action)
	}
}

// Stop records the action.
func (s Simulated) Stop(_ context.Context, unit string) error { return s.record("stop " + unit) }

// StopUnwanted stops nothing: a simulated host has no dependencies to judge by.
func (Simulated) StopUnwanted(context.Context, string) (bool, error) { return false, nil }

// AwaitHealthy judges by FailFile, at once.
func (s Simulated) AwaitHealthy(_ context.Context, services []Service) error {
	rules, err := s.read(FailFile)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(rules.Data)) {
		unit, condition, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, text, _ := strings.Cut(condition, " ")
		file, err := s.read(name) // with no name this is the root, which exists
		if err != nil {
			return err
		}
		for _, service := range services {
			if service.Unit == unit && file.Kind != disk.Absent && bytes.Contains(file.Data, []byte(text)) {
				return fmt.Errorf("%s is not healthy: a simulated failure", unit)
			}
		}
	}
	return nil
}

// Relabel does nothing.
func (Simulated) Relabel(context.Context, []string) error { return nil }

// NextKernelArguments is empty: a simulated host has none of its own.
func (Simulated) NextKernelArguments(context.Context) ([]string, error) { return nil, nil }

// SetKernelArguments records those of the next boot.
func (s Simulated) SetKernelArguments(_ context.Context, change KernelArguments) error {
	line := "kernel-arguments " + strings.Join(change.New, " ")
	return s.changeBoot(line, func(boot *simulatedBoot) { boot.Next = change.New })
}

// Boot counts reboots.
func (s Simulated) Boot() (string, []string, error) {
	boot, err := s.boot()
	return strconv.Itoa(boot.Count), boot.Arguments, err
}

// Reboot returns at once, in the next boot.
func (s Simulated) Reboot(context.Context) error {
	return s.changeBoot("reboot", func(boot *simulatedBoot) {
		boot.Count++
		boot.Arguments = boot.Next
	})
}
