package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Hosts says what becomes of the config on the hosts.
type Hosts int

// The choices for the hosts.
const (
	RestoreHosts Hosts = iota
	KeepHosts
)

// Step is one part of a removal.
type Step struct {
	// What tells the admin, beforehand, what Run will do.
	What string
	Run  func(context.Context) error
}

// removal is what there is to remove.
type removal struct {
	*Cluster
	inventory
	hosts Hosts
	// installed are the objects that exist, CRDs aside, in the order of their creation.
	installed []ref

	configuredNodes, nodesWithAgent []string
}

// nodeAccess is made by the controller, and so is in no manifest.
var nodeAccess = []ref{
	{kind: kube.KindClusterRole, name: mcv1.NodeAccessRole},
	{kind: kube.KindClusterRoleBinding, name: mcv1.NodeAccessRole},
}

// PlanUninstall changes nothing. It returns no steps if nothing of Laminate is left.
func (c *Cluster) PlanUninstall(ctx context.Context, hosts Hosts) ([]Step, error) {
	r := &removal{Cluster: c, hosts: hosts}
	if err := r.readCluster(ctx); err != nil {
		return nil, err
	}
	if len(r.installed) == 0 && len(r.crds) == 0 && !slices.ContainsFunc(r.nodes, needsCleaning) {
		return nil, nil
	}
	if err := r.checkCanFinish(); err != nil {
		return nil, err
	}
	contents, err := r.countObjects(ctx)
	if err != nil {
		return nil, err
	}
	return []Step{
		r.hostsStep(),
		{"Remove the agent from every host.", r.removeAgents},
		{"Stop the controller, and take Laminate's annotations, taints and cordons off the nodes.", r.stopController},
		{"Delete the CRDs, and with them " + contents + ".", r.deleteCRDs},
		{"Delete the roles, and namespace " + install.Namespace + " with all that is in it.", r.deleteRest},
	}, nil
}

func (r *removal) hostsStep() Step {
	nodes := lists.FewNames(r.configuredNodes)
	switch {
	case len(r.configuredNodes) == 0:
		return Step{"Hold every pool. No host has config to undo.", r.holdPools}
	case r.hosts == KeepHosts:
		return Step{"Hold every pool, and leave the config in place on: " + nodes, r.holdPools}
	default:
		what := "Roll out an empty config, within each pool's budget and windows, " +
			"with any drain or reboot that it needs, to: " + nodes
		return Step{what, r.restoreHosts}
	}
}

// readCluster checks the admin's rights, and fills in what there is to remove.
func (r *removal) readCluster(ctx context.Context) error {
	manifests, _, err := Options{}.manifests()
	if err != nil {
		return err
	}
	if err := r.checkRights(ctx, uninstallRights(manifests)); err != nil {
		return err
	}
	if r.inventory, err = r.takeInventory(ctx, manifests); err != nil {
		return err
	}
	r.crds = slices.DeleteFunc(r.crds, crd.isMissing)
	for i := range r.nodes {
		node := &r.nodes[i]
		if isConfigured(rollout.ReadNode(node)) {
			r.configuredNodes = append(r.configuredNodes, node.Name)
		}
		if node.Annotations[mcv1.AgentVersionAnnotation] != "" {
			r.nodesWithAgent = append(r.nodesWithAgent, node.Name)
		}
	}
	return r.findInstalled(ctx, manifests)
}

// ownObjects names what an installation from the manifests has.
func ownObjects(manifests []*unstructured.Unstructured) []ref {
	objects := slices.Clone(nodeAccess)
	for _, manifest := range manifests {
		objects = append(objects, refTo(manifest))
	}
	return objects
}

func uninstallRights(manifests []*unstructured.Unstructured) []right {
	needed := slices.Concat(
		inventoryRights(),
		rights(ref{kind: kube.KindNode}, "patch"),
		rights(ref{kind: mcv1.KindMachineConfig}, "create"),
		rights(ref{kind: kube.KindClusterRole}, "list"),
		rights(ref{kind: kube.KindClusterRoleBinding}, "list"),
		rights(agentDaemonSet, "patch"),
		rights(ref{kind: kube.KindPod, namespace: install.Namespace}, "list"),
	)
	for _, object := range ownObjects(manifests) {
		needed = append(needed, rights(object, "get", "delete")...)
	}
	for _, d := range crdsAmong(manifests) {
		needed = append(needed, rights(ref{kind: d.kind}, "list", "patch")...)
	}
	return needed
}

