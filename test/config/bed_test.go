// Package config tests the way from config CRs and layers to a rendered config, through the real
// controller binary on a real API server. It knows the controller only by what it does to the API.
package config

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// No garbage collector runs unless a test starts one, so none can tidy up after the controller.
func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later.
	if err := flag.Set("rapid.checks", "10"); err != nil {
		panic(err)
	}
	harness.Main(m, sandbox.Options{})
}

const (
	worker = "worker"
	master = "master"
	infra  = "infra"

	kubeletObject = "99-worker-generated-kubelet"
	runtimeObject = "99-worker-generated-containerruntime"

	pidsLimit     = "crio.runtime.pids_limit"
	logLevel      = "crio.runtime.log_level"
	storageOption = "crio.storage_option"
)

type (
	settings = sandbox.Settings
	// config is a KubeletConfig or a ContainerRuntimeConfig.
	config = v1.Config
)

// bed is a running controller, behind a proxy, on a cluster that holds only one test's objects.
type bed struct {
	harness.T
	cluster    *sandbox.Cluster
	proxy      *harness.Proxy
	controller harness.Process
}

// start creates the pools worker and master and the objects, and then starts the controller.
func start(t harness.T, objects ...client.Object) *bed {
	t.Helper()
	harness.CleanUpAfter(t)
	b := &bed{T: t, cluster: harness.Cluster(t)}
	b.create(harness.Pool(worker), harness.Pool(master))
	b.create(objects...)
	b.proxy = harness.NewProxy(t, b.cluster.Config)
	b.controller = harness.StartController(t, b.proxy.Kubeconfig)
	b.expect(master, settings{})
	return b
}

// in returns the same bed, reporting to a subtest.
func (b bed) in(t harness.T) *bed {
	b.T = t
	return &b
}

func (b *bed) create(objects ...client.Object) {
	b.Helper()
	harness.Create(b, objects...)
}
func (b *bed) delete(objects ...client.Object) {
	b.Helper()
	harness.Delete(b, objects...)
}
func (b *bed) restart() {
	b.Helper()
	harness.Must(b, b.controller.Restart())
}

// createInTurn lets each CR succeed before creating the next, which fixes their priorities.
func (b *bed) createInTurn(configs ...config) {
	b.Helper()
	for _, c := range configs {
		b.create(c)
		b.succeeds(c)
	}
}

// reload replaces the object with what is stored under its name.
func (b *bed) reload(object client.Object) error {
	return b.cluster.Client.Get(b.Context(), client.ObjectKeyFromObject(object), object)
}

// patch applies a merge patch, written as YAML.
func (b *bed) patch(object client.Object, patch string) {
	b.Helper()
	harness.Must(b, b.cluster.Client.Patch(b.Context(), object, mergePatch(patch)))
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(client.Merge.Type(), harness.Raw(patch).Raw)
}

// expect waits until exactly these settings are in the pool's target, and returns its name.
func (b *bed) expect(pool string, want settings) (target string) {
	b.Helper()
	harness.Eventually(b, fmt.Sprintf("%s has %v", pool, want), func() error {
		name, got, err := b.cluster.Target(b.Context(), pool)
		target = name
		if err == nil && !maps.Equal(got, want) {
			return fmt.Errorf("it has %.200v", got)
		}
		return err
	})
	return target
}

func (b *bed) targetIs(pool, want string) {
	b.Helper()
	if got := harness.MustGet[v1.MachineConfigPool](b, pool).Spec.Configuration.Name; got != want {
		b.Fatalf("the target of %s is %s, want %s", pool, got, want)
	}
}

