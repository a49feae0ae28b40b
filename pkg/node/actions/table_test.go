package actions_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// parse reads actions such as "Drain, Restart a.service".
func parse(text string) (list []actions.Action) {
	for item := range strings.SplitSeq(text, ", ") {
		kind, unit, _ := strings.Cut(item, " ")
		list = append(list, actions.Action{Type: mcv1.ActionType(kind), Unit: unit})
	}
	return list
}

func TestEveryTypeHasANameAndAPlace(t *testing.T) {
	for _, kind := range actions.Types() {
		traits, err := actions.Action{Type: kind, Unit: "a.service"}.Traits()
		if err != nil || traits.Name == "" || traits.Phase == 0 {
			t.Errorf("%s has %+v: %v", kind, traits, err)
		}
		if err := actions.Check(traits.Needs); err != nil {
			t.Errorf("%s needs an %v", kind, err)
		}
	}
}

func TestOrder(t *testing.T) {
	for _, c := range []struct{ name, asked, want string }{
		{
			"the drain and the daemon-reload come first",
			"Restart b, DaemonReload, Reload a, Drain, Restart b",
			"[drain daemon-reload restart b reload a]",
		},
		{"a restart stands in for a reload", "Reload a, Restart b, Restart a", "[restart b restart a]"},
		{"a reboot stands in for what a boot does", "Reload a, Reboot, DaemonReload, Restart b", "[drain reboot]"},
		{
			"and for nothing else",
			"Verify, Reboot, ClearKubeletState, SetKernelArguments, WriteFiles",
			"[drain writefiles setkernelarguments clear-kubelet-state reboot verify]",
		},
		{
			"the kubelet is down only briefly",
			"ClearKubeletState, Restart a, Restart kubelet.service",
			"[clear-kubelet-state restart kubelet.service restart a]",
		},
		{
			"state is cleared before a restart that was asked for earlier",
			"Restart a, Restart kubelet.service, Restart b, ClearKubeletState",
			"[restart a clear-kubelet-state restart kubelet.service restart b]",
		},
		{"a stopped kubelet is started", "ClearKubeletState", "[clear-kubelet-state restart kubelet.service]"},
	} {
		if got, err := actions.InOrder(parse(c.asked)); fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%s: got %v (%v), want %s", c.name, got, err, c.want)
		}
	}
}

func TestActionsWithOtherDataAreOtherActions(t *testing.T) {
	with := func(args ...string) actions.Action {
		return actions.Action{Type: actions.ActionSetKernelArguments, Args: args}
	}
	got, err := actions.InOrder([]actions.Action{with("a", "b"), with("a"), with("a", "b")})
	const want = "[drain setkernelarguments a b setkernelarguments a reboot]"
	if fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v (%v), want %s", got, err, want)
	}
}

func TestOneUnitForTwoComponentsRestartsOnce(t *testing.T) {
	oneUnit := strings.NewReplacer("kubelet.service", "node.service", "containerd.service", "node.service").Replace
	ordered := parse("Reload containerd.service, Restart containerd.service, " +
		"ClearKubeletState, Restart kubelet.service")
	if got := fmt.Sprint(actions.OnHost(ordered, oneUnit)); got != "[clear-kubelet-state restart node.service]" {
		t.Errorf("got %s", got)
	}
}

func TestAnUnknownActionIsAnError(t *testing.T) {
	for _, text := range []string{"Install", "Install, Reboot", "Install a.service", "Restart"} {
		if _, err := actions.InOrder(parse(text)); !errors.Is(err, actions.ErrUnknown) {
			t.Errorf("ordering %s gave %v", text, err)
		}
	}

	plan := actions.Compute(nil, ruled(files("/etc/a", "", "/etc/b", ""), "/etc/a", "Install"))
	if got := fmt.Sprint(plan.Actions); got != "[drain Install reboot]" {
		t.Errorf("beside a reboot the plan has %s", got)
	}
	plan = actions.Compute(nil, ruled(files("/etc/a", ""), "/etc/a", "Install"))
	if !errors.Is(plan.Check(), actions.ErrUnknown) || plan.Disruption() != actions.Unknown || !plan.Drains() {
		t.Errorf("the plan costs %s, drains: %t, and gives %v", plan.Disruption(), plan.Drains(), plan.Check())
	}
}

