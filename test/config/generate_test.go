package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// manifest is an object of the API exactly as typed, which the Go types would tidy.
func manifest(kind, name, spec string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}",
		v1.GroupVersion, kind, name, spec)
	if err := object.UnmarshalJSON(harness.Raw(text).Raw); err != nil {
		panic(err)
	}
	return object
}

var selectsWorker = fmt.Sprintf(`machineConfigPoolSelector: {matchLabels: {%s: ""}}`, harness.PoolLabel(worker))

func TestKubeletConfigsComposeKeyByKey(t *testing.T) {
	b := start(t)
	low := kubelet("low", `{maxPods: 200, podPidsLimit: 4096, `+
		`evictionHard: {memory.available: 200Mi, nodefs.available: 10%}}`)
	high := kubelet("high", `{maxPods: 300, serializeImagePulls: false, `+
		`evictionHard: {memory.available: 500Mi, imagefs.available: 20%}}`)
	b.createInTurn(low, high)
	b.expect(worker, settings{
		"maxPods":                        "300",
		"podPidsLimit":                   "4096",
		"serializeImagePulls":            "false",
		"evictionHard.memory.available":  "500Mi",
		"evictionHard.nodefs.available":  "10%",
		"evictionHard.imagefs.available": "20%",
	})
	overridden := func(want ...v1.Override) {
		t.Helper()
		b.awaitConfig(low, "lists what it loses", func(v1.Conditions) error {
			if !slices.Equal(low.Status.Overridden, want) {
				return fmt.Errorf("got %v, want %v", low.Status.Overridden, want)
			}
			return nil
		})
	}
	overridden(
		v1.Override{Pool: worker, Setting: "evictionHard.memory.available", By: "KubeletConfig/high"},
		v1.Override{Pool: worker, Setting: "maxPods", By: "KubeletConfig/high"})

	b.delete(high)
	b.expect(worker, settings{
		"maxPods":                       "200",
		"podPidsLimit":                  "4096",
		"evictionHard.memory.available": "200Mi",
		"evictionHard.nodefs.available": "10%",
	})
	overridden()
}

func TestValuesArriveAsTypedAndSpecsAreLeftAlone(t *testing.T) {
	typed := []*unstructured.Unstructured{
		manifest(v1.KindKubeletConfig, "k", selectsWorker+
			`, kubeletConfig: {failSwapOn: false, eventRecordQPS: 0, resolvConf: "",
			syncFrequency: 0s, containerRuntimeEndpoint: "", containerLogMaxSize: 1024Mi, clusterDNS: [10.0.0.10]}`),
		manifest(v1.KindContainerRuntimeConfig, "r", selectsWorker+
			`, containerRuntimeConfig: {pidsLimit: -1, logSizeMax: "0", overlaySize: 1073741824, logLevel: ""}`),
	}
	b := start(t, typed[0].DeepCopy(), typed[1].DeepCopy())
	b.expect(worker, settings{
		"failSwapOn":          "false",
		"eventRecordQPS":      "0",
		"resolvConf":          "",
		"containerLogMaxSize": "1024Mi",
		"clusterDNS":          "[10.0.0.10]",
		pidsLimit:             "-1",
		storageOption:         "[overlay.size=1073741824]",
	})
	b.awaitAudit()
	for _, want := range typed {
		got := want.DeepCopy()
		harness.Must(t, b.reload(got))
		if got.GetGeneration() != 1 || !reflect.DeepEqual(got.Object["spec"], want.Object["spec"]) {
			t.Errorf("generation %d, spec %v; want 1, %v", got.GetGeneration(), got.Object["spec"], want.Object["spec"])
		}
	}
}

func TestSettingsFollowSelectorsAndLabels(t *testing.T) {
	c := pids("limit", 2048)
	b := start(t, c)
	effect := settings{pidsLimit: "2048"}
	b.expect(worker, effect)

	t.Log("The selector moves to another pool.")
	harness.Edit(t, c.Name, func(c *v1.ContainerRuntimeConfig) {
		c.Spec.MachineConfigPoolSelector = harness.Selecting(harness.PoolLabel(master))
	})
	b.expect(master, effect)
	b.expect(worker, settings{})
	b.owns(c, "99-master-generated-containerruntime")

	t.Log("The pool loses its label.")
	harness.Edit(t, master, func(p *v1.MachineConfigPool) { p.Labels = nil })
	b.expect(master, settings{})
	b.fails(c, "pool")
	b.owns(c)

	t.Log("A matching pool appears.")
	late := harness.Pool("late")
	late.Labels[harness.PoolLabel(master)] = ""
	b.create(late)
	b.expect("late", effect)
	b.succeeds(c)

	t.Log("That pool is deleted.")
	b.delete(late)
	b.gone(late, named("99-late-generated-containerruntime"))
	b.fails(c, "pool")
	b.awaitAudit()
}

func TestAnEmptySelectorMatchesNoPool(t *testing.T) {
	absent, empty := pids("absent", 100), pids("empty", 200)
	absent.Spec.MachineConfigPoolSelector = nil
	empty.Spec.MachineConfigPoolSelector = &metav1.LabelSelector{}
	b := start(t, absent, empty, kubelet("good", "maxPods: 200"))
	b.fails(absent, "machineConfigPoolSelector")
	b.fails(empty, "machineConfigPoolSelector")
	b.expect(worker, settings{"maxPods": "200"})
	b.poolShows(worker, v1.ConditionDegraded, metav1.ConditionFalse)
}

