package system

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// programs stands in for a machine's programs, so that no test reaches the real ones.
type programs struct {
	// outputs has what a command prints, by the start of its line.
	outputs map[string]string
	// failing is the start of the command lines that fail, if any do.
	failing   string
	installed []string
	// ran has each command line, but for systemctl show.
	ran []string
}

func (p *programs) systemd() *Systemd {
	return &Systemd{run: p.run, lookPath: p.lookPath, acted: map[string]time.Time{}}
}

func (p *programs) run(_ context.Context, _, name string, args ...string) (string, error) {
	line := strings.Join(append([]string{name}, args...), " ")
	if !strings.HasPrefix(line, "systemctl show") {
		p.ran = append(p.ran, line)
	}
	if p.failing != "" && strings.HasPrefix(line, p.failing) {
		return "", errors.New(name + ": exit status 1")
	}
	for start, output := range p.outputs {
		if strings.HasPrefix(line, start) {
			return output, nil
		}
	}
	return "", nil
}

func (p *programs) lookPath(name string) (string, error) {
	if !slices.Contains(p.installed, name) {
		return "", exec.ErrNotFound
	}
	return name, nil
}

// showing has every unit show properties, which are given with spaces between them.
func showing(properties string) *programs {
	return &programs{outputs: map[string]string{"systemctl show": strings.ReplaceAll(properties, " ", "\n")}}
}

func TestEachActionIsItsOwnSystemctlCommand(t *testing.T) {
	const (
		active, inactive = "LoadState=loaded ActiveState=active", "LoadState=loaded ActiveState=inactive"
		forget           = "systemctl reset-failed -- a"
	)
	restart, reload := actions.RestartOf("a"), actions.ReloadOf("a")
	clearState := actions.Action{Type: actions.ActionClearKubeletState, Unit: "a"}
	for _, c := range []struct {
		action actions.Action
		state  string
		want   []string
		err    error
	}{
		{actions.DaemonReload, "", []string{"systemctl daemon-reload --"}, nil},
		{restart, active, []string{forget, "systemctl restart -- a"}, nil},
		{restart, inactive, []string{forget, "systemctl restart -- a"}, nil},
		{reload, active, []string{"systemctl reload -- a"}, nil},
		{reload, inactive, nil, nil},
		{restart, "LoadState=not-found ActiveState=active", []string{"systemctl stop -- a", forget}, ErrNoUnit},
		{reload, "LoadState=masked ActiveState=inactive", []string{forget}, ErrNoUnit},
		{clearState, active, []string{"systemctl stop -- a"}, nil},
	} {
		machine := showing(c.state)
		err := machine.systemd().Do(t.Context(), c.action)
		if !slices.Equal(machine.ran, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%s with %s ran %q (%v), want %q (%v)", c.action, c.state, machine.ran, err, c.want, c.err)
		}
	}
}

func TestNoOtherActionIsTakenForARestart(t *testing.T) {
	d, err := disk.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	machine := showing("LoadState=loaded ActiveState=active")
	for _, sys := range []System{machine.systemd(), Simulated{Disk: d}} {
		for _, kind := range []mcv1.ActionType{"Install", "", mcv1.ActionReboot, actions.ActionWriteFiles} {
			if err := sys.Do(t.Context(), actions.Action{Type: kind, Unit: "a"}); !errors.Is(err, actions.ErrUnknown) {
				t.Errorf("%T took %q: %v", sys, kind, err)
			}
		}
	}
	if log, _ := d.Read(ActionsFile); len(machine.ran) > 0 || len(log.Data) > 0 {
		t.Errorf("ran %q, and recorded %q", machine.ran, log.Data)
	}
}

func TestAFailedJobIsExplainedFromTheJournal(t *testing.T) {
	machine := showing("LoadState=loaded")
	machine.failing = "systemctl restart"
	machine.outputs["journalctl --boot --unit=a.service"] = "s3cret: Failed at step EXEC\n"
	const want = "systemctl: exit status 1; its journal shows that its program is missing or cannot be run; " +
		"see journalctl -u a.service on the node"
	if err := machine.systemd().Do(t.Context(), actions.RestartOf("a.service")); fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAUnitThatNothingWantsIsStopped(t *testing.T) {
	for state, want := range map[string]bool{
		"UnitFileState=disabled":                      true,
		"UnitFileState=enabled":                       false,
		"UnitFileState=disabled RequiredBy=b.service": false,
	} {
		machine := showing(state)
		stopped, err := machine.systemd().StopUnwanted(t.Context(), "a")
		if stopped != want || slices.Contains(machine.ran, "systemctl stop -- a") != want || err != nil {
			t.Errorf("%s: stopped is %t after %q: %v", state, stopped, machine.ran, err)
		}
	}
}

func TestAwaitHealthy(t *testing.T) {
	const active, ended = "ActiveState=active InvocationID=1", "ActiveState=inactive Result=success"
	plain := Service{Unit: "a.service"}
	containerd := Service{Unit: "a.service", StaysUp: true, ListPlugins: []string{"ctr", "plugins", "ls"}}
	for name, c := range map[string]struct {
		service        Service
		state, plugins string
		takes          time.Duration
		want           string
	}{
		"healthy":            {containerd, active, "io.containerd.grpc.v1 cri linux ok", 10 * time.Second, "<nil>"},
		"a finished oneshot": {plain, ended, "", 10 * time.Second, "<nil>"},
		"an ended runtime":   {containerd, ended, "", 5 * time.Minute, "a.service is not healthy: it is inactive"},
		"failed":             {plain, "ActiveState=failed", "", 0, "a.service is not healthy: it failed"},
		"no CRI": {
			containerd, active, "io.containerd.grpc.v1 cri linux error", 10 * time.Second,
			"a.service is not healthy: its CRI plugin did not load; see journalctl -u a.service on the node",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			machine := showing(c.state)
			machine.outputs["ctr plugins ls"] = c.plugins
			start := time.Now()
			err := machine.systemd().AwaitHealthy(t.Context(), []Service{c.service})
			if !strings.HasPrefix(fmt.Sprint(err), c.want) || time.Since(start) != c.takes {
				t.Errorf("%s: got %v after %s, want %s after %s", name, err, time.Since(start), c.want, c.takes)
			}
		})
	}
}

func TestTheBootToolIsAskedOnlyIfItIsGrubby(t *testing.T) {
	for _, c := range []struct {
		installed []string
		want      string
	}{
		{[]string{UpdateGRUB, Grubby}, "grubby [ro quiet]"},
		{[]string{UpdateGRUB}, "update-grub []"},
		{nil, " []"},
	} {
		machine := &programs{installed: c.installed}
		machine.outputs = map[string]string{"grubby --info=DEFAULT": "index=0\nargs=\"ro quiet\"\n"}
		sys := machine.systemd()
		arguments, err := sys.NextKernelArguments(t.Context())
		if got := fmt.Sprint(sys.bootTool(), " ", arguments); got != c.want || err != nil {
			t.Errorf("with %v: got %s (%v), want %s", c.installed, got, err, c.want)
		}
	}
}

func TestAHostThatStaysUpHasNotRebooted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := &programs{}
		err := machine.systemd().Reboot(t.Context())
		if fmt.Sprint(machine.ran, err) != "[systemctl reboot --] the host did not reboot" {
			t.Errorf("ran %q, and got %v", machine.ran, err)
		}
	})
}
