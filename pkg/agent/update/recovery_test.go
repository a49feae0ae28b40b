package update_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/agent/update"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

var errKilled = errors.New("killed")

// killedAt runs work with the process dying just before its nth change of the disk,
// which covers each simulated action too. It reports whether that point was reached.
func (h *host) killedAt(n int, work func()) (killed bool) {
	h.disk.BeforeWrite = func(string) error {
		n--
		if n < 0 {
			panic(errKilled)
		}
		return nil
	}
	defer func() {
		h.disk.BeforeWrite = nil
		if cause := recover(); cause != nil {
			if err, _ := cause.(error); !errors.Is(err, errKilled) {
				panic(cause)
			}
			killed = true
			h.restart()
		}
	}()
	work()
	return false
}

func (h *host) booted() []string {
	_, arguments, err := system.Simulated{Disk: h.disk}.Boot()
	must(h.t, err)
	return arguments
}

func (h *host) whole() string {
	return fmt.Sprint(h.engine.State().Current, h.booted(), h.drift(), "\n", h.snapshot())
}

func hostOn(t T, c *config) *host {
	h := newHost(t, kubeadmHost)
	h.apply(c)
	h.actions()
	return h
}

func TestInterruptionAtEveryStep(t *testing.T) {
	restartOnly := func() *config { return oldConfig().kubelet("systemReserved: {cpu: 1}\n").logLevel() }
	for name, target := range map[string]func() *config{"reboot": newConfig, "restart": restartOnly} {
		for _, failing := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, rollback=%t", name, failing), func(t *testing.T) {
				t.Parallel()
				before, after := hostOn(t, oldConfig()).whole(), hostOn(t, target()).whole()
				steps := 0
				for killed := true; killed; steps++ {
					h := hostOn(t, oldConfig())
					if failing {
						h.put(system.FailFile, "kubelet.service "+rendered.KubeletFile)
					}
					killed = h.killedAt(steps, func() { must(t, h.try(target())) })
					began := h.engine.State().Update != nil || !killed
					must(t, h.engine.Run(t.Context()))
					want, state := before, mcv1.StateDone
					if began && failing {
						state = mcv1.StateDegraded
					} else if began {
						want = after
					}
					equal(t, fmt.Sprint("host after a kill at ", steps), h.whole(), want)
					equal(t, "state", h.engine.State().Result.State, state)
					actions := h.actions()
					if began && name == "restart" {
						equal(t, "last action", actions[len(actions)-1], "restart kubelet.service")
					}
				}
				if steps < 15 {
					t.Errorf("only %d points of interruption", steps)
				}
			})
		}
	}
}

func TestFullDiskAtEveryStep(t *testing.T) {
	before, after := hostOn(t, oldConfig()).whole(), hostOn(t, newConfig()).whole()
	for n, filled := 0, true; filled; n++ {
		h := hostOn(t, oldConfig())
		reserve := h.disk.Outside(h.disk.StateDir + "/reserve")
		writes, reserved := 0, false
		filled = false
		// From the nth write on, only the space that the agent has set aside can be had.
		h.disk.BeforeWrite = func(string) error {
			_, err := os.Stat(reserve)
			reserved = reserved || err == nil
			writes++
			released := reserved && err != nil
			if writes <= n || released {
				return nil
			}
			filled = true
			return syscall.ENOSPC
		}
		err := h.try(newConfig())
		h.disk.BeforeWrite = nil
		if !filled {
			equal(t, "host", h.whole(), after)
			break
		}
		equal(t, fmt.Sprint("host after the disk filled at ", n), h.whole(), before)
		contains(t, "cause", fmt.Sprint(err, h.engine.State().Result.Reason), "no space left")
		equal(t, "update in progress", h.engine.State().Update != nil, false)
	}
}

