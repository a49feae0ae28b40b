package config

import (
	"reflect"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func TestEachKindHasOneSequenceAcrossPools(t *testing.T) {
	b := start(t)
	first := kubelet("first", "maxPods: 100")
	second := harness.KubeletConfig("second", master, "maxPods: 200")
	other := pids("other", 100)
	b.createInTurn(first, second, other)
	b.owns(second, "99-master-generated-kubelet-1")
	b.owns(other, runtimeObject)

	t.Log("A gap is not filled, for the newcomer would then lose to an older CR.")
	b.delete(first)
	b.gone(first)
	third := kubelet("third", "maxPods: 300")
	b.createInTurn(third)
	b.owns(third, kubeletObject+"-2")
}

func TestAPinSetsPriority(t *testing.T) {
	b := start(t)
	top, low := pinned(pids("top", 7000), "7"), pinned(pids("low", 3000), "3")
	b.createInTurn(top, low)
	b.owns(low, runtimeObject+"-3")
	before := b.expect(worker, settings{pidsLimit: "7000"})

	targets := b.recordTargets(worker)
	b.pin(low, "900012")
	after := b.expect(worker, settings{pidsLimit: "3000"})
	b.owns(low, runtimeObject+"-900012")
	b.awaitAudit()
	b.equal("targets", targets(), before, after)

	next := pids("next", 1000)
	b.createInTurn(next)
	b.owns(next, runtimeObject+"-900013")
}

func TestSwappingTwoPinsRendersOnce(t *testing.T) {
	for name, between := range map[string]func(b *bed, first config){
		"back to back":                 func(*bed, config) {},
		"after the clash is reported":  func(b *bed, first config) { b.fails(first, "alfa", "bravo") },
		"while the controller is down": func(b *bed, _ config) { b.controller.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			alfa := kubelet("alfa", "{maxPods: 100, podPidsLimit: 1}")
			bravo := kubelet("bravo", "{maxPods: 200, podsPerCore: 2}")
			b.createInTurn(alfa, bravo)
			before := b.expect(worker, settings{"maxPods": "200", "podPidsLimit": "1", "podsPerCore": "2"})
			targets := b.recordTargets(worker)

			b.pin(alfa, "1")
			between(b, alfa)
			b.pin(bravo, "")
			if !b.controller.Running() {
				b.restart()
			}
			after := b.expect(worker, settings{"maxPods": "100", "podPidsLimit": "1", "podsPerCore": "2"})
			b.owns(alfa, kubeletObject+"-1")
			b.owns(bravo, kubeletObject)
			b.succeeds(alfa)
			b.succeeds(bravo)
			b.awaitAudit()
			b.equal("targets", targets(), before, after)
		})
	}
}

func TestAPinOutsideTheSequenceGivesTheRightSpelling(t *testing.T) {
	c := pids("limit", 2048)
	b := start(t, c)
	target := b.expect(worker, settings{pidsLimit: "2048"})
	for pin, word := range map[string]string{"10": "900010", "03": "3", "high": "900010", "-1": "900010"} {
		b.pin(c, pin)
		b.fails(c, "mc-name-suffix", pin, word)
		b.owns(c, runtimeObject)
		b.equal("the pin", []string{c.Annotations[v1.SuffixAnnotation]}, pin)
		b.targetIs(worker, target)
	}
	b.pin(c, "900010")
	b.succeeds(c)
	b.owns(c, runtimeObject+"-900010")
}

func TestTheHolderOfANameKeepsIt(t *testing.T) {
	b := start(t)
	// The claimant is the older CR, and first by name. The holder can win only by having the name already.
	claimant, holder := pids("claimant", 1000), pids("holder", 2000)
	b.createInTurn(claimant, holder)
	target := b.expect(worker, settings{pidsLimit: "2000"})
	newcomer := pinned(pids("newcomer", 3000), "1")
	b.create(newcomer)
	b.fails(newcomer, "newcomer", "holder")
	b.delete(newcomer)
	b.gone(newcomer)

	b.pin(claimant, "1")
	b.fails(claimant, "claimant", "holder")
	b.succeeds(holder)
	b.owns(holder, runtimeObject+"-1")
	b.owns(claimant, runtimeObject)
	b.targetIs(worker, target)

	b.delete(holder)
	b.succeeds(claimant)
	b.owns(claimant, runtimeObject+"-1")
	b.expect(worker, settings{pidsLimit: "1000"})
	b.awaitAudit()
}

func TestAnAdminsObjectIsNeverOverwritten(t *testing.T) {
	theirs := harness.FileLayer(kubeletObject+"-3", worker, "/etc/theirs", "kept")
	claimant := pinned(kubelet("claimant", "maxPods: 100"), "3")
	b := start(t, theirs, claimant)
	b.fails(claimant, theirs.Name)
	b.delete(claimant)
	b.gone(claimant)

	next := kubelet("next", "maxPods: 200")
	b.createInTurn(next)
	b.owns(next, kubeletObject+"-4")
	b.expect(worker, settings{"maxPods": "200", "/etc/theirs": "kept"})
	got := harness.MustGet[v1.MachineConfig](t, theirs.Name)
	if got.ResourceVersion != theirs.ResourceVersion || !reflect.DeepEqual(got.Spec, theirs.Spec) {
		t.Errorf("the admin's object became %+v", got)
	}
}

func TestADroppedSuffixIsRecovered(t *testing.T) {
	b := start(t)
	configs := []config{pids("first", 1000), pids("second", 2000), pids("third", 3000)}
	b.createInTurn(configs...)
	target := b.expect(worker, settings{pidsLimit: "3000"})
	targets := b.recordTargets(worker)
	check := func() {
		t.Helper()
		suffixes := b.awaitAudit()
		b.equal("suffixes", []string{suffixes["first"], suffixes["second"], suffixes["third"]}, "", "1", "2")
	}

	b.patch(configs[1], `metadata: {annotations: null}`)
	check()

	t.Log("kubectl replace drops the finalizers too.")
	b.controller.Kill()
	for _, replacement := range []config{pids("second", 2000), pids("first", 1000)} {
		stored := harness.MustGet[v1.ContainerRuntimeConfig](t, replacement.GetName())
		replacement.SetResourceVersion(stored.ResourceVersion)
		harness.Must(t, b.cluster.Client.Update(t.Context(), replacement))
	}
	b.restart()
	check()
	b.equal("targets", targets(), target)
}
