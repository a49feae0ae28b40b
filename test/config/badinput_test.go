package config

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// stillServes shows that objects of every kind are still rendered, in a pool that has nothing wrong with it.
func (b *bed) stillServes() {
	b.Helper()
	probes := []client.Object{
		harness.Pool("probe"),
		harness.KubeletConfig("probe", "probe", "maxPods: 42"),
		harness.RuntimeConfig("probe", "probe", v1.RuntimeSettings{PidsLimit: 42}),
		harness.FileLayer("probe", "probe", "/etc/probe", "42"),
	}
	b.create(probes...)
	b.expect("probe", settings{"maxPods": "42", pidsLimit: "42", "/etc/probe": "42"})
	b.delete(probes...)
	b.gone(probes...)
}

func TestAnInvalidConfigHoldsItsPoolAndHidesNoOther(t *testing.T) {
	b := start(t, harness.Pool(infra, worker))
	for name, c := range map[string]struct {
		bad   config
		words []string
	}{
		"a typo":           {kubelet("bad", "maxPod: 500"), []string{"spec.kubeletConfig.maxPod", "maxPods"}},
		"a wrong type":     {kubelet("bad", "maxPods: lots"), []string{"spec.kubeletConfig.maxPods"}},
		"a number too big": {kubelet("bad", "maxPods: 99999999999"), []string{"spec.kubeletConfig.maxPods"}},
		"no quantity": {
			harness.RuntimeConfig("bad", worker, v1.RuntimeSettings{OverlaySize: "1e1.5"}),
			[]string{"overlaySize", "1e1.5"},
		},
		"an endless size": {
			harness.RuntimeConfig("bad", worker, v1.RuntimeSettings{LogSizeMax: "1e999999999"}),
			[]string{"logSizeMax"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := b.in(t)
			others := []client.Object{kubelet("good", "maxPods: 200"), pids("good-too", 2048)}
			b.create(c.bad)
			b.create(others...)
			b.fails(c.bad, c.words...)
			b.owns(c.bad)
			b.expect(worker, settings{"maxPods": "200", pidsLimit: "2048"})
			for _, pool := range []string{worker, infra} {
				b.poolShows(pool, v1.ConditionDegraded, metav1.ConditionTrue, c.bad.ConfigKind(), "bad")
			}
			b.poolShows(master, v1.ConditionDegraded, metav1.ConditionFalse)

			b.delete(c.bad)
			b.poolShows(worker, v1.ConditionDegraded, metav1.ConditionFalse)
			b.delete(others...)
			b.gone(append(others, c.bad)...)
		})
	}
}

func TestAConfigMadeInvalidKeepsItsLastGoodObject(t *testing.T) {
	c := kubelet("edited", "maxPods: 200")
	b := start(t, c)
	before := b.expect(worker, settings{"maxPods": "200"})
	targets := b.recordTargets(worker)

	b.patch(c, `spec: {kubeletConfig: {maxPods: 300, podPidLimit: 4096}}`)
	b.fails(c, "podPidLimit", "podPidsLimit")
	b.patch(c, `spec: {kubeletConfig: {podPidLimit: null}, `+
		`machineConfigPoolSelector: {matchExpressions: [{key: a, operator: Near}]}}`)
	b.fails(c, "machineConfigPoolSelector")
	b.restart()
	b.create(pids("other", 2048))
	withOther := b.expect(worker, settings{"maxPods": "200", pidsLimit: "2048"})
	b.owns(c, kubeletObject)
	b.poolShows(worker, v1.ConditionDegraded, metav1.ConditionFalse)

	b.patch(c, `spec: {machineConfigPoolSelector: {matchExpressions: null}}`)
	b.succeeds(c)
	fixed := b.expect(worker, settings{"maxPods": "300", pidsLimit: "2048"})
	b.equal("targets", targets(), before, withOther, fixed)
}

const secret = "hunter2hunter2"

func withFile(file string) string {
	return "{ignition: {version: 3.5.0}, storage: {files: [" + file + "]}}"
}

// bomb is a gzip stream that expands to 512 MiB.
func bomb(t *testing.T) string {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, err := w.Write(make([]byte, 1<<20))
	harness.Must(t, err)
	harness.Must(t, w.Close())
	return base64.StdEncoding.EncodeToString(bytes.Repeat(member.Bytes(), 512))
}

func TestABadLayerKeepsTheLastGoodTarget(t *testing.T) {
	b := start(t, pids("limit", 2048))
	target := b.expect(worker, settings{pidsLimit: "2048"})
	targets := b.recordTargets(worker)
	for name, c := range map[string]struct{ ignition, field string }{
		"no version":         {`{}`, "version"},
		"an unknown version": {`ignition: {version: 3.6.0}`, "version"},
		"a wrong type":       {`{ignition: {version: 3.5.0}, storage: {files: everything}}`, "files"},
		"a relative path":    {withFile(`{path: etc/motd, contents: {inline: ` + secret + `}}`), "path"},
		"bad base64": {
			withFile(`{path: /etc/motd, contents: {source: "data:;base64,` + secret + `!"}}`), "contents",
		},
		"not gzip": {
			withFile(`{path: /etc/motd, contents: {compression: gzip, source: "data:,` + secret + `"}}`), "contents",
		},
		"a gzip bomb": {
			withFile(`{path: /etc/motd, contents: {compression: gzip, source: "data:;base64,` + bomb(t) + `"}}`),
			"contents",
		},
		"kubeadm's kubeconfig": {
			withFile(`{path: /etc/kubernetes/kubelet.conf, contents: {inline: ` + secret + `}}`),
			"/etc/kubernetes/kubelet.conf",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := b.in(t)
			bad := harness.Layer("50-bad", worker, c.ignition)
			b.create(bad)
			b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue, bad.Name, c.field)
			b.poolShows(worker, v1.ConditionDegraded, metav1.ConditionTrue)
			b.stillServes()
			if strings.Contains(b.published()+b.controller.Log(), secret) {
				t.Error("a file's contents are in a condition, an event or the log")
			}
			b.delete(bad)
			b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionFalse)
		})
	}
	b.equal("targets", targets(), target)
	if peak := b.controller.Usage(t).PeakRSS; peak > 400<<20 {
		t.Errorf("the controller grew to %d MiB", peak>>20)
	}
}

