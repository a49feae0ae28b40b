// Package mirrors tests mirror sets with the real controller on a real API server.
package mirrors

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

const registries = "99-worker-generated-registries"

func start(t *testing.T) harness.Process {
	harness.CleanUpAfter(t)
	harness.Create(t, harness.Pool("worker"))
	return harness.StartController(t, harness.Cluster(t).Kubeconfig)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	result := harness.Kubectl(t, "", args...)
	if result.ExitCode != 0 {
		t.Fatalf("kubectl %s: %s", args, result.Stderr)
	}
	return result.Stdout
}

var mirrorHost = regexp.MustCompile(`m[0-9]+\.example`)

// hasMirrors checks the mirrors in the target of pool worker, given as "m1 m2".
func hasMirrors(t *testing.T, want string) func() error {
	return func() error {
		_, settings, err := harness.Cluster(t).Target(t.Context(), "worker")
		var got []string
		for _, path := range slices.Sorted(maps.Keys(settings)) {
			got = append(got, mirrorHost.FindAllString(settings[path], -1)...)
		}
		if err == nil && strings.ReplaceAll(strings.Join(got, " "), ".example", "") != want {
			return fmt.Errorf("they are %v", got)
		}
		return err
	}
}

func awaitMirrors(t *testing.T, want string) {
	t.Helper()
	harness.Eventually(t, "the mirrors are "+want, hasMirrors(t, want))
}

func TestExportedSetsApplyUnchangedAndRenderAsOffline(t *testing.T) {
	controller := start(t)
	kubectl(t, "apply", "-f", "testdata/exported.yaml")
	kubectl(t, "wait", "--for=condition=Applied", "--timeout=90s", "idms/idms-release-0", "itms/itms-generic-0")
	awaitMirrors(t, "m2 m1")
	var offline v1.MachineConfig
	result := harness.Laminate(t, "", "render", "-f", "testdata/exported.yaml", "--pool", "worker", "-o", "json")
	if err := json.Unmarshal([]byte(result.Stdout), &offline); err != nil || result.Stderr != "" {
		t.Fatalf("%v: %s", err, result.Stderr)
	}
	if target := harness.MustGet[v1.MachineConfigPool](t, "worker").Spec.Configuration.Name; target != offline.Name {
		t.Errorf("the target is %s, and offline %s", target, offline.Name)
	}
	if errors := controller.LoggedErrors(); len(errors) > 0 {
		t.Errorf("the controller logged %q", errors)
	}
}

func TestDeletingSetsLeavesExactlyTheRest(t *testing.T) {
	start(t)
	for _, order := range []string{"123", "132", "213", "231", "312", "321"} {
		set := func(n rune) *configv1.ImageDigestMirrorSet {
			return harness.DigestMirrors(fmt.Sprintf("set-%c", n), fmt.Sprintf("s.example m%c.example", n))
		}
		harness.Create(t, set('3'), set('1'), set('2'))
		rest := []string{"m1", "m2", "m3"}
		for _, n := range order {
			awaitMirrors(t, strings.Join(rest, " "))
			harness.Delete(t, set(n))
			rest = slices.DeleteFunc(rest, func(name string) bool { return name == "m"+string(n) })
		}
		awaitMirrors(t, "")
		if _, err := harness.Get[v1.MachineConfig](t, registries); !apierrors.IsNotFound(err) {
			t.Fatalf("with no set left, %s gives %v", registries, err)
		}
	}
}

func TestAnInvalidSetKeepsItsMirrorsAcrossARestart(t *testing.T) {
	controller := start(t)
	other := harness.TagMirrors("other", "s.example m2.example")
	harness.Create(t, harness.DigestMirrors("main", "s.example m1.example"), other)
	awaitMirrors(t, "m1 m2")
	controller.Kill()
	harness.Edit(t, "main", func(set *configv1.ImageDigestMirrorSet) {
		set.Spec.ImageDigestMirrors[0].Mirrors[0] = "https://m9.example"
	})
	harness.Delete(t, other)
	harness.StartController(t, harness.Cluster(t).Kubeconfig)

	kubectl(t, "wait", "--for=condition=Failure", "--timeout=90s", "idms/main")
	awaitMirrors(t, "m1")
	invalid := harness.MustGet[configv1.ImageDigestMirrorSet](t, "main")
	message := invalid.Status.Conditions.Get(v1.ConditionFailure).Message
	if !strings.Contains(message, "spec.imageDigestMirrors[0].mirrors[0]: must have no scheme") ||
		!strings.Contains(message, "last good") {
		t.Errorf("the message is %q", message)
	}

	harness.Edit(t, registries, func(object *v1.MachineConfig) { object.Spec = v1.MachineConfigSpec{} })
	harness.Await(t, registries, "is repaired", func(object *v1.MachineConfig) error {
		if object.Spec.Config == nil {
			return fmt.Errorf("its spec is %v", object.Spec)
		}
		return hasMirrors(t, "m1")()
	})
}

func TestAMirrorCRDMayGoAndComeBack(t *testing.T) {
	controller := start(t)
	cluster := harness.Cluster(t)
	t.Cleanup(func() { harness.Must(t, cluster.InstallCRDs()) })
	harness.Create(t,
		harness.DigestMirrors("a", "s.example m1.example"),
		harness.DigestMirrors("b", "s.example m2.example"))
	awaitMirrors(t, "m1 m2")

	kubectl(t, "delete", "crd", "imagedigestmirrorsets."+configv1.Group)
	harness.Consistently(t, time.Second, "no mirror is dropped", hasMirrors(t, "m1 m2"))

	// A controller that starts without the CRD does the rest, removals included.
	controller.Kill()
	harness.StartController(t, cluster.Kubeconfig)
	layer := harness.FileLayer("50-note", "worker", "/etc/note", "m4.example")
	harness.Create(t, harness.TagMirrors("c", "s.example m3.example"), layer)
	awaitMirrors(t, "m1 m2 m3 m4")
	harness.Delete(t, layer)
	awaitMirrors(t, "m1 m2 m3")
	laminate(t, "", "explain worker s.example", 0, "m1.example", "ImageDigestMirrorSet/a", "ImageTagMirrorSet/c")
	if hold, held := harness.MustGet[v1.MachineConfigPool](t, "worker").Annotations[v1.HoldAnnotation]; held {
		t.Fatalf("the pool is held: %s", hold)
	}

	// The CRD comes back before its sets do, and the nodes must not follow that.
	harness.Must(t, cluster.InstallCRDs())
	awaitMirrors(t, "m3")
	hold := harness.MustGet[v1.MachineConfigPool](t, "worker").Annotations[v1.HoldAnnotation]
	if hold != v1.HoldForLostObjects("worker") {
		t.Errorf("the pool's hold is %q", hold)
	}
	harness.Create(t, harness.DigestMirrors("a", "s.example m1.example"))
	kubectl(t, "wait", "--for=condition=Success", "--timeout=90s", "idms/a")
	awaitMirrors(t, "m1 m3")
}
