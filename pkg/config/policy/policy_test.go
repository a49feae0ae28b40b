package policy

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func poolWith(t *testing.T, spec string) *mcv1.MachineConfigPool {
	t.Helper()
	pool := &mcv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pool.Spec); err != nil {
		t.Fatal(err)
	}
	return pool
}

func configOf(pool string) string { return mcv1.RenderedName(pool, strings.Repeat("0", 32)) }

func windows(list string) string { return "rollout: {windows: [" + list + "]}" }

func invalidFields(pool *mcv1.MachineConfigPool) string {
	var fields []string
	for _, found := range Read(pool).Findings {
		fields = append(fields, found.Field)
	}
	return strings.Join(fields, " ")
}

func TestInvalidFields(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{``, ""},
		{`maxUnavailable: 10%, rollout: {settleTime: 0s, historyLimit: 0}`, ""},
		{windows(`{cron: "0 2 * * SAT", duration: 4h, timeZone: Asia/Kolkata}`), ""},
		{`rollout: {pinnedConfig: ` + configOf("worker") + `}`, ""},

		{`maxUnavailable: "2"`, "spec.maxUnavailable"},
		{`maxUnavailable: 101%`, "spec.maxUnavailable"},
		{`maxUnavailable: -5%`, "spec.maxUnavailable"},
		{`rollout: {settleTime: "5"}`, "spec.rollout.settleTime"},
		{`rollout: {drainTimeout: 0s}`, "spec.rollout.drainTimeout"},
		{`rollout: {driftPolicy: repair}`, "spec.rollout.driftPolicy"},
		{`rollout: {historyLimit: 1001}`, "spec.rollout.historyLimit"},
		{`rollout: {pinnedConfig: ` + configOf("master") + `}`, "spec.rollout.pinnedConfig"},
		{windows(`{cron: "TZ=UTC", duration: 1h}`), "spec.rollout.windows[0].cron"},
		{windows(`{cron: "0 0 30 2 *", duration: 1h}`), "spec.rollout.windows[0].cron"},
		{windows(`{cron: "0 0 * * *", duration: 1d}`), "spec.rollout.windows[0].duration"},
		{windows(`{cron: "0 0 * * *", duration: 1h, timeZone: Local}`), "spec.rollout.windows[0].timeZone"},
		{
			`nodeSelector: {matchExpressions: [{key: a, operator: Is}]}`,
			"spec.nodeSelector.matchExpressions[0].operator",
		},
		{`rollout: {settleTime: soon, historyLimit: -1}`, "spec.rollout.settleTime spec.rollout.historyLimit"},
	} {
		if got := invalidFields(poolWith(t, c.spec)); got != c.want {
			t.Errorf("%s: errors at %q, want %q", c.spec, got, c.want)
		}
	}
}

func TestThePinAnnotationWinsAndIsCheckedToo(t *testing.T) {
	pool := poolWith(t, `rollout: {pinnedConfig: `+configOf("worker")+`}`)
	if got := PinField(pool).String(); got != "spec.rollout.pinnedConfig" {
		t.Errorf("with no annotation the pin is at %s", got)
	}
	pool.Annotations = map[string]string{mcv1.PinAnnotation: "yesterday"}
	const want = "metadata.annotations[machineconfiguration.openshift.io/pinned-config]"
	if at, invalid := PinField(pool).String(), invalidFields(pool); at != want || invalid != want {
		t.Errorf("the pin is at %s and the error at %q, want both at %s", at, invalid, want)
	}
}

func TestDurations(t *testing.T) {
	for _, c := range []struct {
		spec                              string
		settle, drainSettle, drainTimeout time.Duration
	}{
		{``, 2 * time.Second, 30 * time.Second, time.Hour},
		{`rollout: {settleTime: 0s}`, 0, 0, time.Hour},
		{`rollout: {settleTime: 1m, drainTimeout: 2h}`, time.Minute, time.Minute, 2 * time.Hour},
		// A drain that is under way must not time out on a typo.
		{`rollout: {drainTimeout: 0s}`, 2 * time.Second, 30 * time.Second, time.Hour},
	} {
		got := Read(poolWith(t, c.spec))
		if got.SettleTime != c.settle || got.DrainSettleTime != c.drainSettle || got.DrainTimeout != c.drainTimeout {
			t.Errorf("%s: got %s, %s and %s", c.spec, got.SettleTime, got.DrainSettleTime, got.DrainTimeout)
		}
	}
}

func TestMaxUnavailableOfTenNodes(t *testing.T) {
	for spec, want := range map[string]int{
		``:                     1,
		`maxUnavailable: 0`:    1,
		`maxUnavailable: 3`:    3,
		`maxUnavailable: -1`:   0,
		`maxUnavailable: 0%`:   1,
		`maxUnavailable: 5%`:   1,
		`maxUnavailable: 29%`:  2,
		`maxUnavailable: 100%`: 10,
		`maxUnavailable: many`: 1,
	} {
		rules := Read(poolWith(t, spec))
		if got := rules.MaxUnavailable(10); got != want || rules.StopsUpdates() != (want == 0) {
			t.Errorf("%s: got %d, want %d; it stops updates: %v", spec, got, want, rules.StopsUpdates())
		}
	}
}

func TestOpening(t *testing.T) {
	const (
		nightly = `{cron: "0 2 * * *", duration: 2h}`
		berlin  = `{cron: "30 2 * * *", duration: 1h, timeZone: Europe/Berlin}`
		weekly  = `{cron: "0 0 * * SAT", duration: 48h}`
	)
	// 1 March 2027 is a Monday. Berlin's clocks skip from 2:00 to 3:00 on the 28th.
	for _, c := range []struct{ name, windows, now, want string }{
		{"no window", ``, "03-01 12:00", "03-01 12:00"},
		{"before", nightly, "03-01 01:00", "03-01 02:00"},
		{"at the start", nightly, "03-01 02:00", "03-01 02:00"},
		{"within", nightly, "03-01 03:59", "03-01 03:59"},
		{"at the end", nightly, "03-01 04:00", "03-02 02:00"},
		{"over midnight", weekly, "03-07 23:00", "03-07 23:00"},
		{"the sooner of two", weekly + "," + nightly, "03-01 12:00", "03-02 02:00"},
		{"a time zone", berlin, "03-01 12:00", "03-02 01:30"},
		{"a start that daylight saving skips", berlin, "03-27 12:00", "03-29 00:30"},
	} {
		now, err := time.Parse("2006-01-02 15:04", "2027-"+c.now)
		if err != nil {
			t.Fatal(err)
		}
		opening := Read(poolWith(t, windows(c.windows))).Opening(now)
		if got := opening.UTC().Format("01-02 15:04"); got != c.want {
			t.Errorf("%s: it opens at %s, want %s", c.name, got, c.want)
		}
	}
}
