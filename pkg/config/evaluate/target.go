package evaluate

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/policy"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Target is the rendered config that a pool's nodes should run.
type Target struct {
	// Configuration is the last target that the controller set, never a value that
	// an admin applied. It has no name before the first render.
	mcv1.Configuration
	// Next is what the target should be: the pin or else the current render. It is
	// empty while the pool is pending, cannot be rendered or has a bad pin.
	Next string
	// Findings are the pool's and its pin's. An error means RenderDegraded.
	Findings finding.List
	// Moving says that the render controller has, or is about to have, work to do
	// on the pool. An event on the pool or on one of its layers will follow.
	Moving bool
}

// Target returns the pool's target. Open checks a pinned config, and fails with
// NotFound or rendered.ErrForged if it is unfit.
func (p *Pool) Target(open func(name string) error) (Target, error) {
	target := Target{Configuration: lastTarget(p.Object), Next: p.Name, Findings: p.Findings}
	pin := p.Object.Pin()
	if pin != "" {
		problems, err := checkPin(p.Object, open)
		if err != nil {
			return Target{}, err
		}
		target.Next = pin
		if problems != nil {
			target.Next = ""
			target.Findings = append(problems.On(p.Source()), p.Findings...)
		}
	}
	awaitsRender := p.Pending && pin == ""
	specWasEdited := p.Object.Spec.Configuration.Name != target.Name
	hasNewTarget := target.Next != "" && target.Next != target.Name
	target.Moving = awaitsRender || specWasEdited || hasNewTarget
	return target, nil
}

// lastTarget returns the last target that the controller set, with its layers if the pool's
// spec or status still lists them.
func lastTarget(pool *mcv1.MachineConfigPool) (last mcv1.Configuration) {
	last.Name = pool.LastTarget()
	switch last.Name {
	case "":
	case pool.Spec.Configuration.Name:
		last.Source = pool.Spec.Configuration.Source
	case pool.Status.Configuration.Name:
		last.Source = pool.Status.Configuration.Source
	}
	return last
}

func checkPin(pool *mcv1.MachineConfigPool, open func(string) error) (problems finding.List, err error) {
	at := policy.PinField(pool)
	pin := pool.Pin()
	if problems := policy.CheckPin(at, pin, pool.Name); problems != nil {
		return problems, nil
	}
	err = open(pin)
	switch {
	case apierrors.IsNotFound(err):
		problems.Errorf(at, "%s does not exist; pick one from laminate history", pin)
	case errors.Is(err, rendered.ErrForged):
		problems.Errorf(at, "%v", err)
	default:
		return nil, err
	}
	return problems, nil
}
