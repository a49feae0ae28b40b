package config

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// The controller dies straight after its first write, then its second, and so on, each time without hearing the reply.
func TestKilledInMidBurst(t *testing.T) {
	b := start(t)
	for _, fatal := range []int32{1, 2, 3, 5, 8, 12} {
		var writes atomic.Int32
		dead := make(chan struct{})
		b.proxy.Intercept(func(r harness.Request) harness.Fault {
			if !r.IsWrite() {
				return harness.Fault{}
			}
			n := writes.Add(1)
			if n == fatal+1 {
				b.controller.Kill()
				close(dead)
			}
			return harness.Fault{DropReply: n == fatal}
		})
		configs, effect := distinct(fmt.Sprint("before", fatal), 6)
		b.createAtOnce(configs...)
		select {
		case <-dead:
		case <-time.After(harness.Patience):
			t.Fatalf("the controller made only %d writes", writes.Load())
		}
		b.proxy.Intercept(nil)
		recoverFromDowntime(b, configs, effect)
	}
}

// recoverFromDowntime deletes two CRs and creates two while the controller is down.
func recoverFromDowntime(b *bed, configs []config, effect settings) {
	for _, c := range configs[:2] {
		b.delete(c)
		delete(effect, "staticPodURLHeader."+c.GetName())
	}
	recorded := map[string]string{}
	for _, c := range configs[2:] {
		harness.Must(b, b.reload(c))
		if suffix, ok := c.GetAnnotations()[v1.SuffixAnnotation]; ok {
			recorded[c.GetName()] = suffix
		}
	}
	late, lateEffect := distinct("late", 2)
	b.create(late[1], late[0])
	maps.Copy(effect, lateEffect)

	b.restart()
	b.expect(worker, effect)
	suffixes := b.awaitAudit()
	for _, c := range configs[2:] {
		was, had := recorded[c.GetName()]
		now := suffixes[c.GetName()]
		changed := had && now != was
		if changed || rank(now) > rank(suffixes["late-01"]) {
			b.Fatalf("the suffixes went from %v to %v", recorded, suffixes)
		}
	}
	if rank(suffixes["late-00"]) < rank(suffixes["late-01"]) {
		b.Fatalf("late-00 was created after late-01, and the suffixes are %v", suffixes)
	}
	harness.Must(b, b.cluster.Client.DeleteAllOf(b.Context(), &v1.KubeletConfig{}))
	b.expect(worker, settings{})
	b.awaitAudit()
}

func TestEveryWriteMayFail(t *testing.T) {
	for name, fault := range map[string]harness.Fault{
		"409":        {Status: http.StatusConflict},
		"429":        {Status: http.StatusTooManyRequests},
		"500":        {Status: http.StatusInternalServerError},
		"lost reply": {DropReply: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			var seen sync.Map
			b.proxy.Intercept(func(r harness.Request) harness.Fault {
				if _, again := seen.LoadOrStore(r.String(), true); again || !r.IsWrite() {
					return harness.Fault{}
				}
				return fault
			})
			configs, effect := distinct("config", 2)
			b.createAtOnce(configs...)
			b.expect(worker, effect)
			b.equal("suffixes", slices.Sorted(maps.Values(b.awaitAudit())), "", "1")
			seen.Clear()
			b.delete(configs[0], configs[1])
			b.expect(worker, settings{})
			b.awaitAudit()
		})
	}
}

// Someone else changes each object just before the controller's first write to it, so the conflicts are real.
func TestAConflictIsRetriedAtOnceAndQuietly(t *testing.T) {
	b := start(t)
	var seen sync.Map
	b.proxy.Intercept(func(r harness.Request) harness.Fault {
		rival := map[string]client.Object{
			"kubeletconfigs":     kubelet(r.Name, ""),
			"machineconfigpools": harness.Pool(r.Name),
		}[r.Resource]
		if _, again := seen.LoadOrStore(r.String(), true); !again && r.IsWrite() && rival != nil {
			patch := mergePatch(fmt.Sprintf(`metadata: {annotations: {example.com/rival: "%d"}}`, r.Time.UnixNano()))
			if err := b.cluster.Client.Patch(t.Context(), rival, patch); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		}
		return harness.Fault{}
	})
	configs, effect := distinct("config", 5)
	b.createInTurn(configs...)
	b.expect(worker, effect)
	b.awaitAudit()

	// A busy machine may delay any retry, but only a sleep delays all of them.
	writes := b.proxy.Requests().Writes()
	quickest := time.Hour
	for i, w := range writes {
		retry := slices.IndexFunc(writes[i+1:], func(r harness.Request) bool {
			return r.Resource == w.Resource && r.Name == w.Name
		})
		if w.Status == http.StatusConflict && retry >= 0 {
			quickest = min(quickest, writes[i+1+retry].Time.Sub(w.Time))
		}
	}
	if len(writes.Conflicts()) < len(configs) || quickest > 250*time.Millisecond {
		t.Errorf("%d conflicts, of which the quickest was retried after %s: %v",
			len(writes.Conflicts()), quickest, writes)
	}
	b.equal("errors in the log", b.controller.LoggedErrors())
}

