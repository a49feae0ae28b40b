package mirrors

import (
	"strings"
	"testing"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// laminate runs a command, which must exit with a code and say some things.
func laminate(t *testing.T, stdin, command string, code int, says ...string) {
	t.Helper()
	args := strings.Fields(command)
	if args[0] != "validate" {
		args = append(args, "--kubeconfig", harness.Cluster(t).Kubeconfig)
	}
	result := harness.Laminate(t, stdin, args...)
	output := result.Stdout + result.Stderr
	t.Logf("laminate %s\n%s", command, output)
	if result.ExitCode != code {
		t.Errorf("laminate %s exited with %d, want %d", command, result.ExitCode, code)
	}
	for _, text := range says {
		if !strings.Contains(output, text) {
			t.Errorf("laminate %s did not say %q", command, text)
		}
	}
}

func manifest(kind, rule string) string {
	return "apiVersion: config.openshift.io/v1\nkind: " + kind + "\nmetadata: {name: hub}\n" +
		"spec:\n  imageDigestMirrors:\n  - " + rule
}

func TestValidateNamesTheLineAndSkipsNothingSilently(t *testing.T) {
	laminate(t, manifest(configv1.KindImageDigestMirrorSet, "{source: docker.io, mirrors: [m1.example/]}"),
		"validate -f -", 1, ":6", "mirrors[0]")
	laminate(t, manifest("ImageDigestMirrorset", "{}"), "validate -f -", 1, "did you mean ImageDigestMirrorSet")
	laminate(t, manifest("ImageContentSourcePolicy", "{}"),
		"validate -f - -f testdata/exported.yaml", 0, "make it an ImageDigestMirrorSet")
}

func TestTheCLIFollowsASetToTheNodes(t *testing.T) {
	start(t)
	harness.Edit(t, "worker", func(pool *v1.MachineConfigPool) {
		pool.Spec.ContainerRuntime = v1.RuntimeContainerd
		pool.Spec.Rollout.SettleTime = "10ms"
	})
	harness.AwaitCompleted(t, "worker", 0)
	harness.StartNode(t, sandbox.NodeOptions{
		Name:    "one",
		Runtime: v1.RuntimeContainerd,
		Labels:  map[string]string{harness.NodeLabel("worker"): ""},
	})
	apply := func(text string) {
		if result := harness.Kubectl(t, text, "apply", "-f", "-"); result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
	}

	good := manifest(configv1.KindImageDigestMirrorSet, "{source: docker.io, mirrors: [m2.example, m1.example]}")
	laminate(t, good, "plan -f -", 1, "certs.d/docker.io/hosts.toml", "ImageDigestMirrorSet/hub")
	apply(good)
	laminate(t, good, "wait -f - --timeout 90s", 0)
	laminate(t, good, "plan -f -", 0)
	laminate(t, "", "explain worker docker.io", 0, "m1.example", "m2.example", "ImageDigestMirrorSet/hub")
	laminate(t, "", "plan --delete idms/hub", 1, "certs.d/docker.io/hosts.toml")

	bad := manifest(configv1.KindImageDigestMirrorSet, "{source: docker.io/library, mirrors: [m1.example]}")
	laminate(t, bad, "plan -f -", 2, "cannot mirror docker.io/library")
	apply(bad)
	laminate(t, bad, "wait -f - --timeout 90s", 1,
		"spec.imageDigestMirrors[0].source", "cannot mirror docker.io/library")
	laminate(t, "", "status", 0, "ImageDigestMirrorSet/hub")
	awaitMirrors(t, "m2 m1")
}
