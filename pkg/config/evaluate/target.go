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
	object, target := p.Object, Target{Next: p.Name, Findings: p.Findings}
	if pin := object.Pin(); pin != "" {
		problems, err := checkPin(object, open)
		if err != nil {
			return Target{}, err
		}
		if target.Next = pin; problems != nil {
			target.Next, target.Findings = "", append(problems.On(p.Source()), p.Findings...)
		}
	}
	target.Name = object.LastTarget()
	for _, candidate := range []mcv1.Configuration{object.Status.Configuration, object.Spec.Configuration} {
		if candidate.Name == target.Name && target.Name != "" {
			target.Source = candidate.Source
		}
	}
	target.Moving = p.Pending && object.Pin() == "" || object.Spec.Configuration.Name != target.Name || target.Next != "" && target.Next != target.Name
	return target, nil
}

func checkPin(pool *mcv1.MachineConfigPool, open func(string) error) (problems finding.List, err error) {
	at, pin := policy.PinField(pool), pool.Pin()
	if problems := policy.CheckPin(at, pin, pool.Name); problems != nil {
		return problems, nil
	}
	switch err = open(pin); {
	case apierrors.IsNotFound(err):
		problems.Errorf(at, "%s does not exist; pick one from laminate history", pin)
	case errors.Is(err, rendered.ErrForged):
		problems.Errorf(at, "%v", err)
	default:
		return nil, err
	}
	return problems, nil
}

// RenderedConfigs returns the snapshot's rendered configs, by name.
func (w *Snapshot) RenderedConfigs() map[string]*mcv1.MachineConfig {
	configs := map[string]*mcv1.MachineConfig{}
	for _, family := range w.Stored {
		for _, config := range family {
			configs[config.Name] = config
		}
	}
	return configs
}
