package config

import (
	"context"
	"fmt"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func TestWithTheGarbageCollector(t *testing.T) {
	collector, err := harness.Cluster(t).StartControllerManager(t.Context(), "garbagecollector")
	harness.Must(t, err)
	t.Cleanup(collector.Kill)

	policies := []metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationBackground}
	for _, policy := range policies {
		t.Run(string(policy), func(t *testing.T) {
			c := pids("limit", 2048)
			b := start(t, c, kubelet("other", "maxPods: 200"))
			before := b.expect(worker, settings{pidsLimit: "2048", "maxPods": "200"})
			targets := b.recordTargets(worker)
			harness.Must(t, b.cluster.Client.Delete(t.Context(), c, client.PropagationPolicy(policy)))
			b.gone(c, named(runtimeObject))
			after := b.expect(worker, settings{"maxPods": "200"})
			b.awaitAudit()
			b.equal("targets", targets(), before, after)
		})
	}
	t.Run("Orphan", func(t *testing.T) { orphan(t, false) })
	t.Run("Orphan while the controller is down", func(t *testing.T) { orphan(t, true) })
	t.Run("Restore", func(t *testing.T) { restore(t, true) })
}

func orphan(t *testing.T, down bool) {
	c := pids("limit", 2048)
	b := start(t, c)
	target := b.expect(worker, settings{pidsLimit: "2048"})
	targets := b.recordTargets(worker)
	if down {
		b.controller.Kill()
	}
	harness.Must(t, b.cluster.Client.Delete(t.Context(), c, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	if down {
		b.awaitConfig(c, "is released by the collector", func(v1.Conditions) error {
			if slices.Contains(c.Finalizers, metav1.FinalizerOrphanDependents) {
				return fmt.Errorf("it has %q", c.Finalizers)
			}
			return nil
		})
		b.restart()
	}
	b.gone(c)
	if owners := harness.MustGet[v1.MachineConfig](t, runtimeObject).OwnerReferences; len(owners) > 0 {
		t.Errorf("the orphan has owners %v", owners)
	}

	t.Log("A new CR goes above the orphan, which is a plain layer now.")
	next := harness.RuntimeConfig("next", worker, v1.RuntimeSettings{LogLevel: "debug"})
	b.createInTurn(next)
	b.owns(next, runtimeObject+"-1")
	both := b.expect(worker, settings{pidsLimit: "2048", logLevel: "debug"})
	b.equal("targets", targets(), target, both)
	b.delete(named(runtimeObject))
	b.expect(worker, settings{logLevel: "debug"})
	b.awaitAudit()
}

func TestRestoreFromBackupGivesTheSameNames(t *testing.T) {
	t.Run("with the generated objects", func(t *testing.T) { restore(t, true) })
	t.Run("without them", func(t *testing.T) { restore(t, false) })
}

// restore wipes the CRs and their objects, and brings them back under new UIDs in the opposite order.
func restore(t *testing.T, withGenerated bool) {
	b := start(t)
	first, second := kubelet("first", "{maxPods: 100, podPidsLimit: 1}"), kubelet("second", "maxPods: 200")
	b.createInTurn(first, second)
	target := b.expect(worker, settings{"maxPods": "200", "podPidsLimit": "1"})
	b.awaitAudit()
	targets := b.recordTargets(worker)

	b.controller.Kill()
	backup := []client.Object{named(kubeletObject + "-1"), named(kubeletObject), second, first}
	for _, object := range backup {
		harness.Must(t, b.reload(object))
		doomed := object.DeepCopyObject().(client.Object)
		b.patch(doomed, `metadata: {finalizers: null}`)
		b.delete(doomed)
		object.SetUID("")
		object.SetResourceVersion("")
	}
	b.create(backup[2:]...)
	if withGenerated {
		b.create(backup[:2]...) // Their owner references hold the old UIDs.
	}
	b.restart()

	b.owns(first, kubeletObject)
	b.owns(second, kubeletObject+"-1")
	b.awaitAudit()
	b.equal("targets", targets(), target)
}

func TestAConfigRemovedWithoutItsFinalizerLeavesNothing(t *testing.T) {
	c := pids("limit", 2048)
	b := start(t, c)
	b.expect(worker, settings{pidsLimit: "2048"})
	b.controller.Kill()
	b.patch(c, `metadata: {finalizers: null}`)
	b.delete(c)
	b.restart()
	b.expect(worker, settings{})
	b.gone(named(runtimeObject))
}

func crd(resource string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: resource + "." + v1.Group}}
}

// Deleting a CRD deletes its objects, which must not pass for an admin's wish to undo them on every node.
func TestRemovingTheCRDsChangesNoTargetAndLeavesNothingStuck(t *testing.T) {
	configs, effect := distinct("config", 5)
	layer := harness.FileLayer("50-motd", worker, "/etc/motd", "hello")
	b := start(t, layer, pids("limit", 2048))
	b.createAtOnce(configs...)
	effect["/etc/motd"], effect[pidsLimit] = "hello", "2048"
	target := b.expect(worker, effect)
	targets := b.recordTargets(worker)
	crds := []client.Object{
		crd("kubeletconfigs"),
		crd("machineconfigs"),
		crd("containerruntimeconfigs"),
		crd("machineconfigpools"),
	}
	t.Cleanup(func() { b.reinstall(crds) })

	b.delete(crds[0])
	for _, c := range configs {
		b.gone(c)
	}
	b.quiet()
	b.delete(crds[1])
	b.gone(layer)
	b.quiet()
	b.equal("targets", targets(), target)
	b.expect(worker, effect) // The rendered config is still there for nodes to read.

	b.delete(crds[2:]...)
	b.gone(crds...)
}

// reinstall gives the next test its CRDs, however far their removal got.
func (b *bed) reinstall(crds []client.Object) {
	b.controller.Kill()
	ctx := context.WithoutCancel(b.Context())
	for _, crd := range crds {
		err := b.cluster.Client.Patch(ctx, crd, mergePatch(`metadata: {finalizers: null}`))
		harness.Must(b, client.IgnoreNotFound(err))
	}
	harness.Must(b, b.cluster.InstallCRDs())
}
