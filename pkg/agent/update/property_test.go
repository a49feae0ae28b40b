package update_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

func anyConfig(t *rapid.T) *config {
	c := empty()
	paths := rapid.SampledFrom([]string{
		"/etc/motd", "/etc/hosts", "/etc/resolv.conf", "/etc/x", "/etc/x/y", "/etc/x/y/z",
		"/opt/a/b", "/opt/a", "/lib/x", "/usr/lib/y", "/run/resolv.conf", "/etc/containerd",
		"/home/core/.ssh/authorized_keys",
	})
	text := rapid.SampledFrom([]string{"", "1", "2\n"})
	target := rapid.SampledFrom([]string{"/etc", "../../../../outside", "/opt", "motd", "/", "x"})
	for _, name := range rapid.SliceOfNDistinct(paths, 0, 3, rapid.ID).Draw(t, "paths") {
		switch rapid.IntRange(0, 5).Draw(t, "kind") {
		case 0, 1:
			c.file(name, text.Draw(t, "text"))
		case 2:
			c.appending(name, text.Draw(t, "text"))
		case 3:
			c.link(name, target.Draw(t, "target"))
		case 4:
			c.directory(name, 0o750)
		case 5:
			c.hardLink(name, "/etc/motd")
		}
	}
	extras := []func(){
		func() {
			settings := rapid.SampledFrom([]string{"maxPods: 1", "maxPods: 2", "kubeReserved: {cpu: 1}"})
			c.kubelet(settings.Draw(t, "kubelet"))
		},
		func() { c.file(rendered.SizingFile, `{"autoSizingReserved":true}`) },
		func() { c.logLevel() },
		func() { c.mirror() },
		func() { c.quiet() },
		func() { c.arguments("a", text.Draw(t, "argument")) },
		func() { c.keys(rapid.SampledFrom([]string{"core", "new"}).Draw(t, "user"), "key") },
		func() { c.unit("own.service", wanted, rapid.Bool().Draw(t, "enabled")) },
		func() { c.unit("chrony.service", "", true) },
		func() { c.unit("cron.service", rapid.SampledFrom([]string{"", wanted}).Draw(t, "contents"), false) },
	}
	for _, extra := range extras {
		if rapid.Bool().Draw(t, "extra") {
			extra()
		}
	}
	return c
}

// Whatever came before, a host is what the same config makes of a fresh one, and it
// got there by the actions that the plan promised and forecast.
func TestAnySequenceLeavesNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, current := newHost(t, kubeadmHost), empty()
		pristine := h.snapshot()
		for _, c := range append(rapid.SliceOfN(rapid.Custom(anyConfig), 1, 5).Draw(t, "configs"), empty()) {
			before := h.snapshot()
			fresh := newHost(t, kubeadmHost)
			_, errFresh := fresh.prepare(c)
			if _, err := h.prepare(c); err != nil || errFresh != nil {
				equal(t, "refused", err != nil, errFresh != nil)
				equal(t, "host after a refusal", h.snapshot(), before)
				continue
			}
			h.apply(c)
			fresh.apply(c)
			equal(t, "host", h.snapshot(), fresh.snapshot())
			equal(t, "drift", h.drift(), "[]")
			checkActions(t, h.actions(), &current.Config, &c.Config)
			current = c
			h.restart()
		}
		equal(t, "host", h.snapshot(), pristine)
		equal(t, "managed paths", len(h.engine.State().Paths), 0)
	})
}

// checkActions expects exactly the forecast, since the host has no wiring of its own.
func checkActions(t T, done []string, from, to *rendered.Config) {
	promised := actions.Compute(from, to)
	forecast, err := actions.InOrder(slices.Concat(promised.Actions, promised.Wiring(from, to)))
	must(t, err)
	want := slices.DeleteFunc(forecast, func(action actions.Action) bool { return action.Type == mcv1.ActionDrain })
	done = slices.DeleteFunc(done, func(line string) bool { return strings.HasPrefix(line, "kernel-arguments") })
	equal(t, "actions", done, want)
}
