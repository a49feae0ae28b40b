// Package policy reads the fields of a pool that steer its rollout, checks them and
// fills in their defaults.
package policy

import (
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
	defaultSettle       = 2 * time.Second
	defaultDrainSettle  = 30 * time.Second
	defaultDrainTimeout = time.Hour
)

// Policy is a pool's rollout settings, parsed and with defaults.
type Policy struct {
	SettleTime, DrainSettleTime, DrainTimeout time.Duration
	windows                                   []window
	maxUnavailable                            intstr.IntOrString
	Findings                                  finding.List
}

type window struct {
	opens    cron.Schedule
	duration time.Duration
}

// Read returns the policy of a pool. An invalid field gives a finding.
func Read(pool *mcv1.MachineConfigPool) *Policy {
	p := &Policy{SettleTime: defaultSettle, DrainSettleTime: defaultDrainSettle, DrainTimeout: defaultDrainTimeout}
	spec, rollout := field.NewPath("spec"), pool.Spec.Rollout
	at := spec.Child("rollout")

	p.Findings.AddFieldErrors(metavalidation.ValidateLabelSelector(
		pool.Spec.NodeSelector, metavalidation.LabelSelectorValidationOptions{}, spec.Child("nodeSelector")))
	if limit := pool.Spec.MaxUnavailable; limit != nil {
		percent, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
		if err != nil || limit.Type == intstr.String && (percent < 0 || percent > 100) {
			p.Findings.Errorf(spec.Child("maxUnavailable"), "%.64q must be a number of nodes, without quotes, or a percentage such as 10%%", limit.StrVal)
		} else {
			p.maxUnavailable = *limit
		}
	}
	if rollout.SettleTime != "" {
		p.SettleTime = p.duration(at.Child("settleTime"), rollout.SettleTime, 0)
		p.DrainSettleTime = p.SettleTime
	}
	if rollout.DrainTimeout != "" {
		if timeout := p.duration(at.Child("drainTimeout"), rollout.DrainTimeout, time.Second); timeout > 0 {
			p.DrainTimeout = timeout
		}
	}
	for i, w := range rollout.Windows {
		p.addWindow(at.Child("windows").Index(i), w)
	}
	if rollout.DriftPolicy != "" {
		p.Findings.OneOf(at.Child("driftPolicy"), string(rollout.DriftPolicy), string(mcv1.DriftReport), string(mcv1.DriftRepair))
	}
	if limit := rollout.HistoryLimit; limit != nil && (*limit < 0 || *limit > 1000) {
		p.Findings.Errorf(at.Child("historyLimit"), "must be from 0 to 1000")
	}
	p.Findings = append(p.Findings, CheckPin(specPin, rollout.PinnedConfig, pool.Name)...)
	p.Findings = append(p.Findings, CheckPin(annotationPin, pool.Annotations[mcv1.PinAnnotation], pool.Name)...)

	p.Findings = p.Findings.On(finding.Object{Kind: mcv1.KindMachineConfigPool, Name: pool.Name})
	return p
}

// duration returns zero for an invalid value.
func (p *Policy) duration(at *field.Path, text string, least time.Duration) time.Duration {
	switch parsed, err := time.ParseDuration(text); {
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
	// The library also takes @every and a TZ= prefix, and panics on some of the latter.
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

// MaxUnavailable is how many of so many nodes may be out at once. Zero stops updates.
func (p *Policy) MaxUnavailable(nodes int) int {
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&p.maxUnavailable, nodes, false) // checked when read
	if limit < 0 {
		return 0
	}
	return max(limit, 1)
}
