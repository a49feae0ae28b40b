package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// repository is an overlay of the base and an admin's objects, marked as Argo CD and Flux mark theirs.
func (s *site) repository() string {
	dir := s.TempDir()
	base, err := filepath.Rel(dir, filepath.Join(harness.Root(s), "install"))
	harness.Must(s, err)
	harness.Must(s, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(`
resources: [`+base+`, pods.yaml]
images: [{name: laminate.invalid/laminate, newName: registry.test/laminate, newTag: v1}]
labels:
- pairs:
    app.kubernetes.io/instance: tracked
    kustomize.toolkit.fluxcd.io/name: tracked
    kustomize.toolkit.fluxcd.io/namespace: default
commonAnnotations: {argocd.argoproj.io/tracking-id: tracked}
patches:
- target: {kind: MachineConfigPool}
  patch: |
    - {op: add, path: /spec/containerRuntime, value: containerd}
`), 0o644))
	harness.Must(s, os.WriteFile(filepath.Join(dir, "pods.yaml"), []byte(`
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata: {name: pods}
spec:
  machineConfigPoolSelector: {matchLabels: {`+harness.PoolLabel(worker)+`: ""}}
  kubeletConfig: {maxPods: 42}
`), 0o644))
	return dir
}

// sync applies a repository, and waits until the controller has added all that it adds.
func (s *site) sync(dir string, flags ...string) {
	s.Helper()
	s.kubectl("", append([]string{"apply", "-k", dir}, flags...)...)
	s.controller.Kill()
	s.controller = harness.StartController(s, s.Kubeconfig, "--webhook-bind-address=127.0.0.1:0")
	s.awaitUpdated("maxPods")
	harness.Eventually(s, "the webhook has its caBundle", func() error {
		webhooks := s.kubectl("", "get", "validatingwebhookconfigurations", "-o", "yaml")
		return expect(strings.Contains(webhooks, "caBundle: LS0t"), "it has none")
	})
	s.kubectl("", "wait", "kubeletconfig/pods", "--for=condition=Applied", "--timeout=90s")
}

func TestAGitSyncSeesNoDiffAndOwnsNothingGenerated(t *testing.T) {
	s := newSite(t, "a")
	dir := s.repository()
	serverSide := []string{"--server-side", "--force-conflicts", "--field-manager=kustomize-controller"}
	for _, flags := range [][]string{nil, serverSide} { // as Argo CD does by default, and as Flux does
		s.sync(dir, flags...)
		if result := harness.Kubectl(s, "", append([]string{"diff", "-k", dir}, flags...)...); result.ExitCode != 0 {
			t.Errorf("with %v there is a diff:\n%s%s", flags, result.Stdout, result.Stderr)
		}
	}
	generated := s.kubectl("", "get", "mc", "-o", "yaml") +
		s.kubectl("", "get", "clusterrole,clusterrolebinding", v1.NodeAccessRole, "-o", "yaml") +
		s.kubectl("", "get", "secrets", "-A", "-o", "jsonpath={.items[*].metadata}")
	if !strings.Contains(generated, "99-worker-generated-kubelet") || strings.Contains(generated, "tracked") {
		t.Errorf("a generated object has a mark by which it would be pruned:\n%s", generated)
	}
}
