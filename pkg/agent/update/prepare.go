package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/store"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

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

	target *store.Rendered
	update store.Update
	// blobs are the contents that the update and its rollback need.
	blobs map[string][]byte
}

func newPrepared(attempt string, target *store.Rendered) *Prepared {
	return &Prepared{
		target: target,
		update: store.Update{Attempt: attempt, Target: target.Name},
		blobs:  map[string][]byte{},
	}
}

// Prepare plans an update, and only reads. An error means that the update is Unreconcilable.
func (e *Engine) Prepare(ctx context.Context, request Request) (*Prepared, error) {
	current, err := e.Current()
	if err != nil {
		return nil, err
	}
	from, to := current.Config, request.Target.Config
	features := actions.Features(from, to)
	if err := e.checkSupported(ctx, features, to); err != nil {
		return nil, err
	}
	promised := actions.Compute(from, to)
	if len(request.Repair) > 0 {
		promised = actions.Repair(to, request.Repair)
	}
	if err := checkActions(promised, to); err != nil {
		return nil, err
	}

	p := newPrepared(request.Attempt, request.Target)
	p.Drains = promised.Drains()
	p.update.Optional = e.optionalUnits(promised)
	planned := slices.Clone(promised.Actions)
	// Going nowhere, as when a failure is cleared, leaves even a changed host alone.
	if request.Target.Name != current.Name || len(request.Repair) > 0 {
		layout, err := e.host(e.state.Paths).Build(ctx, to)
		if err != nil {
			return nil, err
		}
		rewiring, err := e.planWrites(p, layout, slices.Concat(request.Repair, e.wiringBehind(promised)))
		if err != nil {
			return nil, err
		}
		planned = append(planned, rewiring...)
		p.Drains = p.Drains || layout.NeedsDrainForPods(promised.Actions)
	}
	if slices.Contains(features, actions.FeatureKernelArguments) {
		arguments := kernelArguments(request.Target)
		planned = append(planned, actions.Action{Type: actions.ActionSetKernelArguments, Args: arguments})
	}
	if err := e.planSteps(ctx, &p.update, planned); err != nil {
		return nil, err
	}
	return p, nil
}

func (e *Engine) checkSupported(ctx context.Context, needed []string, target *rendered.Config) error {
	if len(needed) == 0 {
		return nil
	}
	var lacking []string
	for _, feature := range e.host(e.state.Paths).Unsupported(ctx, target) {
		if slices.Contains(needed, feature) {
			lacking = append(lacking, feature)
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("the agent cannot apply %s on this host", strings.Join(lacking, ", "))
	}
	return nil
}

// checkActions also refuses an unknown action in a rule that this change does not meet.
// The rule would apply when its path is removed, and the node could then not leave the config.
func checkActions(promised actions.Plan, target *rendered.Config) error {
	err := actions.CheckRules(target)
	if err == nil {
		err = promised.Check()
	}
	if err != nil {
		return fmt.Errorf("an onChange rule has an %w; upgrade the agent", err)
	}
	for _, action := range promised.Actions {
		if action.Unit == templates.AgentUnitName {
			return errors.New("an onChange rule names the agent's own unit, " +
				"whose restart would never finish; remove that action")
		}
	}
	return nil
}

// optionalUnits are those that may rightly be missing when their turn comes: the change
// removes or masks them, or the action is a built-in one for CRI-O on a host without it.
// The kubelet's unit is never optional.
func (e *Engine) optionalUnits(promised actions.Plan) []string {
	units := []string{e.profile.Unit(actions.CRIO.Service())}
	for _, change := range promised.Changes {
		changedUnit, _ := actions.UnitOf(change.Name)
		for _, action := range change.Actions {
			changesItsUnit := action.Unit == changedUnit || action.Unit == change.Name
			if action.Unit != "" && (change.Op == actions.Removed || changesItsUnit) {
				units = append(units, e.profile.Unit(action.Unit))
			}
		}
	}
	return slices.DeleteFunc(sortedSet(units), func(unit string) bool { return unit == e.profile.Kubelet.Unit })
}

// planSteps turns planned actions into this host's steps, and notes which units to verify.
func (e *Engine) planSteps(ctx context.Context, u *store.Update, planned []actions.Action) error {
	everyUpdate := []actions.Action{{Type: actions.ActionWriteFiles}, {Type: actions.ActionVerify}}
	ordered, err := actions.InOrder(slices.Concat(planned, everyUpdate))
	if err != nil {
		return err
	}
	var touched []string
	restarted := map[string]bool{}
	for _, action := range actions.OnHost(ordered, e.profile.Unit) {
		if action.Type == mcv1.ActionDrain { // the controller has drained the node before Begin
			continue
		}
		step := store.Step{Action: action}
		if _, _, err := lookUp(step); err != nil {
			return err
		}
		u.Steps = append(u.Steps, step)
		if action.Unit != "" {
			touched = append(touched, action.Unit)
		}
		if action.Type == mcv1.ActionRestart {
			restarted[action.Unit] = true
		}
		// Any of the node's units can take the others down with it.
		if action.Type == mcv1.ActionReboot || e.isNodeUnit(action.Unit) {
			touched = append(touched, e.profile.NodeUnits()...)
		}
	}

	verify := slices.Clone(e.state.Result.Unhealthy)
	for _, unit := range sortedSet(touched) {
		running := e.system.Running(ctx, unit)
		if running {
			u.Running = append(u.Running, unit)
		}
		if running || restarted[unit] {
			verify = append(verify, unit)
		}
	}
	u.Verify = sortedSet(verify)
	return nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