func TestOneConfigOnTwoPoolsLeavesAnOlderOneAlone(t *testing.T) {
	b := start(t)
	older := pids("older", 2048)
	both := harness.RuntimeConfig("both", worker, v1.RuntimeSettings{LogLevel: "debug"})
	both.Spec.MachineConfigPoolSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "example.com/absent", Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	b.createInTurn(older, both)
	b.expect(worker, settings{pidsLimit: "2048", logLevel: "debug"})
	b.expect(master, settings{logLevel: "debug"})
	b.owns(older, runtimeObject)
	b.owns(both, "99-master-generated-containerruntime-1", runtimeObject+"-1")
	b.awaitAudit()

	b.delete(both)
	b.expect(worker, settings{pidsLimit: "2048"})
	b.expect(master, settings{})
	b.awaitAudit()
}

func TestGeneratedObjectsAreRepairedWithoutARender(t *testing.T) {
	b := start(t, pids("limit", 2048))
	target := b.expect(worker, settings{pidsLimit: "2048"})
	want := harness.MustGet[v1.MachineConfig](t, runtimeObject)
	targets := b.recordTargets(worker)

	for name, damage := range map[string]func(){
		"deleted":          func() { b.delete(named(runtimeObject)) },
		"emptied":          func() { b.patch(named(runtimeObject), `spec: {config: {storage: null}}`) },
		"added to":         func() { b.patch(named(runtimeObject), `spec: {kernelArguments: [nosmt]}`) },
		"made invalid":     func() { b.patch(named(runtimeObject), `spec: {config: {ignition: {version: nonsense}}}`) },
		"given a new role": func() { b.patch(named(runtimeObject), `metadata: {labels: {`+v1.RoleLabel+`: master}}`) },
		"disowned":         func() { b.patch(named(runtimeObject), `metadata: {ownerReferences: null}`) },
		"edited while the controller is down": func() {
			b.controller.Kill()
			b.patch(named(runtimeObject), `spec: {kernelArguments: [nosmt]}`)
			b.restart()
		},
	} {
		damage()
		harness.Await(t, runtimeObject, "is repaired after being "+name, func(got *v1.MachineConfig) error {
			if !reflect.DeepEqual(got.Spec, want.Spec) || !reflect.DeepEqual(got.Labels, want.Labels) {
				return fmt.Errorf("it has labels %v and spec %+v", got.Labels, got.Spec)
			}
			return nil
		})
		b.awaitAudit()
	}
	b.equal("targets", targets(), target)
	b.expect(master, settings{})
}

func TestOtherFinalizersAreLeftAlone(t *testing.T) {
	c := pids("limit", 2048)
	c.Finalizers = []string{"example.com/backup"}
	b := start(t, c)
	b.expect(worker, settings{pidsLimit: "2048"})
	b.delete(c)
	b.expect(worker, settings{})
	b.awaitConfig(c, "keeps only the other finalizer", func(v1.Conditions) error {
		if !slices.Equal(c.Finalizers, []string{"example.com/backup"}) {
			return fmt.Errorf("it has %q", c.Finalizers)
		}
		return nil
	})
	b.gone(named(runtimeObject))
}

func TestLongPoolNamesGetDistinctFinalizers(t *testing.T) {
	one, two := harness.Pool(strings.Repeat("p", 62)+"1"), harness.Pool(strings.Repeat("p", 62)+"2")
	one.Labels[harness.PoolLabel("long")], two.Labels[harness.PoolLabel("long")] = "", ""
	c := harness.RuntimeConfig(strings.Repeat("c", 253), "long", v1.RuntimeSettings{PidsLimit: 2048})
	b := start(t, one, two, c)
	b.expect(one.Name, settings{pidsLimit: "2048"})
	b.expect(two.Name, settings{pidsLimit: "2048"})
	first, second := "99-"+one.Name+"-generated-containerruntime", "99-"+two.Name+"-generated-containerruntime"
	b.owns(c, first, second)
	if len(c.Finalizers) != 2 || c.Finalizers[0] == c.Finalizers[1] {
		t.Errorf("the finalizers are %q", c.Finalizers)
	}
	b.delete(c)
	b.gone(c, named(first), named(second))
	b.expect(one.Name, settings{})
}

func TestContainerdPoolsTakeOnlyTheLogLevel(t *testing.T) {
	level := harness.RuntimeConfig("level", worker, v1.RuntimeSettings{LogLevel: "debug"})
	b := start(t, level)
	b.expect(worker, settings{logLevel: "debug"})

	harness.Edit(t, worker, func(p *v1.MachineConfigPool) { p.Spec.ContainerRuntime = v1.RuntimeContainerd })
	target := b.expect(worker, settings{"debug.level": "debug"})

	limit := pids("limit", 2048)
	b.create(limit)
	b.fails(limit, "pidsLimit", "podPidsLimit")
	b.owns(limit)
	b.targetIs(worker, target)
}
