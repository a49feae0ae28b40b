package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Hosts says what becomes of the config on the hosts.
type Hosts int

// What can become of it.
const (
	RestoreHosts Hosts = iota
	KeepHosts
)

// Step is one part of a removal.
type Step struct {
	// What says, before it runs, what it will do.
	What string
	Run  func(context.Context) error
}

// removal is what there is to remove.
type removal struct {
	*Cluster
	survey
	hosts Hosts
	// installed are the objects that exist, CRDs aside, in the order of their creation.
	installed []ref
	// configured and withAgent are names of nodes.
	configured, withAgent []string
}

var (
	agentDaemonSet = ref{daemonSets, install.Namespace, install.Agent}
	// nodeAccess is made by the controller.
	nodeAccess = []ref{{resource: clusterRoles, name: mcv1.NodeAccessRole}, {resource: clusterBindings, name: mcv1.NodeAccessRole}}
)

// PlanUninstall changes nothing. It returns no steps if nothing of Laminate is left.
func (c *Cluster) PlanUninstall(ctx context.Context, hosts Hosts) ([]Step, error) {
	r := &removal{Cluster: c, hosts: hosts}
	if err := r.look(ctx); err != nil {
		return nil, err
	}
	if len(r.installed) == 0 && len(r.kinds) == 0 && !slices.ContainsFunc(r.nodes, isMarked) {
		return nil, nil
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	contents, err := r.countObjects(ctx)
	if err != nil {
		return nil, err
	}
	first := Step{"Hold every pool. No host has config to undo.", r.holdPools}
	if len(r.configured) > 0 && hosts == KeepHosts {
		first.What = "Hold every pool, and leave the config in place on: " + lists.FewNames(r.configured)
	} else if len(r.configured) > 0 {
		first = Step{"Roll out an empty config, within each pool's budget and windows, with any drain or reboot that it needs, to: " +
			lists.FewNames(r.configured), r.restoreHosts}
	}
	return []Step{
		first,
		{"Remove the agent from every host.", r.removeAgents},
		{"Stop the controller, and take Laminate's annotations, taints and cordons off the nodes.", r.stopController},
		{"Delete the CRDs, and with them " + contents + ".", r.deleteAPI},
		{"Delete the roles, and namespace " + install.Namespace + " with all that is in it.", r.deleteRest},
	}, nil
}

func (r *removal) look(ctx context.Context) error {
	objects, _, err := Options{}.manifests()
	if err != nil {
		return err
	}
	candidates := slices.Clone(nodeAccess)
	for _, object := range objects {
		candidates = append(candidates, refTo(object))
	}
	if err := r.checkRights(ctx, uninstallRights(candidates)); err != nil {
		return err
	}
	if r.survey, err = r.Cluster.survey(ctx, objects); err != nil {
		return err
	}
	r.kinds = slices.DeleteFunc(r.kinds, func(k kind) bool { return k.stored == nil })
	for i := range r.nodes {
		node := &r.nodes[i]
		if isConfigured(rollout.ReadNode(node)) {
			r.configured = append(r.configured, node.Name)
		}
		if node.Annotations[mcv1.AgentVersionAnnotation] != "" {
			r.withAgent = append(r.withAgent, node.Name)
		}
	}
	return r.findInstalled(ctx, candidates)
}

func uninstallRights(candidates []ref) []right {
	needed := slices.Concat(surveyRights, []right{
		{"patch", ref{resource: nodes}}, {"create", ref{resource: machineConfigs}},
		{"list", ref{resource: clusterRoles}}, {"list", ref{resource: clusterBindings}},
		{"patch", agentDaemonSet}, {"list", ref{resource: pods, namespace: install.Namespace}},
	})
	for _, candidate := range candidates {
		needed = append(needed, rights(candidate, "get", "delete")...)
		if candidate.resource == crds {
			needed = append(needed, rights(ref{resource: servedBy(candidate)}, "list", "patch")...)
		}
	}
	return needed
}

// findInstalled also goes by label, to find the roles of optional components.
func (r *removal) findInstalled(ctx context.Context, candidates []ref) error {
	for _, candidate := range candidates {
		if found, err := r.head(ctx, candidate); err != nil {
			return err
		} else if found != nil && candidate.resource != crds {
			r.installed = append(r.installed, candidate)
		}
	}
	for _, extra := range []ref{{resource: clusterRoles}, {resource: clusterBindings}} {
		labelled, err := r.heads(ctx, extra.resource, install.NameLabel+"="+install.Name)
		if err != nil {
			return err
		}
		for _, object := range labelled {
			if extra.name = object.Name; !slices.Contains(r.installed, extra) {
				r.installed = append(r.installed, extra)
			}
		}
	}
	return nil
}

// check refuses a removal that could not finish.
func (r *removal) check() error {
	if len(r.withAgent) > 0 && !slices.Contains(r.installed, agentDaemonSet) {
		return fmt.Errorf("the DaemonSet that removes the agent from %s is missing; nothing was changed; run laminate install first", lists.FewNames(r.withAgent))
	}
	if r.hosts == KeepHosts || len(r.configured) == 0 {
		return nil
	}
	if slices.ContainsFunc(r.kinds, kind.deleting) {
		return errors.New("hosts cannot be restored while a CRD is being deleted; nothing was changed; run laminate install first, or pass --keep-hosts")
	}
	var obstacles []string
	fleet := rollout.NewFleet(r.pools, r.nodes)
	for node := range fleet.Nodes {
		switch pool := fleet.PoolOf(node.Name); {
		case !isConfigured(node):
		case pool == nil:
			obstacles = append(obstacles, "node "+node.Name+" is in no pool")
		case node.Held:
			obstacles = append(obstacles, "node "+node.Name+" is held")
		case isHeld(pool):
			obstacles = append(obstacles, "pool "+pool.Name+" is held (laminate resume "+pool.Name+")")
		case pool.Spec.Paused:
			obstacles = append(obstacles, "pool "+pool.Name+" has spec.paused set")
		}
	}
	if slices.Sort(obstacles); len(obstacles) > 0 {
		return fmt.Errorf("hosts cannot be restored: %s; nothing was changed; put that right, or pass --keep-hosts", lists.FewNames(slices.Compact(obstacles)))
	}
	return nil
}

func (r *removal) countObjects(ctx context.Context) (string, error) {
	var counts []string
	for _, k := range r.kinds {
		objects, err := r.heads(ctx, k.resource, "")
		if err != nil {
			return "", err
		}
		if len(objects) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", len(objects), k.resource.Resource))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no objects"), nil
}

// stopController takes the controller's rights first, which stops it at once wherever it runs.
func (r *removal) stopController(ctx context.Context) error {
	first := slices.DeleteFunc(slices.Clone(r.installed), func(object ref) bool {
		return !slices.Contains([]string{"clusterrolebindings", "deployments", "validatingwebhookconfigurations"}, object.resource.Resource)
	})
	if err := r.remove(ctx, first...); err != nil {
		return err
	}
	return r.cleanNodes(ctx)
}

func (r *removal) deleteAPI(ctx context.Context) error {
	for _, k := range r.kinds {
		if err := r.remove(ctx, k.crd); err != nil {
			return err
		}
	}
	return r.awaitKindsGone(ctx, r.kinds)
}

// deleteRest looks again, for what the controller wrote in its last moments.
func (r *removal) deleteRest(ctx context.Context) error {
	if err := r.cleanNodes(ctx); err != nil {
		return err
	}
	rest := slices.Concat(nodeAccess, r.installed)
	slices.Reverse(rest)
	return r.remove(ctx, rest...)
}
