package update

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/desired"
	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

// The steps of an update, besides a plan's actions. They are part of the state format.
var (
	writeFiles         = actions.Action{Type: "WriteFiles"}
	setKernelArguments = actions.Action{Type: "SetKernelArguments"}
	verify             = actions.Action{Type: "Verify"}
)

var (
	drain             = actions.Action{Type: mcv1.ActionDrain}
	reboot            = actions.Action{Type: mcv1.ActionReboot}
	daemonReload      = actions.Action{Type: mcv1.ActionDaemonReload}
	clearKubeletState = actions.Action{Type: actions.ActionClearKubeletState}
)

func restart(unit string) actions.Action { return actions.Action{Type: mcv1.ActionRestart, Unit: unit} }

// Request is what the host is asked to do.
type Request struct {
	Attempt string
	Target  *store.Rendered
	// Repair lists drifted paths of the current config to put back, by their Source.
	Repair []string
}

// Prepared is an update that has touched nothing yet.
type Prepared struct {
	// Drains says that the node must be drained before Begin.
	Drains bool

	target          *store.Rendered
	update          store.Update
	restartsKubelet bool
	// blobs are the contents that the update and its rollback need.
	blobs map[string][]byte
}

// Prepare plans an update, and only reads. An error means that it is Unreconcilable.
func (e *Engine) Prepare(ctx context.Context, request Request) (*Prepared, error) {
	current, err := e.Current()
	if err != nil {
		return nil, err
	}
	from, to := current.Config, request.Target.Config
	if needed := actions.Features(from, to); len(needed) > 0 {
		unsupported := e.host(e.state.Paths).Unsupported(ctx, to)
		if needed = slices.DeleteFunc(needed, func(name string) bool { return !slices.Contains(unsupported, name) }); len(needed) > 0 {
			return nil, fmt.Errorf("the agent cannot apply %s on this host", strings.Join(needed, ", "))
		}
	}
	promised := actions.Compute(from, to)
	if len(request.Repair) > 0 {
		promised = actions.Repair(to, request.Repair)
	}
	if slices.ContainsFunc(promised.Actions, func(a actions.Action) bool { return a.Unit == templates.AgentUnitName }) {
		return nil, errors.New("an onChange rule names the agent's own unit, whose restart would never finish; remove that action")
	}
	p := &Prepared{Drains: promised.Drains(), target: request.Target, blobs: map[string][]byte{}}
	p.restartsKubelet = slices.Contains(promised.Actions, restart(actions.Kubelet))
	p.update = store.Update{Attempt: request.Attempt, Target: request.Target.Name, Optional: optionalUnits(promised)}
	var rewired []actions.Action
	// Going nowhere, as when a failure is cleared, leaves even a changed host alone.
	if request.Target.Name != current.Name || len(request.Repair) > 0 {
		if rewired, err = e.planWrites(ctx, p, slices.Concat(request.Repair, e.wiringBehind(promised))); err != nil {
			return nil, err
		}
	}
	newArguments := slices.Contains(actions.Features(from, to), actions.FeatureKernelArguments)
	e.planSteps(ctx, &p.update, actions.Order(slices.Concat(promised.Actions, rewired)), newArguments)
	return p, nil
}

// wiringBehind lists the wiring that a plan relies on. Drift there is put right,
// or the new settings would not take effect.
func (e *Engine) wiringBehind(promised actions.Plan) (sources []string) {
	for name, managed := range e.state.Paths {
		if managed.Wires != "" && promised.ReliesOn(managed.Wires) {
			sources = append(sources, e.Source(name))
		}
	}
	return sources
}

