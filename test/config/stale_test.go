package config

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// awaitRequest waits until the proxy has answered such a request since its last Reset.
func awaitRequest(t harness.T, proxy *harness.Proxy, what string, matches func(harness.Request) bool) {
	t.Helper()
	harness.Eventually(t, "the controller "+what, func() error {
		if len(proxy.Requests().Where(matches)) == 0 {
			return fmt.Errorf("it has sent %v", proxy.Requests())
		}
		return nil
	})
}

func TestATargetThatTheStatusLacksSurvivesARestart(t *testing.T) {
	b := start(t)
	targets := b.recordTargets(worker)
	first := b.expect(worker, settings{})
	b.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Resource == "machineconfigpools" && r.Subresource == "status" {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{}
	})
	b.create(kubelet("pods", "maxPods: 200"))
	second := b.expect(worker, settings{"maxPods": "200"})
	b.controller.Kill()
	b.proxy.Intercept(nil)

	b.create(harness.Layer("50-bad", worker, "ignition: {version: 9.9.9}"))
	b.restart()
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue)
	b.equal("targets", targets(), first, second)

	t.Log("An export that is applied later does not bring its target back.")
	export := harness.MustGet[v1.MachineConfigPool](t, worker)
	b.patch(named("50-bad"), `spec: {config: null, kernelArguments: [nosmt]}`)
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionFalse)
	third := b.expect(worker, settings{"maxPods": "200"})
	b.patch(named("50-bad"), `spec: {config: {ignition: {version: 9.9.9}}}`)
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue)
	harness.Edit(t, worker, func(p *v1.MachineConfigPool) {
		p.Annotations = export.Annotations
		p.Spec = export.Spec
	})
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue)
	b.targetIs(worker, third)
}

func TestAStandbyWithStaleCachesUndoesNothing(t *testing.T) {
	b := start(t)
	b.controller.Kill()
	leader := harness.StartController(t, b.cluster.Kubeconfig, "--leader-elect")
	edited := pids("edited", 1000)
	b.createInTurn(edited)
	b.proxy.Reset()
	standby := harness.StartController(t, b.proxy.Kubeconfig, "--leader-elect")
	t.Cleanup(func() { harness.Must(t, standby.Stop()) }) // which frees the lease
	stale := []string{"kubeletconfigs", "containerruntimeconfigs", "machineconfigs"}
	for _, resource := range stale {
		awaitRequest(t, b.proxy, "watches "+resource, func(r harness.Request) bool {
			return r.Verb == "watch" && r.Resource == resource
		})
	}
	awaitRequest(t, b.proxy, "stands by", func(r harness.Request) bool { return r.Resource == "leases" })
	release := b.proxy.StallWatches(stale...)
	b.patch(edited, `spec: {containerRuntimeConfig: {pidsLimit: 2000}}`)
	b.create(kubelet("new", "maxPods: 200"))
	target := b.expect(worker, settings{pidsLimit: "2000", "maxPods": "200"})
	targets := b.recordTargets(worker)

	harness.Must(t, leader.Stop())
	awaitRequest(t, b.proxy, "leads", func(r harness.Request) bool {
		return r.Resource == "leases" && r.Verb == "update"
	})
	harness.Consistently(t, time.Second, "the target stays", func() error {
		b.targetIs(worker, target)
		return nil
	})
	release()
	b.delete(edited)
	next := b.expect(worker, settings{"maxPods": "200"})
	b.equal("targets", targets(), target, next)
}

// The CR selects the pool at every moment. A controller that sees either the CR or the pool late
// finds that they do not match.
func TestMovingToAnotherLabelDropsNothing(t *testing.T) {
	for _, late := range []string{"kubeletconfigs", "machineconfigpools"} {
		t.Run(late, func(t *testing.T) {
			pods := kubelet("pods", "maxPods: 200")
			b := start(t, harness.Pool(infra, worker), pods)
			target := b.expect(infra, settings{"maxPods": "200"})
			b.awaitAudit()
			b.quiet()
			targets := b.recordTargets(infra)
			object := harness.MustGet[v1.MachineConfig](t, kubeletObject)

			release := b.proxy.StallWatches(late)
			from, to := harness.PoolLabel(worker), harness.PoolLabel("gold")
			b.patch(harness.Pool(worker), fmt.Sprintf(`metadata: {labels: {%s: ""}}`, to))
			b.patch(pods, fmt.Sprintf(`spec: {machineConfigPoolSelector: {matchLabels: {%s: null, %s: ""}}}`, from, to))
			b.patch(harness.Pool(worker), fmt.Sprintf(`metadata: {labels: {%s: null}}`, from))
			harness.Consistently(t, 500*time.Millisecond, "the object stays", func() error { return b.reload(object) })

			t.Log("Nor does it help the mistake along that someone deletes the object meanwhile.")
			b.delete(object)
			harness.Consistently(t, 500*time.Millisecond, "the target stays", func() error {
				b.targetIs(infra, target)
				return nil
			})
			release()
			harness.Eventually(t, "the object is back", func() error { return b.reload(object) })
			b.succeeds(pods)
			b.equal("targets", targets(), target)
		})
	}
}
