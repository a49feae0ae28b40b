package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func TestACustomPoolOverridesWhatItInherits(t *testing.T) {
	b := start(t, harness.Pool(infra, worker),
		harness.FileLayer("00-infra", infra, "/etc/motd", "infra"),
		harness.FileLayer("50-worker", worker, "/etc/motd", "early"),
		harness.FileLayer("99-z-worker", worker, "/etc/motd", "late"))
	own := harness.KubeletConfig("own", infra, "maxPods: 50")
	inherited := kubelet("inherited", "{maxPods: 200, podPidsLimit: 4096}")
	b.createInTurn(own, inherited)
	b.expect(worker, settings{"/etc/motd": "late", "maxPods": "200", "podPidsLimit": "4096"})
	b.expect(infra, settings{"/etc/motd": "infra", "maxPods": "50", "podPidsLimit": "4096"})

	var sources []string
	for _, source := range harness.MustGet[v1.MachineConfigPool](t, infra).Spec.Configuration.Source {
		sources = append(sources, source.Name)
	}
	b.equal("sources", sources,
		"50-worker", kubeletObject+"-1", "99-z-worker", "00-infra", "99-infra-generated-kubelet")
	b.owns(inherited, kubeletObject+"-1")
	b.awaitConfig(inherited, "lists both pools and its one loss", func(v1.Conditions) error {
		status := inherited.Status
		losses := []v1.Override{{Pool: infra, Setting: "maxPods", By: "KubeletConfig/own"}}
		if !slices.Equal(status.Pools, []string{infra, worker}) || !slices.Equal(status.Overridden, losses) {
			return fmt.Errorf("pools %v, overridden %v", status.Pools, status.Overridden)
		}
		return nil
	})
}

func TestAPoolAlwaysTakesWhatIsGeneratedForIt(t *testing.T) {
	pool := harness.Pool(infra)
	pool.Spec.MachineConfigSelector = nil
	b := start(t, pool, harness.FileLayer("50-motd", infra, "/etc/motd", "not selected"))
	b.expect(infra, settings{})
	b.create(harness.KubeletConfig("own", infra, "maxPods: 50"))
	b.expect(infra, settings{"maxPods": "50"})
}

func TestTheNameDependsOnlyOnWhatNodesGet(t *testing.T) {
	inline := harness.FileLayer("50-inline", worker, "/etc/motd", "hello")
	b := start(t, inline)
	loser, winner := pids("loser", 1000), pids("winner", 2000)
	b.createInTurn(loser, winner)
	first := b.expect(worker, settings{pidsLimit: "2000", "/etc/motd": "hello"})
	targets := b.recordTargets(worker)

	t.Log("An overridden CR goes, and a layer gives way to one of another name, version and encoding.")
	b.delete(loser)
	b.create(harness.Layer("60-encoded", worker,
		`{ignition: {version: 2.2.0}, storage: {files: [`+
			`{filesystem: root, path: /etc/motd, mode: 420, contents: {source: "data:;base64,aGVsbG8="}}]}}`))
	b.delete(inline)
	b.gone(loser)

	t.Log("An edit, and its revert.")
	b.patch(winner, `spec: {containerRuntimeConfig: {pidsLimit: 3000}}`)
	edited := b.expect(worker, settings{pidsLimit: "3000", "/etc/motd": "hello"})
	b.patch(winner, `spec: {containerRuntimeConfig: {pidsLimit: 2000}}`)
	b.expect(worker, settings{pidsLimit: "2000", "/etc/motd": "hello"})
	b.equal("targets", targets(), first, edited, first)
}

func TestAnAppliedTargetIsCorrected(t *testing.T) {
	b := start(t)
	earlier := b.expect(worker, settings{})
	b.create(pids("limit", 2048))
	effect := settings{pidsLimit: "2048"}
	b.expect(worker, effect)
	apply := func() {
		t.Helper()
		for _, value := range []string{"{name: " + earlier + "}", "{name: nonsense}", "null"} {
			b.patch(harness.Pool(worker), "spec: {configuration: "+value+"}")
			b.expect(worker, effect)
		}
	}
	apply()

	t.Log("The same while the pool cannot be rendered, and so has only its last good target to go by.")
	b.create(harness.Layer("50-bad", worker, "ignition: {version: 9.9.9}"))
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue)
	apply()
}

func TestARenderedConfigIsImmutableAndProtected(t *testing.T) {
	b := start(t, pids("limit", 2048))
	effect := settings{pidsLimit: "2048"}
	target := b.expect(worker, effect)
	for _, edit := range []string{`spec: {kernelArguments: [nosmt]}`, `spec: {config: {storage: null}}`, `spec: null`} {
		if err := b.cluster.Client.Patch(t.Context(), named(target), mergePatch(edit)); !apierrors.IsInvalid(err) {
			t.Errorf("the edit %s gave %v", edit, err)
		}
	}

	b.delete(named(target))
	harness.Consistently(t, 300*time.Millisecond, "the target can be read", func() error {
		return b.reload(named(target))
	})

	t.Log("One that is removed by force comes back.")
	b.patch(named(target), `metadata: {finalizers: null}`)
	b.expect(worker, effect)
	b.targetIs(worker, target)
}

func TestKubeletSettingsThatClashNameBothConfigs(t *testing.T) {
	b := start(t, kubelet("ceiling", "{imageGCHighThresholdPercent: 70, imageGCLowThresholdPercent: 60}"))
	target := b.expect(worker, settings{"imageGCHighThresholdPercent": "70", "imageGCLowThresholdPercent": "60"})
	floor := kubelet("floor", "imageGCLowThresholdPercent: 75")
	b.create(floor)
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue,
		"ceiling", "floor", "imageGCLowThresholdPercent")
	b.targetIs(worker, target)
	b.delete(floor)
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionFalse)
}

func TestAnUnknownIgnitionKeyIsAVisibleWarning(t *testing.T) {
	b := start(t, harness.Layer("50-typo", worker,
		`{ignition: {version: 3.2.0}, storage: {files: [{path: /etc/motd, mdoe: 384, contents: {inline: hello}}]}}`))
	b.expect(worker, settings{"/etc/motd": "hello"})
	harness.Eventually(t, "kubectl describe would show the key", func() error {
		if !strings.Contains(b.published(), "mdoe") {
			return errors.New("no event or condition names it")
		}
		return nil
	})
}

// published is the text of all events, and of the metadata and status of pools and CRs.
func (b *bed) published() string {
	b.Helper()
	var events corev1.EventList
	var pools v1.MachineConfigPoolList
	harness.Must(b, b.cluster.Client.List(b.Context(), &events))
	harness.Must(b, b.cluster.Client.List(b.Context(), &pools))
	var text strings.Builder
	for _, event := range events.Items {
		fmt.Fprintln(&text, event.Message)
	}
	for _, pool := range pools.Items {
		fmt.Fprintln(&text, pool.Annotations, pool.Status)
	}
	for _, c := range harness.Configs(b) {
		fmt.Fprintln(&text, c.GetAnnotations(), c.ConfigStatus())
	}
	return text.String()
}
