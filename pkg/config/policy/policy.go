// Package policy reads the fields of a pool that steer its rollout, checks them and
// fills in their defaults. It is pure: it has no client and no clock.
package policy

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // the controller's image has no zone files

	"github.com/robfig/cron/v3"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

const (
	defaultSettleTime      = 2 * time.Second
	defaultDrainSettleTime = 30 * time.Second
	defaultDrainTimeout    = time.Hour
	maxHistoryLimit        = 1000
)

// Policy is a pool's rollout settings, parsed and with defaults.
type Policy struct {
	// SettleTime is how long the target must be still before a rollout starts, and
	// DrainSettleTime how long if the rollout needs a drain.
	SettleTime      time.Duration
	DrainSettleTime time.Duration
	DrainTimeout    time.Duration
	// Findings are the invalid fields.
	Findings finding.List

	windows        []window
	maxUnavailable intstr.IntOrString
}

type window struct {
	opens    cron.Schedule
	duration time.Duration
}

// Read returns the policy of a pool. An invalid field gives a finding.
func Read(pool *mcv1.MachineConfigPool) *Policy {
	p := &Policy{
		SettleTime:      defaultSettleTime,
		DrainSettleTime: defaultDrainSettleTime,
		DrainTimeout:    defaultDrainTimeout,
	}
	spec := field.NewPath("spec")
	p.Findings.AddFieldErrors(metavalidation.ValidateLabelSelector(
		pool.Spec.NodeSelector, metavalidation.LabelSelectorValidationOptions{}, spec.Child("nodeSelector")))
	if limit := pool.Spec.MaxUnavailable; limit != nil {
		p.readMaxUnavailable(spec.Child("maxUnavailable"), limit)
	}
	p.readRollout(spec.Child("rollout"), &pool.Spec.Rollout)
	p.Findings = append(p.Findings, CheckPin(specPin, pool.Spec.Rollout.PinnedConfig, pool.Name)...)
	p.Findings = append(p.Findings, CheckPin(annotationPin, pool.Annotations[mcv1.PinAnnotation], pool.Name)...)

	p.Findings = p.Findings.On(finding.Object{Kind: mcv1.KindMachineConfigPool, Name: pool.Name})
	return p
}

func (p *Policy) readMaxUnavailable(at *field.Path, limit *intstr.IntOrString) {
	if limit.Type != intstr.Int {
		percent, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
		if err != nil || percent < 0 || percent > 100 {
			p.Findings.Errorf(at,
				"%.64q must be a number of nodes, without quotes, or a percentage such as 10%%", limit.StrVal)
			return
		}
	}
	p.maxUnavailable = *limit
}

func (p *Policy) readRollout(at *field.Path, rollout *mcv1.Rollout) {
	if rollout.SettleTime != "" {
		p.SettleTime = p.duration(at.Child("settleTime"), rollout.SettleTime, 0)
		p.DrainSettleTime = p.SettleTime
	}
	if rollout.DrainTimeout != "" {
		timeout := p.duration(at.Child("drainTimeout"), rollout.DrainTimeout, time.Second)
		p.DrainTimeout = cmp.Or(timeout, defaultDrainTimeout)
	}
	for i, w := range rollout.Windows {
		p.addWindow(at.Child("windows").Index(i), w)
	}
	if drift := string(rollout.DriftPolicy); drift != "" {
		p.Findings.OneOf(at.Child("driftPolicy"), drift, string(mcv1.DriftReport), string(mcv1.DriftRepair))
	}
	if limit := rollout.HistoryLimit; limit != nil && (*limit < 0 || *limit > maxHistoryLimit) {
		p.Findings.Errorf(at.Child("historyLimit"), "must be from 0 to %d", maxHistoryLimit)
	}
}

// duration returns zero for an invalid value.
func (p *Policy) duration(at *field.Path, text string, least time.Duration) time.Duration {
	parsed, err := time.ParseDuration(text)
	switch {
	case err != nil:
		p.Findings.Errorf(at, "%.64q is not a duration; write it like 90s or 1h30m", text)
	case parsed < least:
		p.Findings.Errorf(at, "must be at least %s", least)
	default:
		return parsed
	}
	return 0
}

func (p *Policy) addWindow(at *field.Path, w mcv1.Window) {
	duration := p.duration(at.Child("duration"), w.Duration, time.Second)
	zone, err := time.LoadLocation(w.TimeZone)
	if err != nil || zone == time.Local {
		p.Findings.Errorf(at.Child("timeZone"), "%.64q is not an IANA time zone, such as Europe/Berlin", w.TimeZone)
		zone = time.UTC
	}
	opens, err := parseCron(w.Cron, zone)
	if err != nil {
		p.Findings.Errorf(at.Child("cron"), "%.64q: %.128v", w.Cron, err)
		return
	}
	p.windows = append(p.windows, window{opens, duration})
}

func parseCron(text string, zone *time.Location) (cron.Schedule, error) {
	// The library also takes @every and a TZ= prefix, and panics on some such prefixes.
	if len(strings.Fields(text)) != 5 || strings.ContainsAny(text, "=@") {
		return nil, errors.New(`it needs five fields, such as "0 2 * * 6": minute, hour, day, month and weekday`)
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, err
	}
	if schedule, ok := parsed.(*cron.SpecSchedule); ok {
		schedule.Location = zone
	}
	if leapYear := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); parsed.Next(leapYear).IsZero() {
		return nil, errors.New("that day never comes")
	}
	return parsed, nil
}

// Opening returns the first time, from now on, at which a drain or reboot may start.
func (p *Policy) Opening(now time.Time) time.Time {
	first := now
	for i, w := range p.windows {
		opens := w.opens.Next(now.Add(-w.duration))
		if opens.IsZero() {
			opens = now.AddDate(1, 0, 0) // beyond the library's horizon; look again then
		}
		if !opens.After(now) {
			return now
		}
		if i == 0 || opens.Before(first) {
			first = opens
		}
	}
	return first
}

// StopsUpdates reports whether maxUnavailable is negative.
func (p *Policy) StopsUpdates() bool {
	return p.maxUnavailable.Type == intstr.Int && p.maxUnavailable.IntVal < 0
}

// MaxUnavailable is how many of so many nodes may be unavailable at once. It is zero if
// the policy stops updates, and otherwise at least one.
func (p *Policy) MaxUnavailable(nodes int) int {
	if p.StopsUpdates() {
		return 0
	}
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&p.maxUnavailable, nodes, false) // checked when read
	return max(limit, 1)
}
