package config

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/renameio/v2"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// agreesOffline compares the pool's target, in name and content, with `laminate render -f path`.
func (b *bed) agreesOffline(pool, path, stdin string) {
	b.Helper()
	result := harness.Laminate(b, stdin, "render", "-f", path, "--pool", pool, "-o", "json")
	if result.ExitCode != 0 {
		b.Fatalf("laminate render: %s", result.Stderr)
	}
	var offline v1.MachineConfig
	harness.Must(b, json.Unmarshal([]byte(result.Stdout), &offline))
	b.targetIs(pool, offline.Name)
	var specs [2]any
	for i, spec := range []v1.MachineConfigSpec{offline.Spec, harness.MustGet[v1.MachineConfig](b, offline.Name).Spec} {
		data, err := json.Marshal(spec)
		harness.Must(b, err)
		harness.Must(b, json.Unmarshal(data, &specs[i]))
	}
	if !reflect.DeepEqual(specs[0], specs[1]) {
		b.Fatalf("%s is\n%v\noffline, and in the cluster\n%v", offline.Name, specs[0], specs[1])
	}
}

func (b *bed) kubectl(args ...string) string {
	b.Helper()
	result := harness.Kubectl(b, "", args...)
	if result.ExitCode != 0 {
		b.Fatalf("kubectl %v: %s", args, result.Stderr)
	}
	return result.Stdout
}

func TestKubectlApplyAndLaminateRenderAgree(t *testing.T) {
	b := start(t)
	dir := t.TempDir()
	// Only the order in which kubectl sends the CRs says which wins: files by name, then documents in order.
	for name, text := range map[string]string{
		"a.yaml": harness.Documents(t,
			kubelet("zulu", "{maxPods: 100, podPidsLimit: 1}"),
			pids("mike", 1000),
			pids("lima", 2000)),
		"b.yaml": harness.Documents(t,
			kubelet("alfa", "maxPods: 200"),
			harness.FileLayer("50-motd", worker, "/etc/motd", "<héllo> & \n")),
	} {
		harness.Must(t, renameio.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	b.kubectl("apply", "-f", dir)
	timeout := "--timeout=" + harness.Patience.String()
	b.kubectl("wait", "--for=condition=Success", timeout, "kubeletconfig,ctrcfg", "--all")
	b.expect(worker, settings{"maxPods": "200", "podPidsLimit": "1", pidsLimit: "2000", "/etc/motd": "<héllo> & \n"})
	b.agreesOffline(worker, dir, "")

	t.Log("A second apply finds nothing to change.")
	if out := b.kubectl("apply", "-f", dir); strings.Count(out, " unchanged\n") != 5 {
		t.Errorf("kubectl apply printed:\n%s", out)
	}

	t.Log("An export of everything, generated and rendered objects included, renders the same.")
	b.agreesOffline(worker, "-", b.kubectl("get", "mcp,mc,kubeletconfig,ctrcfg", "-o", "yaml"))
}