func TestAResultTooLargeToStoreNamesTheLargestLayers(t *testing.T) {
	b := start(t, pids("limit", 2048))
	target := b.expect(worker, settings{pidsLimit: "2048"})
	b.controller.Kill()
	random := rand.NewChaCha8([32]byte{})
	for name, size := range map[string]int{"50-large": 600 << 10, "60-largest": 900 << 10} {
		noise := make([]byte, size)
		_, _ = random.Read(noise) // It cannot fail.
		encoded := base64.StdEncoding.EncodeToString(noise)
		file := fmt.Sprintf(`{path: /opt/%s, contents: {source: "data:;base64,%s"}}`, name, encoded)
		b.create(harness.Layer(name, worker, withFile(file)))
	}
	b.restart()
	b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionTrue, "50-large", "60-largest")
	b.stillServes()
	b.targetIs(worker, target)

	b.delete(named("50-large"))
	if b.poolShows(worker, v1.ConditionRenderDegraded, metav1.ConditionFalse).Spec.Configuration.Name == target {
		t.Error("the layer that fits was not rendered")
	}
}

// One object that the Go types cannot hold would fail the whole list it is in. So each of these must be
// refused by the schema, or else leave the controller able to start and to serve the others.
func TestNoStoredObjectBlindsTheController(t *testing.T) {
	b := start(t)
	b.controller.Kill()
	deep := strings.Repeat("{a: ", 2000) + "b" + strings.Repeat("}", 2000)
	var stored []*unstructured.Unstructured
	for i, c := range [][2]string{
		{v1.KindContainerRuntimeConfig, selectsWorker + `, containerRuntimeConfig: {overlaySize: "1e1.5"}`},
		{v1.KindContainerRuntimeConfig, selectsWorker + `, containerRuntimeConfig: {overlaySize: 1.0e+30}`},
		{v1.KindContainerRuntimeConfig, selectsWorker + `, containerRuntimeConfig: {pidsLimit: 9223372036854775808}`},
		{v1.KindContainerRuntimeConfig, selectsWorker + `, containerRuntimeConfig: {pidsLimit: 1.0e+21}`},
		{v1.KindContainerRuntimeConfig, `machineConfigPoolSelector: {matchLabels: {"not a key": "-"}}, ` +
			`containerRuntimeConfig: {}`},
		{v1.KindKubeletConfig, selectsWorker + `, logLevel: 4294967296`},
		{v1.KindKubeletConfig, selectsWorker +
			`, kubeletConfig: {evictionHard: {memory.available: "1e999999999"}, syncFrequency: soon}`},
		{v1.KindKubeletConfig, selectsWorker +
			`, kubeletConfig: {reservedMemory: [{numaNode: 0, limits: {memory: "1e999999999"}}]}`},
		{v1.KindKubeletConfig, selectsWorker + `, kubeletConfig: ` + deep},
		{v1.KindMachineConfigPool, `maxUnavailable: 4294967296`},
		{v1.KindMachineConfigPool, `rollout: {historyLimit: 4294967296}`},
		{v1.KindMachineConfigPool, `rollout: {settleTime: soon, drainTimeout: -1h, ` +
			`windows: [{cron: "61 * * * *", duration: "", timeZone: Mars}]}`},
		{v1.KindMachineConfigPool, `machineConfigSelector: {matchExpressions: [{key: a, operator: Near}]}, ` +
			`nodeSelector: {matchLabels: {"?": "?"}}`},
		{v1.KindMachineConfig, `config: ` + deep},
		{v1.KindMachineConfig, `config: {ignition: {version: 3.5.0}, ` +
			`storage: {files: [null, {path: /a, mode: 1.0e+30}]}}`},
	} {
		object := manifest(c[0], fmt.Sprint("odd-", i), c[1])
		object.SetLabels(map[string]string{v1.RoleLabel: worker})
		if err := b.cluster.Client.Create(t.Context(), object); !apierrors.IsInvalid(err) {
			harness.Must(t, err)
			stored = append(stored, object)
		}
	}
	for _, object := range stored {
		for _, status := range []string{
			`conditions: [{type: Success, status: "True", reason: R, message: "", ` +
				`lastTransitionTime: "2026-01-01t00:00:00z"}]`,
			`machineCount: 4294967296`,
			`observedGeneration: 9223372036854775808`,
		} {
			err := b.cluster.Client.Status().Patch(t.Context(), object, mergePatch("status: {"+status+"}"))
			if !apierrors.IsInvalid(err) {
				harness.Must(t, client.IgnoreNotFound(err)) // A MachineConfig has no status.
			}
		}
	}
	if len(stored) == 0 {
		t.Fatal("every object was refused, so this shows nothing")
	}
	b.restart()
	b.stillServes()
	for _, object := range stored {
		b.delete(object)
		b.gone(object)
	}
}