func TestRulesNameOnlyTheTypesOfTheAPI(t *testing.T) {
	inAPI := []mcv1.ActionType{"None", "Reload", "Restart", "DaemonReload", "Drain", "Reboot"}
	for _, kind := range append(actions.Types(), "None", "Install") {
		err := actions.CheckRules(ruled(&config{}, "/etc/a", string(kind)+" a.service"))
		if accepted := err == nil; accepted != slices.Contains(inAPI, kind) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestWiringForecast(t *testing.T) {
	const hosts = rendered.ContainerdHostsDir + "/a.test/hosts.toml"
	const dropIn = rendered.ContainerdDir + "/90-ctrcfg-logLevel.toml"
	for _, c := range []struct {
		name     string
		from, to *config
		want     string
	}{
		{"the first kubelet setting", files(), kubelet("maxPods: 1"), "[daemon-reload]"},
		{"another kubelet setting", kubelet("maxPods: 1"), kubelet("maxPods: 2"), "[]"},
		{"the first mirror", files(), files(hosts, ""), "[restart containerd.service]"},
		{"the last mirror", files(hosts, "", dropIn, ""), files(dropIn, ""), "[restart containerd.service]"},
		{"another mirror", files(hosts, "1"), files(hosts, "2"), "[]"},
		{"a reboot covers it", files(), files("/etc/a", "", hosts, ""), "[]"},
	} {
		if got := fmt.Sprint(actions.Compute(c.from, c.to).Wiring(c.from, c.to)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestMaxPodsDrain(t *testing.T) {
	const restart = "Restart kubelet.service"
	for _, c := range []struct {
		name, planned        string
		before, after, limit int64
		drains               bool
	}{
		{"lowered", restart, 250, 120, 120, true},
		{"raised", restart, 120, 250, 250, false},
		{"set below the default", restart, 0, 100, 100, true},
		{"back to a lower default", restart, 250, 0, 110, true},
		{"set to the default", restart, 0, 110, 110, false},
		{"drained anyway", "Drain, " + restart, 250, 120, 120, false},
		{"the kubelet keeps running", "Restart a.service", 250, 120, 120, false},
	} {
		limit, drains := actions.MaxPodsDrain(parse(c.planned), c.before, c.after)
		if limit != c.limit || drains != c.drains {
			t.Errorf("%s: got %d and %t, want %d and %t", c.name, limit, drains, c.limit, c.drains)
		}
	}
}

func TestEachRuntimeDirectoryCountsAsAFeature(t *testing.T) {
	const hosts, dropIn = rendered.ContainerdHostsDir + "/a.test/hosts.toml", rendered.ContainerdDir + "/a.toml"
	for _, c := range []struct {
		to   *config
		want string
	}{
		{files(hosts, ""), "[containerdMirrors]"},
		{files(dropIn, ""), "[containerdDropIns]"},
		{files(hosts, "", dropIn, ""), "[containerdDropIns containerdMirrors]"},
		{files(rendered.CRIODir+"/a", ""), "[crioDropIns]"},
	} {
		if got := fmt.Sprint(actions.Features(nil, c.to)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestOnlyANewOrChangedMirrorNeedsItsFeature(t *testing.T) {
	const hosts = rendered.ContainerdHostsDir + "/a.test/hosts.toml"
	for name, c := range map[string]struct {
		to   *config
		want string
	}{
		"changed": {files(hosts, "new"), "[containerdMirrors]"},
		"kept":    {files(hosts, "old", "/etc/motd", ""), "[]"},
		"removed": {files(), "[]"},
	} {
		if got := fmt.Sprint(actions.Features(files(hosts, "old"), c.to)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
