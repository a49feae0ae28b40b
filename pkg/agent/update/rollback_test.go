package update_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/agent/update"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// editSteps rewrites each step of the saved update, if there is one.
func (h *host) editSteps(edit func(*store.Step)) {
	state := h.engine.State()
	if state.Update == nil {
		return
	}
	u := *state.Update
	u.Steps = slices.Clone(u.Steps)
	for i := range u.Steps {
		edit(&u.Steps[i])
	}
	state.Update = &u
	must(h.t, store.Store{Disk: h.disk}.Save(state))
}

// The first release's steps have only a type and a unit.
func TestStepsWithNoDataResumeInEitherDirection(t *testing.T) {
	target := func() *config { return empty().arguments("new").file("/etc/a", "") }
	for want, failures := range map[string]string{"Done [new]": "", "Degraded [old]": "kubelet.service /etc/a"} {
		for n, killed := 0, true; killed; n++ {
			h := hostOn(t, empty().arguments("old"))
			h.put(system.FailFile, failures)
			killed = h.killedAt(n, func() { must(t, h.try(target())) })
			if h.engine.State().Update == nil {
				continue
			}
			h.editSteps(func(step *store.Step) { step.Args, step.Saved = nil, nil })
			h.restart()
			must(t, h.engine.Run(t.Context()))
			result := h.engine.State().Result
			equal(t, fmt.Sprint("after a kill at ", n), fmt.Sprint(result.State, " ", h.booted()), want)
			equal(t, "unhealthy", strings.Contains(result.Reason, "after the rollback"), false)
		}
	}
}

// bootLoader calls a function ahead of each change of the kernel arguments and each reboot.
type bootLoader struct {
	system.Simulated
	before func(what string) error
}

func (b bootLoader) SetKernelArguments(ctx context.Context, change system.KernelArguments) error {
	if err := b.before(fmt.Sprint(change.Old, " to ", change.New)); err != nil {
		return err
	}
	return b.Simulated.SetKernelArguments(ctx, change)
}

func (b bootLoader) Reboot(ctx context.Context) error {
	if err := b.before("reboot"); err != nil {
		return err
	}
	return b.Simulated.Reboot(ctx)
}

func (h *host) watchBootLoader(before func(what string) error) {
	h.restartAs(func(s system.Simulated) system.System { return bootLoader{s, before} })
}

func TestAStepSavesForItsUndoBeforeItActs(t *testing.T) {
	h := hostOn(t, empty().arguments("old"))
	h.put(system.FailFile, "kubelet.service /etc/a")
	var seen []string
	h.watchBootLoader(func(what string) error {
		state, err := store.Store{Disk: h.disk}.Load()
		step := state.Update.Steps[state.Update.Next]
		if step.Type == actions.ActionSetKernelArguments {
			seen = append(seen, fmt.Sprintf("%s, with %s and %s on disk", what, step.Args, step.Saved))
		}
		return err
	})
	must(t, h.try(empty().arguments("new").file("/etc/a", "")))
	equal(t, "changes", seen, []string{
		`[old] to [new], with [new] and ["old"] on disk`,
		`[new] to [old], with [new] and ["old"] on disk`,
	})
}

func TestARollbackUndoesOnlyWhatMayHaveHadAnEffect(t *testing.T) {
	const static = "cpuManagerPolicy: static\nreservedSystemCPUs: '0'"
	for failing, want := range map[string][]string{
		"[] to [a]": {"kernel-arguments"},
		"reboot": {
			"kernel-arguments a", "clear-kubelet-state",
			"kernel-arguments", "clear-kubelet-state", "daemon-reload", "restart kubelet.service",
		},
	} {
		h := hostOn(t, empty())
		h.watchBootLoader(func(what string) error {
			if what == failing {
				return errors.New("it broke")
			}
			return nil
		})
		must(t, h.try(empty().arguments("a").kubelet(static)))
		equal(t, "actions after a failure of "+failing, h.actions(), want)
		equal(t, "state", h.engine.State().Result.State, mcv1.StateDegraded)
		equal(t, "settings", h.read(rendered.KubeletFile), "absent")
	}
}

func TestARuleWithAnUnknownActionIsRefused(t *testing.T) {
	for _, kind := range []mcv1.ActionType{"Install", actions.ActionVerify} {
		for _, path := range []string{"/etc/a", "/not/changed"} {
			c := empty().file("/etc/a", "").arguments("reboots")
			c.OnChange = []mcv1.ChangeRule{{Path: path, Actions: []mcv1.Action{{Type: kind}}}}
			_, err := newHost(t).prepare(c)
			equal(t, "error", err, fmt.Sprintf("an onChange rule has an unknown action %q; upgrade the agent", kind))
		}
	}
}

func TestASavedUpdateWithAnUnknownStepIsRefused(t *testing.T) {
	h := newHost(t)
	prepared, err := h.prepare(empty().file("/etc/a", ""))
	must(t, err)
	must(t, h.engine.Begin(t.Context(), prepared))
	h.editSteps(func(step *store.Step) {
		if step.Type == mcv1.ActionReboot {
			step.Action = actions.Action{Type: "Install", Unit: "a.service"}
		}
	})
	_, err = update.Open(h.disk, system.Simulated{Disk: h.disk}, h.profile)
	contains(t, "error", fmt.Sprint(err), `unknown action "Install"; run a newer agent`)
}
