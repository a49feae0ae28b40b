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

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/layout"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/agent/wiring"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/mirror"
	"github.com/laminate-project/laminate/pkg/plan"
	"github.com/laminate-project/laminate/templates"
)

// The steps of an update, besides a plan's actions. They are part of the state format.
var (
	writeFiles         = plan.Action{Type: "WriteFiles"}
	setKernelArguments = plan.Action{Type: "SetKernelArguments"}
	verify             = plan.Action{Type: "Verify"}
)

var (
	drain             = plan.Action{Type: mcv1.ActionDrain}
	reboot            = plan.Action{Type: mcv1.ActionReboot}
	daemonReload      = plan.Action{Type: mcv1.ActionDaemonReload}
	clearKubeletState = plan.Action{Type: plan.ActionClearKubeletState}
)

func restart(unit string) plan.Action { return plan.Action{Type: mcv1.ActionRestart, Unit: unit} }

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
	if needed := plan.Features(from, to); len(needed) > 0 {
		unsupported := e.host(e.state.Paths).Unsupported(ctx, to)
		if needed = slices.DeleteFunc(needed, func(name string) bool { return !slices.Contains(unsupported, name) }); len(needed) > 0 {
			return nil, fmt.Errorf("the agent cannot apply %s on this host", strings.Join(needed, ", "))
		}
	}
	promised := plan.Compute(from, to)
	if len(request.Repair) > 0 {
		promised = plan.Repair(to, request.Repair)
	}
	if slices.ContainsFunc(promised.Actions, func(a plan.Action) bool { return a.Unit == templates.AgentUnitName }) {
		return nil, errors.New("an onChange rule names the agent's own unit, whose restart would never finish; remove that action")
	}
	p := &Prepared{Drains: promised.Drains(), target: request.Target, blobs: map[string][]byte{}}
	p.restartsKubelet = slices.Contains(promised.Actions, restart(plan.Kubelet))
	p.update = store.Update{Attempt: request.Attempt, Target: request.Target.Name, Optional: optionalUnits(promised)}
	var rewired []plan.Action
	// Going nowhere, as when a failure is cleared, leaves even a changed host alone.
	if request.Target.Name != current.Name || len(request.Repair) > 0 {
		if rewired, err = e.planWrites(ctx, p, slices.Concat(request.Repair, e.wiringBehind(promised))); err != nil {
			return nil, err
		}
	}
	newArguments := slices.Contains(plan.Features(from, to), plan.FeatureKernelArguments)
	e.planSteps(ctx, &p.update, plan.Order(slices.Concat(promised.Actions, rewired)), newArguments)
	return p, nil
}

// wiringBehind lists the wiring that a plan relies on. Drift there is put right,
// or the new settings would not take effect.
func (e *Engine) wiringBehind(promised plan.Plan) (sources []string) {
	for name, managed := range e.state.Paths {
		if managed.Wires != "" && promised.ReliesOn(managed.Wires) {
			sources = append(sources, e.Source(name))
		}
	}
	return sources
}

// optionalUnits are those that may rightly be missing when their turn comes: the
// change removes or masks them, or the action is for a runtime that the host lacks.
func optionalUnits(promised plan.Plan) []string {
	units := []string{plan.CRIO}
	for _, change := range promised.Changes {
		unit, _ := plan.UnitOf(change.Name)
		for _, action := range change.Actions {
			if action.Unit != "" && action.Unit != plan.Kubelet && (change.Op == plan.Removed || action.Unit == unit || action.Unit == change.Name) {
				units = append(units, action.Unit)
			}
		}
	}
	return sortedSet(units)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (e *Engine) planSteps(ctx context.Context, u *store.Update, actions []plan.Action, newArguments bool) {
	u.Steps, u.Verify = []plan.Action{writeFiles}, slices.Clone(e.state.Result.Unhealthy)
	if newArguments {
		u.Steps = append(u.Steps, setKernelArguments)
	}
	var units []string
	for _, action := range actions {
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
		if slices.Contains(u.Running, unit) || slices.Contains(actions, restart(unit)) {
			u.Verify = append(u.Verify, unit)
		}
	}
	u.Steps, u.Verify = append(u.Steps, verify), sortedSet(u.Verify)
}

// planWrites compares the layout with what is there, and returns the actions that
// a change of wiring adds.
func (e *Engine) planWrites(ctx context.Context, p *Prepared, repair []string) (rewired []plan.Action, err error) {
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
		actions, err := e.rewiring(write, want, old)
		if err != nil {
			return nil, err
		}
		rewired = append(rewired, actions...)
	}
	p.Drains = p.Drains || p.restartsKubelet && laid.ShedsPods()
	return rewired, nil
}

func same(old store.Managed, want layout.Want) bool {
	return old.Written.Same(want.Written) && old.Shared == want.Shared
}

func sameRecord(a, b store.Managed) bool {
	same := a.Original.Same(b.Original)
	a.Original, a.Written, b.Original, b.Written = disk.Entry{}, disk.Entry{}, disk.Entry{}, disk.Entry{}
	return same && reflect.DeepEqual(a, b)
}

func (p *Prepared) add(write store.Write, want layout.Want) {
	p.update.Writes = append(p.update.Writes, write)
	for _, entry := range []disk.Entry{write.Before, write.After, want.Original, want.Written, {Sum: want.Appended, Data: want.AppendedText}} {
		if entry.Data != nil {
			p.blobs[entry.Sum] = entry.Data
		}
	}
}

// rewiring is what a write needs beyond the plan, for what it holds of this host's own.
func (e *Engine) rewiring(write store.Write, want layout.Want, old store.Managed) ([]plan.Action, error) {
	service, mirrors := cmp.Or(old.Wires, want.Wires), cmp.Or(want.Source, write.Path) == mirror.CRIOFile
	if service == "" && !mirrors || write.Before.Sum == write.After.Sum {
		return nil, nil
	}
	after, err := e.contents(write.After)
	carries := func(data []byte) bool { return bytes.HasPrefix(data, []byte(layout.CarriedHeader)) }
	switch {
	case err != nil:
		return nil, err
	case mirrors && (carries(write.Before.Data) || carries(after)):
		return []plan.Action{{Type: mcv1.ActionReload, Unit: plan.CRIO}}, nil
	case mirrors || service == plan.Containerd && bytes.Equal(wiring.Edits(write.Before.Data), wiring.Edits(after)):
		return nil, nil
	default:
		return plan.Rewire(service), nil
	}
}
