package rollout

import (
	"strings"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Transition is what a rollout must know of a node's way to a config.
type Transition struct {
	// Drains says that the node is drained, as it also is for a reboot.
	Drains bool
	// Missing says that the config to go to does not exist.
	Missing bool
	// Features are what the node's agent must support.
	Features []string
	// Runtimes are the container runtimes that the config has settings for.
	Runtimes []mcv1.ContainerRuntime
}

// Transitions says what it takes to move a node.
type Transitions interface {
	// Between is the way from one rendered config to another. From is empty on a new node.
	Between(from, to string) Transition
	// Repair is the way back from the drift that a node's annotation lists.
	Repair(config, drift string) Transition
}

// Planner is the Changes that the agent's own plans give. It remembers its
// answers, since every node of a pool asks the same in every pass.
type Planner struct {
	// Load returns a rendered config, or nil if there is none of that name.
	Load func(name string) *rendered.Config

	known map[route]Transition
	// guessed are the routes that lack a config.
	guessed []route
}

type route struct{ from, to, drift string }

// Between assumes the worst of a config that is gone.
func (p *Planner) Between(from, to string) Transition {
	return p.change(route{from: from, to: to}, func(config *rendered.Config) Transition {
		old := config
		switch from {
		case "":
			old = &rendered.Config{}
		case to:
		default:
			if old = p.Load(from); old == nil {
				p.guessed = append(p.guessed, route{from: from, to: to})
			}
		}
		change := Transition{Drains: old == nil || actions.Compute(old, config).Drains(), Features: actions.Features(old, config)}
		if config.HasFilesIn(rendered.CRIODir) {
			change.Runtimes = append(change.Runtimes, mcv1.RuntimeCRIO)
		}
		if config.HasFilesIn(rendered.ContainerdDir) || config.HasFilesIn(rendered.ContainerdHostsDir) {
			change.Runtimes = append(change.Runtimes, mcv1.RuntimeContainerd)
		}
		return change
	})
}

// Repair implements Changes.
func (p *Planner) Repair(config, drift string) Transition {
	return p.change(route{to: config, drift: drift}, func(config *rendered.Config) Transition {
		return Transition{Drains: actions.Repair(config, strings.Split(drift, ",")).Drains()}
	})
}

// ForgetGuesses drops the answers for which a config was missing, and reports whether there were any.
func (p *Planner) ForgetGuesses() bool {
	guessed := p.guessed
	for _, r := range guessed {
		delete(p.known, r)
	}
	p.guessed = nil
	return len(guessed) > 0
}

func (p *Planner) change(r route, compute func(to *rendered.Config) Transition) Transition {
	change, found := p.known[r]
	if found {
		return change
	}
	change = Transition{Drains: true, Missing: true}
	if to := p.Load(r.to); to != nil {
		change = compute(to)
	} else {
		p.guessed = append(p.guessed, r)
	}
	if p.known == nil {
		p.known = map[route]Transition{}
	}
	p.known[r] = change
	return change
}
