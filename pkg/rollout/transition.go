package rollout

import (
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/node/protocol"
)

// Transition is what a rollout must know of a node's way to a config.
type Transition struct {
	// Drains says that the node is drained, as it also is for a reboot.
	Drains bool
	// Missing says that the config to go to does not exist.
	Missing bool
	// Capabilities are what the node's agent must be able to do.
	Capabilities protocol.Capabilities
	// Features are what the node's host must support.
	Features []string
	// Runtimes are the container runtimes that the config has settings for.
	Runtimes []mcv1.ContainerRuntime
}

// Transitions says what it takes to move a node.
type Transitions interface {
	// Between is the way from one rendered config to another. From is empty on a new node.
	Between(from, to string) (Transition, error)
	// Repair is the way back from the drift that a node's annotation lists.
	Repair(config, drift string) (Transition, error)
}

// Planner gives Transitions from the agent's own plans. It remembers its answers, since
// every node of a pool asks the same in every pass.
type Planner struct {
	// Load returns a rendered config. It returns nil, and no error, if there is none of
	// that name.
	Load func(name string) (*rendered.Config, error)

	known map[route]Transition
	// guessed are the known routes for which a config was missing.
	guessed []route
}

// route is a question to a Planner. Only a repair has drift.
type route struct{ from, to, drift string }

// Between implements Transitions. It assumes the worst of a config that is gone.
func (p *Planner) Between(from, to string) (Transition, error) {
	return p.remember(route{from: from, to: to})
}

// Repair implements Transitions.
func (p *Planner) Repair(config, drift string) (Transition, error) {
	return p.remember(route{from: config, to: config, drift: drift})
}

// ForgetGuesses drops the answers for which a config was missing, and reports whether
// there were any.
func (p *Planner) ForgetGuesses() bool {
	guessed := p.guessed
	for _, r := range guessed {
		delete(p.known, r)
	}
	p.guessed = nil
	return len(guessed) > 0
}

func (p *Planner) remember(r route) (Transition, error) {
	if transition, found := p.known[r]; found {
		return transition, nil
	}
	from, to, err := p.loadEnds(r)
	if err != nil {
		return Transition{}, err
	}
	if from == nil || to == nil {
		p.guessed = append(p.guessed, r)
	}
	if p.known == nil {
		p.known = map[route]Transition{}
	}
	p.known[r] = newTransition(from, to, r.drift)
	return p.known[r], nil
}

// loadEnds returns the configs at the ends of a route. One that is gone is nil.
func (p *Planner) loadEnds(r route) (from, to *rendered.Config, err error) {
	to, err = p.Load(r.to)
	if to == nil || err != nil {
		return nil, nil, err
	}
	switch r.from {
	case "":
		return &rendered.Config{}, to, nil
	case r.to:
		return to, to, nil
	default:
		from, err = p.Load(r.from)
		return from, to, err
	}
}

func newTransition(from, to *rendered.Config, drift string) Transition {
	if to == nil {
		return Transition{Drains: true, Missing: true}
	}
	// An agent reads the whole config even for a repair, or to stay on it.
	transition := Transition{Capabilities: protocol.Needs(to)}
	if drift != "" {
		transition.Drains = actions.Repair(to, strings.Split(drift, ",")).Drains()
		return transition
	}
	// A drain for a lower maxPods is left out, since only the agent can count the node's
	// pods. Such a drain still waits for holds and windows; see drainWait.
	transition.Drains = from == nil || actions.Compute(from, to).Drains()
	transition.Features = actions.Features(from, to)
	for _, runtime := range []mcv1.ContainerRuntime{mcv1.RuntimeCRIO, mcv1.RuntimeContainerd} {
		if to.HasSettingsFor(runtime) {
			transition.Runtimes = append(transition.Runtimes, runtime)
		}
	}
	return transition
}