// optionalUnits are those that may rightly be missing when their turn comes: the
// change removes or masks them, or the action is for a runtime that the host lacks.
func optionalUnits(promised actions.Plan) []string {
	units := []string{actions.CRIO}
	for _, change := range promised.Changes {
		unit, _ := actions.UnitOf(change.Name)
		for _, action := range change.Actions {
			if action.Unit != "" && action.Unit != actions.Kubelet && (change.Op == actions.Removed || action.Unit == unit || action.Unit == change.Name) {
				units = append(units, action.Unit)
			}
		}
	}
	return sortedSet(units)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (e *Engine) planSteps(ctx context.Context, u *store.Update, planned []actions.Action, newArguments bool) {
	u.Steps, u.Verify = []actions.Action{writeFiles}, slices.Clone(e.state.Result.Unhealthy)
	if newArguments {
		u.Steps = append(u.Steps, setKernelArguments)
	}
	var units []string
	for _, action := range planned {
		if action != drain {
			u.Steps = append(u.Steps, action)
		}
		if action.Unit != "" {
			units = append(units, action.Unit)
		}
		// Any of the node's services can take the others down with it.
		if action == reboot || slices.Contains(system.NodeServices, action.Unit) {
			units = append(units, system.NodeServices...)
		}
	}
	for _, unit := range sortedSet(units) {
		if e.system.Running(ctx, unit) {
			u.Running = append(u.Running, unit)
		}
		if slices.Contains(u.Running, unit) || slices.Contains(planned, restart(unit)) {
			u.Verify = append(u.Verify, unit)
		}
	}
	u.Steps, u.Verify = append(u.Steps, verify), sortedSet(u.Verify)
}

// planWrites compares the layout with what is there, and returns the actions that
// a change of wiring adds.
func (e *Engine) planWrites(ctx context.Context, p *Prepared, repair []string) (rewired []actions.Action, err error) {
	laid, err := e.host(e.state.Paths).Build(ctx, p.target.Config)
	if err != nil {
		return nil, err
	}
	for _, name := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(laid.Wanted)), maps.Keys(laid.Released))) {
		old, managed := e.state.Paths[name]
		want, wanted := laid.Wanted[name]
		write := store.Write{Path: name, After: laid.Released[name]}
		if wanted {
			write.After, write.Record = want.Written, &want.Managed
		}
		// Drift stays until the config changes that path, or a repair is asked for.
		unchanged := managed && wanted && !slices.Contains(repair, e.Source(name)) && same(old, want)
		if unchanged && sameRecord(old, want.Managed) {
			continue
		}
		if write.Before, err = e.store.Disk.Read(name); err != nil {
			return nil, err
		}
		if write.Before.Kind == disk.Special {
			return nil, fmt.Errorf("%q has become a %s; remove it", name, disk.Special)
		}
		if unchanged && !old.Shared {
			write.After = write.Before
		}
		p.add(write, want)
		needed, err := e.rewiring(write, want, old)
		if err != nil {
			return nil, err
		}
		rewired = append(rewired, needed...)
	}
	p.Drains = p.Drains || p.restartsKubelet && laid.ShedsPods()
	return rewired, nil
}

func same(old store.Managed, want desired.Want) bool {
	return old.Written.Same(want.Written) && old.Shared == want.Shared
}

func sameRecord(a, b store.Managed) bool {
	same := a.Original.Same(b.Original)
	a.Original, a.Written, b.Original, b.Written = disk.Entry{}, disk.Entry{}, disk.Entry{}, disk.Entry{}
	return same && reflect.DeepEqual(a, b)
}

func (p *Prepared) add(write store.Write, want desired.Want) {
	p.update.Writes = append(p.update.Writes, write)
	for _, entry := range []disk.Entry{write.Before, write.After, want.Original, want.Written, {Sum: want.Appended, Data: want.AppendedText}} {
		if entry.Data != nil {
			p.blobs[entry.Sum] = entry.Data
		}
	}
}

// rewiring is what a write needs beyond the plan, for what it holds of this host's own.
func (e *Engine) rewiring(write store.Write, want desired.Want, old store.Managed) ([]actions.Action, error) {
	service, mirrors := cmp.Or(old.Wires, want.Wires), cmp.Or(want.Source, write.Path) == mirror.CRIOFile
	if service == "" && !mirrors || write.Before.Sum == write.After.Sum {
		return nil, nil
	}
	after, err := e.contents(write.After)
	carries := func(data []byte) bool { return bytes.HasPrefix(data, []byte(desired.CarriedHeader)) }
	switch {
	case err != nil:
		return nil, err
	case mirrors && (carries(write.Before.Data) || carries(after)):
		return []actions.Action{{Type: mcv1.ActionReload, Unit: actions.CRIO}}, nil
	case mirrors || service == actions.Containerd && bytes.Equal(formats.Edits(write.Before.Data), formats.Edits(after)):
		return nil, nil
	default:
		return actions.Rewire(service), nil
	}
}