// findInstalled also goes by label, to find the roles of optional components.
func (r *removal) findInstalled(ctx context.Context, manifests []*unstructured.Unstructured) error {
	for _, object := range ownObjects(manifests) {
		if object.kind == kube.KindCRD {
			continue
		}
		found, err := r.findMetadata(ctx, object)
		if err != nil {
			return err
		}
		if found != nil {
			r.installed = append(r.installed, object)
		}
	}
	for _, kind := range []string{kube.KindClusterRole, kube.KindClusterRoleBinding} {
		labelled, err := r.listMetadata(ctx, kind, client.MatchingLabels{install.NameLabel: install.Name})
		if err != nil {
			return err
		}
		for _, found := range labelled {
			if object := (ref{kind: kind, name: found.Name}); !slices.Contains(r.installed, object) {
				r.installed = append(r.installed, object)
			}
		}
	}
	return nil
}

// checkCanFinish refuses a removal that would wait for ever.
func (r *removal) checkCanFinish() error {
	if len(r.nodesWithAgent) > 0 && !slices.Contains(r.installed, agentDaemonSet) {
		return fmt.Errorf("the DaemonSet that removes the agent from %s is missing; "+
			"nothing was changed; run laminate install first", lists.FewNames(r.nodesWithAgent))
	}
	if r.hosts == KeepHosts || len(r.configuredNodes) == 0 {
		return nil
	}
	if slices.ContainsFunc(r.crds, crd.isBeingDeleted) {
		return errors.New("hosts cannot be restored while a CRD is being deleted; " +
			"nothing was changed; run laminate install first, or pass --keep-hosts")
	}
	if obstacles := r.restoreObstacles(); len(obstacles) > 0 {
		return fmt.Errorf("hosts cannot be restored: %s; nothing was changed; put that right, or pass --keep-hosts",
			lists.FewNames(obstacles))
	}
	return nil
}

// restoreObstacles says what would keep the empty config from a configured node.
func (r *removal) restoreObstacles() (obstacles []string) {
	fleet := rollout.NewFleet(r.pools, r.nodes)
	for node := range fleet.Nodes {
		if !isConfigured(node) {
			continue
		}
		switch pool := fleet.PoolOf(node.Name); {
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
	slices.Sort(obstacles)
	return slices.Compact(obstacles)
}

func (r *removal) countObjects(ctx context.Context) (string, error) {
	var counts []string
	for _, d := range r.crds {
		objects, err := r.listMetadata(ctx, d.kind)
		if err != nil {
			return "", err
		}
		if len(objects) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", len(objects), kube.Resource(d.kind).Resource))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no objects"), nil
}

// stopController also deletes the controller's role bindings, which stops the controller
// at once wherever it runs.
func (r *removal) stopController(ctx context.Context) error {
	var controller []ref
	for _, object := range r.installed {
		switch object.kind {
		case kube.KindClusterRoleBinding, kube.KindDeployment, kube.KindWebhook:
			controller = append(controller, object)
		}
	}
	if err := r.deleteIfPresent(ctx, controller...); err != nil {
		return err
	}
	return r.cleanNodes(ctx)
}

func (r *removal) deleteCRDs(ctx context.Context) error {
	for _, d := range r.crds {
		if err := r.deleteIfPresent(ctx, d.ref); err != nil {
			return err
		}
	}
	return r.awaitCRDsGone(ctx, r.crds)
}

// deleteRest cleans the nodes and deletes nodeAccess once more, since the controller may
// have written either in its last moments.
func (r *removal) deleteRest(ctx context.Context) error {
	if err := r.cleanNodes(ctx); err != nil {
		return err
	}
	rest := slices.Concat(nodeAccess, r.installed)
	slices.Reverse(rest)
	return r.deleteIfPresent(ctx, rest...)
}