func TestRollbackClearsKubeletStateAgainAndQuotesNothing(t *testing.T) {
	h := newHost(t, kubeadmHost, map[string]string{"/var/lib/kubelet/cpu_manager_state": "none"})
	h.put(system.FailFile, "kubelet.service "+rendered.KubeletFile+" s3cret")
	must(t, h.try(empty().kubelet("# s3cret\ncpuManagerPolicy: static\nreservedSystemCPUs: '0'")))
	once := []string{"daemon-reload", "clear-kubelet-state", "restart kubelet.service"}
	equal(t, "actions", h.actions(), slices.Concat(once, once))
	equal(t, "state file", h.read("/var/lib/kubelet/cpu_manager_state"), "absent")
	result := h.engine.State().Result
	contains(t, "reason", result.Reason, "kubelet.service is not healthy")
	equal(t, "leak", strings.Contains(result.Reason, "s3cret"), false)
	equal(t, "unhealthy", result.Unhealthy, "[]")
}

func TestServiceThatStaysDownIsCheckedAgain(t *testing.T) {
	h := hostOn(t, empty())
	h.put(system.FailFile, "kubelet.service")
	must(t, h.try(empty().kubelet("maxPods: 9")))
	must(t, h.try(empty()))
	equal(t, "state", h.engine.State().Result.State, mcv1.StateDegraded)
	h.put(system.FailFile, "")
	h.apply(empty())
}

var freeze = flag.Bool("freeze", false, "write the state fixture of a new format")

// The fixtures are hosts that released agents left in mid-update. Never rewrite one.
func TestEveryStateFormatStillOpens(t *testing.T) {
	fixture := func(format int) string { return fmt.Sprintf("testdata/format-%d.txtar", format) }
	if *freeze {
		h := hostOn(t, oldConfig().kubelet("maxPods: 9"))
		prepared, err := h.prepare(newConfig())
		must(t, err)
		must(t, h.engine.Begin(t.Context(), prepared))
		must(t, h.engine.RunBeforeServices(t.Context()))
		h.pack(fixture(store.Format))
	}
	for format := 1; format <= store.Format; format++ {
		h := unpack(t, fixture(format))
		must(t, h.engine.Run(t.Context()))
		equal(t, "resumed", h.engine.State().Result.State+" "+h.read("/etc/motd")+fmt.Sprint(h.booted()),
			"Done new[a=1 a=1]")
		h.apply(empty())
		for name, text := range kubeadmHost {
			equal(t, name, h.read(name), text)
		}
		equal(t, "wiring", h.read(rendered.KubeletWiringFile), "absent")
	}
}

func TestUnreadableStateIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":99,"paths":[]}`: "run a newer agent",
		`{"form`:                   "damaged",
		``:                         "damaged",
	} {
		h := newHost(t)
		must(t, os.WriteFile(filepath.Join(h.dir, h.disk.StateDir, "state.json"), []byte(text), 0o600))
		_, err := update.Open(h.disk, system.Simulated{Disk: h.disk}, h.profile)
		contains(t, "error", fmt.Sprint(err), want)
	}
}

func TestLongUpdateRepeatsLittleAfterAKill(t *testing.T) {
	const units = 40
	many := func() *config {
		c := empty()
		for i := range units {
			name := fmt.Sprintf("%02d.service", i)
			c.unit(name, wanted, true).file(fmt.Sprint("/etc/a/", i%2, "/b/", i), name)
			c.restarting(name)
		}
		none := mcv1.Action{Type: mcv1.ActionNone}
		c.OnChange = append(c.OnChange, mcv1.ChangeRule{Path: "/etc/a", Actions: []mcv1.Action{none}})
		return c
	}
	after := hostOn(t, many()).whole()
	for n, killed := 0, true; killed; n += 13 {
		h := hostOn(t, empty())
		killed = h.killedAt(n, func() { must(t, h.try(many())) })
		if h.engine.State().Update == nil && killed {
			continue
		}
		must(t, h.engine.Run(t.Context()))
		equal(t, fmt.Sprint("host after a kill at ", n), h.whole(), after)
		actions := h.actions()
		equal(t, "at most three are repeated", len(actions) <= 1+units+3, true)
		equal(t, "distinct actions", len(slices.Compact(slices.Sorted(slices.Values(actions)))), 1+units)
	}
}
