package config

import (
	"fmt"
	"testing"
	"time"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// quiet waits until the controller has stopped writing.
func (b *bed) quiet() {
	b.Helper()
	b.proxy.AwaitQuiet(b)
}

func TestAHundredPassesKeepOneOwnerAndOneFinalizer(t *testing.T) {
	busy := kubelet("busy", "maxPods: 10")
	b := start(t, busy, pids("idle", 2048))
	b.awaitAudit()
	idle := harness.MustGet[v1.MachineConfig](t, runtimeObject)
	for pass := range 100 {
		b.patch(busy, fmt.Sprintf("spec: {kubeletConfig: {maxPods: %d}}", 100+pass%2))
		b.succeeds(busy)
	}
	b.expect(worker, settings{"maxPods": "101", pidsLimit: "2048"})
	b.awaitAudit()
	if got := harness.MustGet[v1.MachineConfig](t, runtimeObject); got.ResourceVersion != idle.ResourceVersion {
		t.Errorf("the other CR's object was written: %+v", got)
	}
	types := map[string]bool{}
	for _, condition := range busy.Status.Conditions {
		if types[condition.Type] {
			t.Errorf("condition %s is there twice", condition.Type)
		}
		types[condition.Type] = true
	}
}

func TestAtRestTheControllerWritesNothing(t *testing.T) {
	good := kubelet("good", "maxPods: 100")
	overriding := kubelet("overriding", "maxPods: 200")
	invalid := kubelet("invalid", "maxPod: 1")
	unmatched := harness.KubeletConfig("unmatched", "nowhere", "maxPods: 300")
	b := start(t, harness.Pool(infra, worker), good, overriding, invalid, unmatched,
		harness.Layer("50-bad", infra, "ignition: {version: 9.9.9}"),
		harness.FileLayer("50-motd", worker, "/etc/motd", "hello"))
	b.expect(worker, settings{"maxPods": "200", "/etc/motd": "hello"})
	b.awaitAudit()
	b.quiet()
	b.proxy.Reset()

	t.Log("Changes that mean nothing, then a clean restart.")
	const touch = `metadata: {annotations: {example.com/note: hello}}`
	for _, c := range harness.Configs(b) {
		b.patch(c, touch)
	}
	for _, object := range harness.MachineConfigs(b) {
		b.patch(&object, touch)
	}
	b.patch(harness.Pool(worker), touch)
	noWrites := func() error {
		if writes := b.proxy.Requests().Writes(); len(writes) > 0 {
			return fmt.Errorf("%v", writes)
		}
		return nil
	}
	harness.Consistently(t, 500*time.Millisecond, "nothing is written", noWrites)
	harness.Must(t, b.controller.Stop())
	b.proxy.Reset()
	b.restart()
	harness.Eventually(t, "the controller watches again", func() error {
		watches := b.proxy.Requests().Where(func(r harness.Request) bool { return r.Verb == "watch" })
		resources := []string{"kubeletconfigs", "containerruntimeconfigs", "machineconfigs", "machineconfigpools"}
		for _, resource := range resources {
			if len(watches.For(resource)) == 0 {
				return fmt.Errorf("no watch of %s", resource)
			}
		}
		return nil
	})
	harness.Consistently(t, time.Second, "nothing is written", noWrites)

	t.Log("It was silent, not dead.")
	b.delete(overriding)
	b.expect(worker, settings{"maxPods": "100", "/etc/motd": "hello"})
}

func TestAnEditCostsAtMostEightWritesAndNoConflict(t *testing.T) {
	c := kubelet("edited", "maxPods: 100")
	b := start(t, c)
	b.awaitAudit()
	b.quiet()
	for maxPods := 101; maxPods <= 105; maxPods++ {
		b.proxy.Reset()
		b.patch(c, fmt.Sprintf("spec: {kubeletConfig: {maxPods: %d}}", maxPods))
		b.expect(worker, settings{"maxPods": fmt.Sprint(maxPods)})
		b.succeeds(c)
		b.quiet()
		if writes := b.proxy.Requests().Writes(); len(writes) > 8 || len(writes.Conflicts()) > 0 {
			t.Fatalf("%d writes: %v", len(writes), writes)
		}
	}
}
