package setup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/templates"
)

// Install installs or upgrades Laminate. It changes nothing until every check has passed.
func (c *Cluster) Install(ctx context.Context, o Options) error {
	manifests, defaultPools, err := o.manifests()
	if err != nil {
		return err
	}
	found, err := c.checkInstall(ctx, manifests)
	if err != nil {
		return err
	}
	if err := c.holdPoolsThatLostLayers(ctx, found); err != nil {
		return err
	}
	if err := c.finishDeletions(ctx, found); err != nil {
		return err
	}
	for _, manifest := range manifests {
		if err := c.applyAndReport(ctx, manifest); err != nil {
			return err
		}
	}
	return c.createPools(ctx, found, o, defaultPools)
}

func (c *Cluster) checkInstall(ctx context.Context, manifests []*unstructured.Unstructured) (inventory, error) {
	if err := c.checkVersion(ctx); err != nil {
		return inventory{}, err
	}
	if err := c.checkRights(ctx, installRights(manifests)); err != nil {
		return inventory{}, err
	}
	found, err := c.takeInventory(ctx, manifests)
	if err != nil {
		return inventory{}, err
	}
	return found, c.checkAdmission(ctx, manifests)
}

func installRights(manifests []*unstructured.Unstructured) []right {
	needed := append(inventoryRights(), rights(ref{kind: mcv1.KindMachineConfigPool}, "create", "patch")...)
	for _, manifest := range manifests {
		r := refTo(manifest)
		needed = append(needed, rights(r, "get", "create", "patch")...)
		if r.kind == kube.KindRole || r.kind == kube.KindClusterRole {
			needed = append(needed, rights(r, "escalate", "bind")...)
		}
	}
	return needed
}

// checkAdmission tries each manifest as a dry run, which meets the cluster's own admission
// policies. An object whose namespace is missing, or being deleted, cannot be tried.
func (c *Cluster) checkAdmission(ctx context.Context, manifests []*unstructured.Unstructured) error {
	for _, manifest := range manifests {
		_, err := c.applyManifest(ctx, manifest, client.DryRunAll)
		noNamespace := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
		if err != nil && !noNamespace {
			// Only the text is kept, or kube.Explain would take a policy's refusal for a missing right.
			return fmt.Errorf("the cluster would refuse %s: %s; nothing was changed", refTo(manifest), err.Error())
		}
	}
	return nil
}

// applyManifest returns the object's resource version. It leaves the manifest as it is.
func (c *Cluster) applyManifest(
	ctx context.Context, manifest *unstructured.Unstructured, options ...client.ApplyOption,
) (string, error) {
	applied := manifest.DeepCopy()
	err := c.apply(ctx, client.ApplyConfigurationFromUnstructured(applied), options...)
	return applied.GetResourceVersion(), err
}

func (c *Cluster) applyAndReport(ctx context.Context, manifest *unstructured.Unstructured) error {
	r := refTo(manifest)
	before, err := c.findMetadata(ctx, r)
	if err != nil {
		return err
	}
	version, err := c.applyManifest(ctx, manifest)
	switch {
	case err != nil:
		return fmt.Errorf("apply %s: %w", r, err)
	case before == nil:
		c.say("%s created", r)
	case before.ResourceVersion != version:
		c.say("%s configured", r)
	default:
		c.say("%s unchanged", r)
	}
	return nil
}

// finishDeletions makes way for what is half deleted, since a deletion cannot be undone.
func (c *Cluster) finishDeletions(ctx context.Context, found inventory) error {
	halfDeleted := slices.DeleteFunc(slices.Clone(found.crds), func(d crd) bool { return !d.isBeingDeleted() })
	if err := c.awaitCRDsGone(ctx, halfDeleted); err != nil {
		return err
	}
	return c.await(ctx, func() (string, error) {
		namespace, err := c.findMetadata(ctx, installNamespace)
		if isBeingDeleted(namespace) {
			return "the deletion of namespace " + install.Namespace + " to end", nil
		}
		return "", err
	})
}

// createPools creates the default pools that are missing. A pool whose nodes already have
// config starts held, since its objects went with the earlier pool.
func (c *Cluster) createPools(
	ctx context.Context, found inventory, o Options, defaultPools []*unstructured.Unstructured,
) error {
	// Where a name is given twice the later pool counts.
	fleet := rollout.NewFleet(append(templates.DefaultPools(), found.pools...), found.nodes)
	for _, pool := range defaultPools {
		r := refTo(pool)
		if found.hasPool(r.name) {
			c.say("%s kept", r)
			continue
		}
		o.setRuntime(pool, fleet, c.say)
		startsHeld := slices.ContainsFunc(fleet.Members(r.name).Nodes, isConfigured)
		if startsHeld {
			pool.SetAnnotations(map[string]string{mcv1.HoldAnnotation: mcv1.HoldForLostObjects(r.name)})
		}
		// A new CRD takes a moment to be served.
		create := func() (string, error) { return "", c.createIfMissing(ctx, r, pool) }
		if err := c.await(ctx, create); err != nil {
			return err
		}
		c.say("%s created", r)
		if startsHeld {
			c.warnHeld(r.name)
		}
	}
	return nil
}
