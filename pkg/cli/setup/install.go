package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/templates"
)

// Install installs or upgrades Laminate. It changes nothing until every check has passed.
func (c *Cluster) Install(ctx context.Context, o Options) error {
	objects, defaultPools, err := o.manifests()
	if err != nil {
		return err
	}
	s, err := c.checkInstall(ctx, objects)
	if err != nil {
		return err
	}
	if err := c.holdBereftPools(ctx, s); err != nil {
		return err
	}
	if err := c.finishDeletions(ctx, s); err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.applyAndReport(ctx, object); err != nil {
			return err
		}
	}
	return c.createPools(ctx, s, o, defaultPools)
}

func (c *Cluster) checkInstall(ctx context.Context, objects []*unstructured.Unstructured) (survey, error) {
	if err := c.checkVersion(ctx); err != nil {
		return survey{}, err
	}
	needed := slices.Concat(surveyRights, rights(ref{resource: pools}, "create", "patch"))
	for _, object := range objects {
		needed = append(needed, rights(refTo(object), "get", "create", "patch")...)
		if object.GetKind() == "Role" || object.GetKind() == "ClusterRole" {
			needed = append(needed, rights(refTo(object), "escalate", "bind")...)
		}
	}
	if err := c.checkRights(ctx, needed); err != nil {
		return survey{}, err
	}
	s, err := c.survey(ctx, objects)
	if err != nil {
		return s, err
	}
	// A dry run meets the cluster's own admission policies, where the namespace is there for it.
	for _, object := range objects {
		_, err := c.apply(ctx, object, metav1.DryRunAll)
		if ignoreNotFound(err) != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return s, fmt.Errorf("the cluster would refuse %s: %v; nothing was changed", refTo(object), err) //nolint:errorlint // a policy's refusal is no missing right
		}
	}
	return s, nil
}

func (c *Cluster) apply(ctx context.Context, object *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	return c.at(refTo(object)).Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: install.Name, Force: true, DryRun: dryRun})
}

func (c *Cluster) applyAndReport(ctx context.Context, object *unstructured.Unstructured) error {
	before, err := c.head(ctx, refTo(object))
	if err != nil {
		return err
	}
	after, err := c.apply(ctx, object)
	switch {
	case err != nil:
		return fmt.Errorf("apply %s: %w", refTo(object), err)
	case before == nil:
		c.say("%s created", refTo(object))
	case before.ResourceVersion != after.GetResourceVersion():
		c.say("%s configured", refTo(object))
	default:
		c.say("%s unchanged", refTo(object))
	}
	return nil
}

// holdBereftPools holds the pools that have lost layers with a CRD. Once that is back
// the controller would drop them from every node. A CRD that is merely new holds nothing.
func (c *Cluster) holdBereftPools(ctx context.Context, s survey) error {
	lost := sets.New[string]()
	for _, k := range s.kinds {
		if k.stored == nil || k.deleting() {
			lost.Insert(k.name)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	layers, err := c.heads(ctx, machineConfigs, "")
	if err != nil {
		return err
	}
	safe := sets.New[string]()
	for _, layer := range layers {
		if layer.DeletionTimestamp == nil && !lost.HasAny(kindsBehind(layer)...) {
			safe.Insert(layer.Name)
		}
	}
	for _, pool := range s.pools {
		if !slices.ContainsFunc(pool.Spec.Configuration.Source, func(layer corev1.ObjectReference) bool { return !safe.Has(layer.Name) }) {
			continue
		}
		if !isHeld(pool) {
			if err := c.annotatePool(ctx, pool.Name, fields{mcv1.HoldAnnotation: mcv1.HoldForLostObjects(pool.Name)}); err != nil {
				return err
			}
		}
		c.warnHeld(pool.Name)
	}
	return nil
}

// kindsBehind returns those without which a layer would not exist.
func kindsBehind(layer metav1.PartialObjectMetadata) []string {
	kinds := []string{mcv1.KindMachineConfig}
	for _, owner := range layer.OwnerReferences {
		kinds = append(kinds, owner.Kind)
	}
	if layer.Name == generate.Registries.Name(layer.Labels[mcv1.RoleLabel], "") { // it has no owner
		kinds = slices.AppendSeq(kinds, maps.Keys(generate.MirrorKinds))
	}
	return kinds
}

func (c *Cluster) warnHeld(pool string) {
	c.say("warning: pool %s is held: %s", pool, mcv1.HoldForLostObjects(pool))
}

// finishDeletions makes way for what is half deleted, since a deletion cannot be undone.
func (c *Cluster) finishDeletions(ctx context.Context, s survey) error {
	if err := c.awaitKindsGone(ctx, slices.DeleteFunc(slices.Clone(s.kinds), func(k kind) bool { return !k.deleting() })); err != nil {
		return err
	}
	return c.await(ctx, func() (string, error) {
		namespace, err := c.head(ctx, ref{resource: namespaces, name: install.Namespace})
		if namespace != nil && namespace.DeletionTimestamp != nil {
			return "the deletion of namespace " + install.Namespace + " to end", nil
		}
		return "", err
	})
}

func (c *Cluster) createPools(ctx context.Context, s survey, o Options, defaultPools []*unstructured.Unstructured) error {
	// Where a name is given twice the later pool counts.
	fleet := rollout.NewFleet(append(templates.DefaultPools(), s.pools...), s.nodes)
	for _, pool := range defaultPools {
		if slices.ContainsFunc(s.pools, func(stored *mcv1.MachineConfigPool) bool { return stored.Name == pool.GetName() }) {
			c.say("%s kept", refTo(pool))
			continue
		}
		o.setRuntime(pool, fleet, c.say)
		held := slices.ContainsFunc(fleet.Members(pool.GetName()).Nodes, isConfigured)
		if held {
			pool.SetAnnotations(map[string]string{mcv1.HoldAnnotation: mcv1.HoldForLostObjects(pool.GetName())})
		}
		// A new CRD takes a moment to be served.
		if err := c.await(ctx, func() (string, error) { return "", c.create(ctx, pool) }); err != nil {
			return err
		}
		if c.say("%s created", refTo(pool)); held {
			c.warnHeld(pool.GetName())
		}
	}
	return nil
}
