//go:build integrations

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/pkg/agent/system"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

func load(t harness.T, file string, into any) {
	data, err := os.ReadFile(filepath.Join(harness.Root(t), file))
	harness.Must(t, err)
	harness.Must(t, yaml.Unmarshal(data, into))
}

func TestIntegrationAlerts(t *testing.T) {
	var manifest struct{ Spec any }
	load(t, "install/monitoring/alerts.yaml", &manifest)
	rules, err := yaml.Marshal(manifest.Spec)
	harness.Must(t, err)
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS("testdata")))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o644))
	result := harness.Exec(t, "", os.Getenv("PROMTOOL"), "test", "rules", filepath.Join(dir, "alerts_test.yaml"))
	if result.ExitCode != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

func TestIntegrationFluxSeesNoDrift(t *testing.T) {
	s := newSite(t, "a")
	flux := func(args ...string) harness.Result {
		return harness.Exec(s, "", os.Getenv("FLUX"), append(args, "--kubeconfig", s.Kubeconfig)...)
	}
	exported := s.succeed(flux("install", "--export", "--components=kustomize-controller"))
	for manifest := range strings.SplitSeq(exported, "\n---\n") {
		if strings.Contains(manifest, "\nkind: CustomResourceDefinition\n") {
			s.kubectl(manifest, "create", "-f", "-")
		}
	}
	s.kubectl("", "wait", "crd", "--all", "--for=condition=Established")
	var shipped unstructured.Unstructured
	load(t, "install/gitops/flux-kustomization.yaml", &shipped)
	shipped.SetNamespace(metav1.NamespaceDefault)
	shipped.SetName("tracked")
	harness.Must(t, s.Client.Create(t.Context(), &shipped, client.FieldValidation("Strict")))

	dir := s.repository()
	s.sync(dir, "--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
	diff := []string{"diff", "kustomization", "tracked", "--namespace=default", "--path", dir, "--progress-bar=false"}
	s.succeed(flux(diff...))
	harness.Edit(s, "pods", func(config *v1.KubeletConfig) { config.Spec.KubeletConfig = harness.Raw("maxPods: 43") })
	if result := flux(diff...); !strings.Contains(result.Stdout, "KubeletConfig/pods drifted") {
		t.Errorf("a real edit gave %+v", result)
	}
}

// argoHealth runs the shipped script in Argo CD's interpreter, with as few libraries as it opens.
func argoHealth(t harness.T, object *unstructured.Unstructured) string {
	var settings corev1.ConfigMap
	load(t, "install/gitops/argocd-cm.yaml", &settings)
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	key := "resource.customizations.health." + object.GroupVersionKind().Group + "_" + object.GetKind()
	harness.Must(t, state.DoString(settings.Data[key]))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}

// fluxHealth evaluates the shipped expressions in Flux's order, and answers in Argo CD's words.
// Flux goes on waiting after an error, which an object with no status yet gives.
func fluxHealth(t harness.T, object *unstructured.Unstructured) string {
	var kustomization struct {
		Spec struct{ HealthCheckExprs []map[string]string }
	}
	load(t, "install/gitops/flux-kustomization.yaml", &kustomization)
	observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	if !found || observed != object.GetGeneration() {
		return "Progressing"
	}
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.HomogeneousAggregateLiterals())
	harness.Must(t, err)
	isTrue := func(expression string) bool {
		parsed, issues := env.Parse(expression)
		harness.Must(t, issues.Err())
		program, err := env.Program(parsed)
		harness.Must(t, err)
		result, _, err := program.Eval(object.Object)
		harness.Must(t, err)
		return result.Value().(bool)
	}
	for _, check := range kustomization.Spec.HealthCheckExprs {
		switch {
		case check["kind"] != object.GetKind():
		case isTrue(check["failed"]):
			return "Degraded"
		case isTrue(check["current"]):
			return "Healthy"
		}
	}
	return "Progressing"
}

func TestIntegrationHealthMeansInEffect(t *testing.T) {
	s := newSite(t, "a", "b")
	awaitHealth := func(want string, names ...string) {
		t.Helper()
		for _, name := range names {
			harness.Eventually(t, name+" is "+want, func() error {
				var object unstructured.Unstructured
				harness.Must(t, object.UnmarshalJSON([]byte(s.kubectl("", "get", name, "-o", "json"))))
				argo, flux := argoHealth(t, &object), fluxHealth(t, &object)
				wantOfFlux := strings.Replace(want, "Suspended", "Progressing", 1)
				return expect(argo == want && flux == wantOfFlux,
					"Argo CD says %s and Flux %s of %v", argo, flux, object.Object["status"])
			})
		}
	}
	const pool, kubelet = "mcp/worker", "kubeletconfig/pods"
	all := []string{pool, kubelet, "ctrcfg/logs", "imagetagmirrorset/tags", "imagedigestmirrorset/digests"}
	first := s.awaitUpdated()
	s.controller.Kill()
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	harness.Create(s, objects()[1], harness.RuntimeConfig("logs", worker, v1.RuntimeSettings{LogLevel: "debug"}),
		harness.TagMirrors("tags", "one.test mirror.test"), harness.DigestMirrors("digests", "two.test mirror.test"))
	awaitHealth("Progressing", all...)
	harness.Must(t, s.controller.Restart())
	awaitHealth("Suspended", all...)

	// One node of two is not enough.
	s.kubectl("", "annotate", "node", "b", v1.HoldAnnotation+"=wait")
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = false })
	harness.Await(s, worker, "has one node updated", func(pool *v1.MachineConfigPool) error {
		return expect(pool.Status.UpdatedMachineCount == 1, "%+v", pool.Status)
	})
	awaitHealth("Progressing", all...)
	s.kubectl("", "annotate", "node", "b", v1.HoldAnnotation+"-")
	s.kubectl("", "cordon", "b")
	awaitHealth("Healthy", all...)
	s.kubectl("", "uncordon", "b")

	s.kubectl("", "annotate", pool, v1.PinAnnotation+"="+first)
	awaitHealth("Suspended", all...)
	s.kubectl("", "annotate", pool, v1.PinAnnotation+"-")
	awaitHealth("Healthy", kubelet, pool)

	failure := []byte("kubelet.service " + rendered.KubeletFile + " 43")
	harness.Must(t, os.WriteFile(filepath.Join(s.hosts[0].root, system.FailFile), failure, 0o644))
	for _, settings := range []string{"maxPods: 43", "maxPod: 44"} {
		harness.Edit(s, "pods", func(config *v1.KubeletConfig) { config.Spec.KubeletConfig = harness.Raw(settings) })
		awaitHealth("Degraded", kubelet, pool)
	}
}