// recordTargets returns a function that lists each target that the pool has had since now, the present one first.
func (b *bed) recordTargets(pool string) func() []string {
	b.Helper()
	first := harness.Await(b, pool, "is at rest", func(p *v1.MachineConfigPool) error {
		if p.Status.TargetConfig != p.Spec.Configuration.Name {
			return fmt.Errorf("its status has target %q", p.Status.TargetConfig)
		}
		return nil
	})
	watch, err := b.cluster.Client.Watch(b.Context(), &v1.MachineConfigPoolList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: first.ResourceVersion}},
		client.MatchingFields{"metadata.name": pool})
	harness.Must(b, err)
	b.Cleanup(watch.Stop)
	return func() []string {
		b.Helper()
		targets := []string{first.Spec.Configuration.Name}
		marker := first.DeepCopy()
		b.patch(marker, fmt.Sprintf(`metadata: {annotations: {example.com/marker: "%s"}}`, first.ResourceVersion))
		for event := range watch.ResultChan() {
			seen, ok := event.Object.(*v1.MachineConfigPool)
			if !ok {
				break
			}
			targets = append(targets, seen.Spec.Configuration.Name)
			if seen.ResourceVersion == marker.ResourceVersion {
				return slices.Compact(targets)
			}
		}
		b.Fatalf("the watch of %s broke", pool)
		return nil
	}
}

func (b *bed) equal(what string, got []string, want ...string) {
	b.Helper()
	if !slices.Equal(got, want) {
		b.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (b *bed) gone(objects ...client.Object) {
	b.Helper()
	for _, object := range objects {
		harness.Eventually(b, object.GetName()+" is gone", func() error {
			err := b.reload(object)
			if apierrors.IsNotFound(err) {
				return nil
			}
			return errors.Join(err, fmt.Errorf("it has finalizers %q", object.GetFinalizers()))
		})
	}
}

func named(name string) *v1.MachineConfig {
	return &v1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// checkCondition wants a condition of the current generation, with the status and all the words.
func checkCondition(
	object client.Object,
	conditions v1.Conditions,
	conditionType string,
	status metav1.ConditionStatus,
	words ...string,
) error {
	c := conditions.Get(conditionType)
	lacks := func(word string) bool { return !strings.Contains(c.Message, word) }
	if c.Status != status || c.ObservedGeneration != object.GetGeneration() || slices.ContainsFunc(words, lacks) {
		return fmt.Errorf("want %s=%s with %q at generation %d; got %+v",
			conditionType, status, words, object.GetGeneration(), conditions)
	}
	return nil
}

// awaitConfig waits for the check to pass on the stored CR, which it leaves in c.
func (b *bed) awaitConfig(c config, what string, check func(v1.Conditions) error) {
	b.Helper()
	harness.Eventually(b, c.GetName()+" "+what, func() error {
		if err := b.reload(c); err != nil {
			return err
		}
		return check(c.ConfigStatus().Conditions)
	})
}

func (b *bed) succeeds(c config) {
	b.Helper()
	b.awaitConfig(c, "succeeds", func(conditions v1.Conditions) error {
		if conditions.IsTrue(v1.ConditionFailure) {
			return errors.New(conditions.Get(v1.ConditionFailure).Message)
		}
		return errors.Join(
			checkCondition(c, conditions, v1.ConditionSuccess, metav1.ConditionTrue),
			checkCondition(c, conditions, v1.ConditionAccepted, metav1.ConditionTrue))
	})
}

func (b *bed) fails(c config, words ...string) {
	b.Helper()
	b.awaitConfig(c, "fails", func(conditions v1.Conditions) error {
		if conditions.IsTrue(v1.ConditionSuccess) {
			return errors.New("it shows Success")
		}
		return errors.Join(
			checkCondition(c, conditions, v1.ConditionFailure, metav1.ConditionTrue, words...),
			checkCondition(c, conditions, v1.ConditionAccepted, metav1.ConditionFalse))
	})
}

func (b *bed) poolShows(
	pool, conditionType string, status metav1.ConditionStatus, words ...string,
) *v1.MachineConfigPool {
	b.Helper()
	return harness.Await(b, pool, "shows "+conditionType, func(p *v1.MachineConfigPool) error {
		return checkCondition(p, p.Status.Conditions, conditionType, status, words...)
	})
}

func pids(name string, limit int64) *v1.ContainerRuntimeConfig {
	return harness.RuntimeConfig(name, worker, v1.RuntimeSettings{PidsLimit: limit})
}

func kubelet(name, yaml string) *v1.KubeletConfig { return harness.KubeletConfig(name, worker, yaml) }

func pinned[C config](c C, suffix string) C {
	c.SetAnnotations(map[string]string{v1.SuffixAnnotation: suffix})
	return c
}

func (b *bed) pin(c config, suffix string) {
	b.Helper()
	b.patch(c, fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, v1.SuffixAnnotation, suffix))
}
