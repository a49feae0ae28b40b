// Package actions decides what a node must do to go from one rendered config to
// another. The controller, the CLI and the agent all use these plans, so they agree.
//
// It is pure, and knows no host: it speaks of components and of logical paths, which
// the agent's host profile turns into real units and paths.
package actions

import (
	"reflect"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// ChangeKind is the sort of thing that changed.
type ChangeKind string

// The kinds of change.
const (
	File            ChangeKind = "file"
	Directory       ChangeKind = "directory"
	Link            ChangeKind = "link"
	Unit            ChangeKind = "unit"
	KubeletSetting  ChangeKind = "kubelet setting"
	SSHKeys         ChangeKind = "SSH keys"
	KernelArguments ChangeKind = "kernel arguments"
	// Feature is a field that Laminate's agent cannot apply; see Features.
	Feature ChangeKind = "feature"
)

// Op is how something changed.
type Op string

// The ways to change.
const (
	Added   Op = "added"
	Changed Op = "changed"
	Removed Op = "removed"
)

// Change is one difference between two configs. It holds no file contents.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Name is a path, or the name of a unit, user or feature.
	Name string `json:"name,omitempty"`
	// Key is the top-level key of a KubeletSetting, in the file at Name.
	Key string `json:"key,omitempty"`
	Op  Op     `json:"op"`
	// Actions is what this change alone would need; empty for nothing.
	Actions []Action `json:"actions,omitempty"`
	// Rule says where the actions come from, such as "onChange /etc/chrony".
	Rule string `json:"rule"`
}

// NoRule is the Rule of a change that no rule covers, and that therefore reboots.
const NoRule = "no rule"

// Plan is what a node does.
type Plan struct {
	Changes []Change `json:"changes,omitempty"`
	// Actions are in order. Files are written after the drain, before the rest.
	Actions []Action `json:"actions,omitempty"`
}

// Check returns an ErrUnknown if a rule gave the plan an action that this release does not
// know. Such a plan can be shown, but not carried out.
func (p Plan) Check() error { return Check(p.Actions) }

// Disruption is that of the plan's costliest action, and Unknown if Check fails.
func (p Plan) Disruption() Disruption {
	worst := None
	for _, action := range p.Actions {
		traits, err := action.Traits()
		if err != nil {
			return Unknown
		}
		worst = max(worst, traits.Disruption)
	}
	return worst
}

// Drains reports whether the node is drained, as it also is for a reboot.
// It assumes the worst of an unknown action.
func (p Plan) Drains() bool { return drain.In(p.Actions) || p.Check() != nil }

// Compute plans the way from one config to another. Nil is the empty config.
func Compute(from, to *rendered.Config) Plan {
	p := newPlanner(from, to)
	from, to = p.from, p.to
	compare(from.Directories, to.Directories, func(d *ign.Directory) string { return d.Path }, p.pathOf(Directory))
	compare(from.Files, to.Files, func(f *rendered.File) string { return f.Path }, p.file)
	compare(from.Links, to.Links, func(l *ign.Link) string { return l.Path }, p.pathOf(Link))
	compare(from.Units, to.Units, func(u *ign.Unit) string { return u.Name }, p.unit)
	compare(sshKeys(from), sshKeys(to), func(u *ign.PasswdUser) string { return u.Name }, p.sshKeys)
	p.kernelArguments()
	for _, name := range fixedFeatures(from, to) {
		p.add(Change{Kind: Feature, Name: name, Op: Changed}, unmatched)
	}
	return p.plan()
}

// Repair plans putting back the paths of a config that were changed by hand, as
// the node's drift annotation lists them.
func Repair(config *rendered.Config, paths []string) Plan {
	p := newPlanner(config, config)
	for _, path := range paths {
		change := Change{Kind: File, Name: path, Op: Changed}
		file := p.to.File(path)
		switch {
		case file != nil && rendered.IsKubeletDropIn(path):
			p.add(change, p.rules.kubeletRepair(path, file))
		case path == rendered.SizingFile:
			p.add(change, p.rules.sizing(p.to.AutoSizing()))
		case file == nil && path == rendered.KubeletWiringFile:
			p.add(change, verdict{takeUpWiring(Kubelet), builtIn})
		case file == nil && path == rendered.ContainerdConfigFile:
			p.add(change, verdict{takeUpWiring(Containerd), builtIn})
		case file == nil && strings.Contains(path, "/.ssh/authorized_keys"):
			p.add(change, verdict{rule: builtIn})
		default:
			p.add(change, p.rules.path(path))
		}
	}
	return p.plan()
}

