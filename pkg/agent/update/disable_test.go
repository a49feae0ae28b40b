package update_test

import (
	"context"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// unneeded is a host on which no unit pulls another in.
type unneeded struct{ system.Simulated }

func (u unneeded) StopUnwanted(ctx context.Context, unit string) (bool, error) {
	return true, u.Stop(ctx, unit)
}

func TestRestartStopsAUnitThatTheChangeDisables(t *testing.T) {
	h := newHost(t, kubeadmHost)
	h.restartAs(func(s system.Simulated) system.System { return unneeded{s} })
	restarting := func(unit string, enabled bool) *config {
		return empty().unit(unit, "", enabled).restarting(unit)
	}
	for _, step := range []struct {
		what   string
		config *config
		action string
	}{
		{"enabling", restarting("chrony.service", true), "restart chrony.service"},
		{"no longer enabling", empty(), "stop chrony.service"},
		{"disabling", restarting("cron.service", false), "stop cron.service"},
		{"no longer disabling", empty(), "restart cron.service"},
	} {
		h.apply(step.config)
		equal(t, step.what, h.actions(), []string{"daemon-reload", step.action})
	}

	h.put(system.FailFile, "chrony.service")
	must(t, h.try(restarting("chrony.service", true)))
	equal(t, "a rollback", h.actions(), []string{
		"daemon-reload",
		"restart chrony.service",
		"daemon-reload",
		"stop chrony.service",
	})
	equal(t, "left unhealthy", h.engine.State().Result.Unhealthy, []string{})
}

// The links are those that systemctl 252 makes and removes.
func TestTemplatesAndAlsoFollowSystemctl(t *testing.T) {
	const units, etc = "/usr/lib/systemd/system/", rendered.UnitDir + "/"
	files := map[string]string{
		units + "t@.service": "[Install]\nWantedBy=dev-a\\x2db.device \"q.target\"\n" +
			"Alias=other@.service\nAlso=s.socket\n",
		units + "s.socket": "[Install]\nWantedBy=sockets.target\n",
	}
	links := map[string]string{
		etc + `dev-a\x2db.device.wants/t@i.service`: "-> " + units + "t@.service",
		etc + "q.target.wants/t@i.service":          "-> " + units + "t@.service",
		etc + "other@i.service":                     "-> " + units + "t@.service",
		etc + "sockets.target.wants/s.socket":       "-> " + units + "s.socket",
	}
	enabled, disabled := newHost(t, files), newHost(t, files, links)
	enabled.apply(empty().unit("t@i.service", "", true))
	disabled.apply(empty().unit("t@.service", "", false))
	for name, target := range links {
		equal(t, name, enabled.read(name)+", "+disabled.read(name), target+", absent")
	}
	disabled.apply(empty().unit("t@.service", "", false).unit("t@i.service", "", true).unit("s.socket", "", true))
	for _, name := range []string{etc + "q.target.wants/t@i.service", etc + "sockets.target.wants/s.socket"} {
		equal(t, "what the config enables", disabled.read(name), links[name])
	}
}
