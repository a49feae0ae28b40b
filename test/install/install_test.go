package install

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/test/harness"
)

const nextImage = "registry.test/laminate:v2"

func TestInstallingAgainChangesNothing(t *testing.T) {
	s := newSite(t, "a")
	for _, pool := range []string{v1.MasterPool, worker} { // master has no nodes, and goes by the others
		if got := harness.MustGet[v1.MachineConfigPool](s, pool).Spec.ContainerRuntime; got != v1.RuntimeContainerd {
			t.Errorf("pool %s has runtime %q", pool, got)
		}
	}
	s.expectSettings(`a: "the host's own" ""` + "\n")

	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.NodeSelector = harness.Selecting("mine") })
	s.kubectl("", "patch", "validatingwebhookconfiguration", install.Name, "--field-manager", install.Controller,
		"-p", `{"webhooks":[{"name":"validate.`+v1.Group+`","clientConfig":{"caBundle":"Y2E="}}]}`)
	output := s.install()
	changed := strings.Contains(output, " created") || strings.Contains(output, " configured")
	if changed || !strings.Contains(output, " unchanged") {
		t.Errorf("the second run printed:\n%s", output)
	}
	if got := harness.MustGet[v1.MachineConfigPool](s, worker).Spec.NodeSelector; len(got.MatchExpressions) > 0 {
		t.Errorf("the admin's selector became %v", got)
	}
}

func TestInstallRefusesBeforeAnyChange(t *testing.T) {
	s := newSite(t)
	refuses := func(kubeconfig, says string, flags ...string) {
		t.Helper()
		args := append([]string{"install", "--kubeconfig", kubeconfig, "--image", nextImage}, flags...)
		s.expectRefusal(harness.Laminate(s, "", args...), says)
		got := s.kubectl("", "-n", install.Namespace, "get", "deployments,daemonsets", "-o", "wide")
		if strings.Contains(got, nextImage) {
			t.Fatalf("despite %q the cluster has\n%s", says, got)
		}
	}
	refuses(s.Kubeconfig, "--image is required", "--image=")
	refuses(s.Kubeconfig, "not an image reference", "--image=Not An Image")
	refuses(s.Kubeconfig, "containerd or crio", "--container-runtime=docker")

	nobody, err := s.User("nobody")
	harness.Must(t, err)
	refuses(nobody.Kubeconfig, "create customresourcedefinitions")

	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"gitVersion": "v1.29.9-eks-1"}`))
	}))
	defer old.Close()
	toOld, err := s.Credentials("old", &rest.Config{Host: old.URL})
	harness.Must(t, err)
	refuses(toOld.Kubeconfig, "needs 1.30 or later")

	const crd = "crd/machineconfigs." + v1.Group
	s.kubectl("", "label", crd, install.NameLabel+"-")
	s.kubectl("", "annotate", crd, "api-approved.openshift.io=yes")
	refuses(s.Kubeconfig, "Machine Config Operator")
	s.expectRefusal(s.laminate("", "uninstall", "--yes"), "Machine Config Operator")
	s.kubectl("", "annotate", crd, "api-approved.openshift.io-")

	// The DaemonSet is applied after the Deployment, which must not be upgraded alone.
	s.kubectl(noDaemonSets, "apply", "-f", "-")
	harness.Eventually(t, "the policy is in force", func() error {
		result := harness.Kubectl(s, "", "-n", install.Namespace,
			"label", "daemonset", install.Agent, "a=b", "--dry-run=server")
		return expect(result.ExitCode != 0, "%+v", result)
	})
	refuses(s.Kubeconfig, "not on this cluster")
	s.kubectl(noDaemonSets, "delete", "-f", "-")
	harness.Eventually(t, "the policy is lifted", func() error {
		result := s.laminate("", "install", "--image", image)
		return expect(result.ExitCode == 0, "%+v", result)
	})
}

const noDaemonSets = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-daemonsets}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [daemonsets]}]
  validations: [{expression: "false", message: not on this cluster}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-daemonsets}
spec: {policyName: no-daemonsets, validationActions: [Deny]}
`

func TestExportIsTheKustomizeBase(t *testing.T) {
	s := newSite(t)
	unreachable := filepath.Join(t.TempDir(), "missing")
	exported := s.succeed(harness.Laminate(s, "", "install", "--export",
		"--image", install.Image, "--container-runtime", "crio", "--kubeconfig", unreachable))
	built := s.kubectl("", "kustomize", filepath.Join(harness.Root(t), "install"))
	canonical := func(text string) string {
		text = strings.ReplaceAll(text, "  containerRuntime: crio\n", "")
		printed := s.kubectl(text, "create", "--dry-run=client", "-o", "yaml", "-f", "-")
		objects := strings.Split(printed+"---\n", "---\n")
		slices.Sort(objects)
		return strings.Join(objects, "---\n")
	}
	if diff := udiff.Unified("exported", "built", canonical(exported), canonical(built)); diff != "" {
		t.Error(diff)
	}
	crds, err := fs.Glob(install.Files, "crds/*_*.yaml")
	if got := strings.Count(built, "\nkind: CustomResourceDefinition\n"); err != nil || got != len(crds) {
		t.Errorf("install/kustomization.yaml lists %d of %v", got, crds)
	}
}

func TestAnUpgradeInMidUpdateLosesNothing(t *testing.T) {
	s := newSite(t, "a", "b")
	// The slow pod never stops, so its node stays in its drain. The controller's own pod is no obstacle.
	slow := pod(metav1.NamespaceDefault, "slow", "a")
	own := pod(install.Namespace, "controller", "a")
	own.Spec.ServiceAccountName = install.Controller
	harness.Create(s, slow, own)
	harness.Create(s, objects()...)
	harness.Await(s, "a", "is cordoned", func(node *corev1.Node) error {
		return expect(node.Spec.Unschedulable, "it is not")
	})
	s.awaitReason(rollout.ReasonUpdating)

	s.install("--image", nextImage)
	s.awaitInstallers()
	harness.Must(t, s.controller.Restart())
	harness.Must(t, s.Client.Delete(t.Context(), slow, client.GracePeriodSeconds(0)))
	target := s.awaitUpdated(motd, "maxPods")
	harness.Must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(own), own))
	if own.DeletionTimestamp != nil {
		t.Error("the drain evicted the controller")
	}

	before := s.settings()
	s.install()
	s.awaitInstallers()
	harness.Must(t, s.controller.Restart())
	s.hurry()
	if got := s.awaitUpdated(); got != target {
		t.Errorf("the upgrade renamed %s to %s", target, got)
	}
	s.expectSettings(before)
}

func pod(namespace, name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func (s *site) awaitInstallers() {
	s.Helper()
	harness.Eventually(s, "every node has the DaemonSet's pod", func() error {
		var set appsv1.DaemonSet
		err := s.Client.Get(s.Context(), client.ObjectKey{Namespace: install.Namespace, Name: install.Agent}, &set)
		all := int32(len(s.hosts))
		current := set.Status.ObservedGeneration == set.Generation
		ready := set.Status.UpdatedNumberScheduled == all && set.Status.NumberReady == all
		return expect(err == nil && current && ready, "%v %+v", err, set.Status)
	})
}