func TestAStaleCacheSharesNoSuffix(t *testing.T) {
	for _, stale := range []string{"kubeletconfigs", "machineconfigs", "machineconfigpools"} {
		t.Run(stale, func(t *testing.T) {
			b := start(t)
			// The cache goes stale at the first write, so the controller does not see even its own.
			releases := make(chan func(), 1)
			delay := sync.OnceFunc(func() { releases <- b.proxy.StallWatches(stale) })
			b.proxy.Intercept(func(r harness.Request) harness.Fault {
				if r.IsWrite() && r.Resource == "kubeletconfigs" {
					delay()
				}
				return harness.Fault{}
			})
			configs, effect := distinct("config", 4)
			for i, c := range configs {
				b.create(c)
				b.create(harness.Layer(fmt.Sprint("50-nudge-", i), worker, ""))
				b.patch(harness.Pool(worker), fmt.Sprintf(`metadata: {labels: {nudge: "%d"}}`, i))
			}
			b.awaitConfig(configs[0], "has a suffix", func(v1.Conditions) error {
				if len(configs[0].GetFinalizers()) == 0 {
					return fmt.Errorf("it has annotations %v", configs[0].GetAnnotations())
				}
				return nil
			})
			b.quiet()
			b.proxy.CutWatches()
			release := <-releases
			release()
			b.expect(worker, effect)
			suffixes := b.awaitAudit()
			got := []string{suffixes["config-00"], suffixes["config-01"], suffixes["config-02"], suffixes["config-03"]}
			b.equal("suffixes", got, "", "1", "2", "3")
		})
	}
}

func TestANewConfigGoesAboveAnObjectThatTheCacheLacks(t *testing.T) {
	b := start(t)
	b.quiet()
	b.proxy.Reset()
	release := b.proxy.StallWatches("machineconfigs")
	c := kubelet("new", "maxPods: 200")
	b.create(harness.Layer(kubeletObject+"-5", worker, ""), c)
	harness.Eventually(t, "the controller has reacted to the CR", func() error {
		if len(b.proxy.Requests().For("kubeletconfigs")) == 0 {
			return errors.New("it has made no request")
		}
		return nil
	})
	b.quiet()
	release()
	b.owns(c, kubeletObject+"-6")
}

func TestNoRenderFromAnIncompleteView(t *testing.T) {
	b := start(t, harness.Pool(infra, worker), kubelet("old", "maxPods: 200"))
	before := b.expect(infra, settings{"maxPods": "200"})
	b.awaitAudit()
	targets := b.recordTargets(infra)

	b.controller.Kill()
	b.create(harness.FileLayer("50-motd", infra, "/etc/motd", "hello"), pids("inherited", 2048),
		harness.FileLayer("50-master", master, "/etc/motd", "hello"))
	// One cache is slow to fill, and the inherited CR's object cannot be stored.
	b.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Resource == "kubeletconfigs" && !r.IsWrite() {
			time.Sleep(300 * time.Millisecond)
		}
		if r.IsWrite() && r.Name == runtimeObject {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{}
	})
	b.restart()
	b.expect(master, settings{"/etc/motd": "hello"}) // A pool that lacks nothing is not delayed.
	b.quiet()
	b.targetIs(infra, before)

	b.proxy.Intercept(nil)
	after := b.expect(infra, settings{"maxPods": "200", pidsLimit: "2048", "/etc/motd": "hello"})
	b.equal("targets", targets(), before, after)
}

func TestTheControllerOutlivesTheAPIServer(t *testing.T) {
	b := start(t, pids("limit", 2048))
	b.expect(worker, settings{pidsLimit: "2048"})
	harness.Must(t, b.cluster.RestartAPIServer(t.Context()))
	b.create(kubelet("after", "maxPods: 200"))
	b.expect(worker, settings{pidsLimit: "2048", "maxPods": "200"})
	b.awaitAudit()
}
