package rollout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/node/protocol"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

const kernelArgumentLayer = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-quiet
  labels: {machineconfiguration.openshift.io/role: worker}
spec:
  kernelArguments: [quiet]
`

// reportAgent writes what an agent says of itself when it starts.
func (s *scene) reportAgent(name, version, capabilities string) {
	harness.Edit(s, name, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AgentVersionAnnotation, version)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.CapabilitiesAnnotation, capabilities)
	})
}

func (s *scene) wantLaminateToSay(text string, args ...string) {
	s.Helper()
	result := harness.Laminate(s, "", append(args, "--kubeconfig", harness.Cluster(s).Kubeconfig)...)
	// The output is wrapped to a terminal's width.
	output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if !strings.Contains(output, text) || !strings.Contains(output, "upgrade that agent") {
		s.Errorf("laminate %s does not say %q and the remedy: %s", args[0], text, output)
	}
}

func TestATargetWaitsForAnAgentThatLacksACapability(t *testing.T) {
	const says = "the agent on node n1 lacks kernelArguments"
	manifest := filepath.Join(t.TempDir(), "quiet.yaml")
	harness.Must(t, os.WriteFile(manifest, []byte(kernelArgumentLayer), 0o600))

	// The agent of n0 says nothing, and so can do what the first release could.
	s := newScene(t, 2, scripted.Behaviour{})
	s.reportAgent("n1", "v2", "v2 files,units")
	s.wantLaminateToSay(says, "plan", "-f", manifest)

	// A change within that agent's capabilities goes out.
	s.awaitRollout(s.addFile("motd"))
	s.awaitStarts("n0", "n1")

	target := s.change(func() {
		layer := &v1.MachineConfig{Spec: v1.MachineConfigSpec{KernelArguments: []string{"quiet"}}}
		layer.Name = "50-quiet"
		layer.Labels = map[string]string{v1.RoleLabel: worker}
		harness.Create(t, layer)
	})
	s.awaitPool(worker, v1.ConditionUpdating, true, "AgentOutdated", says, "upgrade that agent")
	pool := s.awaitPool(worker, v1.ConditionDegraded, false, "AgentOutdated", says)
	if progress := pool.Status.Progress; len(progress.Admitted) > 0 || progress.HaltedBy != "" {
		t.Errorf("a node is admitted, or the pool is halted: %+v", progress)
	}
	s.wantLaminateToSay(says, "status", worker)
	s.wantLaminateToSay(says, "wait", "-f", manifest, "--timeout", "3s")
	s.awaitStarts("n0", "n1")

	s.reportAgent("n1", "v3", protocol.OwnCapabilities("v3"))
	s.awaitRollout(target)
	s.awaitStarts("n0", "n1", "n0", "n1")
	s.awaitPool(worker, v1.ConditionDegraded, false, "AsExpected")
}