type planner struct {
	from, to        *rendered.Config
	outgoing, rules ruleSet
	changes         []Change
}

func newPlanner(from, to *rendered.Config) *planner {
	from, to = orEmpty(from), orEmpty(to)
	return &planner{from: from, to: to, outgoing: newRuleSet(from.OnChange), rules: newRuleSet(to.OnChange)}
}

func orEmpty(config *rendered.Config) *rendered.Config {
	if config == nil {
		return &rendered.Config{}
	}
	return config
}

func (p *planner) add(change Change, v verdict) {
	change.Actions = order(v.actions)
	change.Rule = v.rule
	p.changes = append(p.changes, change)
}

func (p *planner) plan() Plan {
	return Plan{Changes: p.changes, Actions: Combine(p.changes)}
}

// rulesFor gives a removal the outgoing rules, since its rule usually leaves with it.
func (p *planner) rulesFor(op Op) ruleSet {
	if op == Removed {
		return p.outgoing
	}
	return p.rules
}

func (p *planner) pathOf(kind ChangeKind) func(string, Op) {
	return func(path string, op Op) {
		p.add(Change{Kind: kind, Name: path, Op: op}, p.rulesFor(op).path(path))
	}
}

func (p *planner) file(path string, op Op) {
	switch {
	case rendered.IsKubeletDropIn(path):
		p.kubeletFile(path, op)
	case path == rendered.SizingFile:
		changesReservations := p.from.AutoSizing() != p.to.AutoSizing()
		p.add(Change{Kind: File, Name: path, Op: op}, p.rulesFor(op).sizing(changesReservations))
	default:
		p.pathOf(File)(path, op)
	}
}

func (p *planner) unit(name string, op Op) {
	rules := p.rulesFor(op)
	// A unit that only loses a drop-in has lost a path, perhaps with its rule.
	if _, found := rules.units[name]; !found && op == Changed && p.onlyLosesDropIns(name) {
		rules = p.outgoing
	}
	p.add(Change{Kind: Unit, Name: name, Op: op}, rules.path(rendered.UnitDir+"/"+name))
}

func (p *planner) onlyLosesDropIns(name string) bool {
	named := func(units []ign.Unit) ign.Unit {
		i, _ := slices.BinarySearchFunc(units, name, func(u ign.Unit, name string) int {
			return strings.Compare(u.Name, name)
		})
		return units[i]
	}
	before, after := named(p.from.Units), named(p.to.Units)
	only := true
	compare(before.Dropins, after.Dropins, func(d *ign.Dropin) string { return d.Name }, func(_ string, op Op) {
		only = only && op == Removed
	})
	before.Dropins, after.Dropins = nil, nil
	return only && reflect.DeepEqual(before, after)
}

func (p *planner) kernelArguments() {
	before, after := kernelArguments(p.from), kernelArguments(p.to)
	if !slices.Equal(before, after) {
		change := Change{Kind: KernelArguments, Op: opOf(len(before) > 0, len(after) > 0)}
		p.add(change, verdict{[]Action{reboot}, builtIn})
	}
}

func (p *planner) sshKeys(user string, op Op) {
	p.add(Change{Kind: SSHKeys, Name: user, Op: op}, verdict{rule: builtIn})
}

func sshKeys(config *rendered.Config) (users []ign.PasswdUser) {
	for _, user := range config.Users {
		if len(user.SSHAuthorizedKeys) > 0 {
			users = append(users, ign.PasswdUser{Name: user.Name, SSHAuthorizedKeys: user.SSHAuthorizedKeys})
		}
	}
	return users
}

func kernelArguments(config *rendered.Config) []string {
	return rendered.SplitKernelArguments(config.KernelArguments...)
}

// compare reports, in order, each entry in which two lists sorted by key differ.
func compare[T any](before, after []T, key func(*T) string, report func(string, Op)) {
	for len(before) > 0 && len(after) > 0 {
		oldKey, newKey := key(&before[0]), key(&after[0])
		switch {
		case oldKey < newKey:
			report(oldKey, Removed)
			before = before[1:]
		case newKey < oldKey:
			report(newKey, Added)
			after = after[1:]
		default:
			if !reflect.DeepEqual(&before[0], &after[0]) {
				report(newKey, Changed)
			}
			before, after = before[1:], after[1:]
		}
	}
	for i := range before {
		report(key(&before[i]), Removed)
	}
	for i := range after {
		report(key(&after[i]), Added)
	}
}

func opOf(before, after bool) Op {
	switch {
	case !before:
		return Added
	case !after:
		return Removed
	default:
		return Changed
	}
}
