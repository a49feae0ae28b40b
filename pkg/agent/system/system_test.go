package system

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestHealthNeedsOneProcessForTenSeconds(t *testing.T) {
	// Each look is "ActiveState InvocationID NRestarts", five seconds after the last.
	for _, c := range []struct {
		name, unit string
		looks      []string
		answers    bool
		want       string
	}{
		{"too soon", "kubelet.service", []string{"active a 0", "active a 0"}, true, "it does not stay up false"},
		{"healthy", "kubelet.service", []string{"active a 7", "active a 7", "active a 7"}, true, " false"},
		{
			"a new process starts over",
			"kubelet.service",
			[]string{"active a 0", "active a 0", "active b 1"},
			true,
			"it does not stay up false",
		},
		{
			"a crash loop",
			"kubelet.service",
			[]string{"active a 0", "activating b 1", "active d 3"},
			true,
			"it keeps exiting true",
		},
		{
			"silent",
			"kubelet.service",
			[]string{"active a 0", "active a 0", "active a 0"},
			false,
			"url does not answer false",
		},
		{
			"a kubelet may not finish",
			"kubelet.service",
			[]string{"inactive a 0", "inactive a 0", "inactive a 0"},
			true,
			"it is inactive () false",
		},
		{"a oneshot may", "a.service", []string{"inactive a 0", "inactive a 0", "inactive a 0"}, true, " false"},
	} {
		s, got := streak{Service: Service{Unit: c.unit, Healthz: "url", StaysUp: c.unit == "kubelet.service"}}, ""
		for i, look := range c.looks {
			fields := strings.Fields(look)
			state := status{
				"ActiveState":  fields[0],
				"InvocationID": fields[1],
				"NRestarts":    fields[2],
				"Result":       "success",
			}
			problem, final := s.observe(state, c.answers, time.Unix(int64(5*i), 0))
			got = fmt.Sprint(problem, " ", final)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestGrubbyKeepsTheHostsArguments(t *testing.T) {
	got := grubbyArgs(KernelArguments{
		Host: []string{"ro", "console=tty0"},
		Old:  []string{"old"},
		New:  []string{"console=ttyS0", "a", "a"},
	})
	want := `["--update-kernel=ALL" "--remove-args=old console a" "--args=console=tty0 console=ttyS0 a a"]`
	if fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q", got)
	}
}

func TestCauseQuotesNoLog(t *testing.T) {
	const exited = "\nkubelet.service: Main process exited, code=exited, status=1/FAILURE\n" +
		"kubelet.service: Failed with result 'exit-code'.\n"
	for _, c := range []struct{ log, want string }{
		{
			`E0102 run.go:72] "command failed" err="failed to set feature gates from initial flags-based config: ` +
				`unrecognized feature gate: NoSuchGate"` + exited,
			"it does not know the feature gate NoSuchGate",
		},
		{
			`err="failed to validate kubelet configuration, error: invalid configuration: ` +
				`maxPods (--max-pods) -1 must not be negative, path: &{s3cret}"`,
			"it rejects the setting maxPods",
		},
		{
			`"Failed to start ContainerManager" ` +
				`err="Failed to enforce System Reserved Cgroup Limits on \"/s3cret\""` +
				exited + "Started kubelet.service",
			"it cannot enforce limits on systemReservedCgroup",
		},
		{
			"invalid kernel flag: s3cret" + exited + "failed to load TOML: s3cret",
			"it cannot read one of its config files",
		},
		{"s3cret" + exited, "it exited with status 1"},
		{"s3cret", ""},
	} {
		lines := strings.Split(c.log, "\n")
		slices.Reverse(lines)
		if got := causeIn(strings.Join(lines, "\n")); got != c.want {
			t.Errorf("%q: got %q, want %q", c.log, got, c.want)
		}
	}
}
