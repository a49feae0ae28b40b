//go:build node

package node

import (
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

// createCluster makes the node the one member of the default worker pool.
func (b *bed) createCluster() {
	// The only node of a cluster is never drained, so there is a second, in no pool and without a kubelet.
	harness.Create(b, harness.Node("control-plane", harness.NodeLabel("control-plane")))
	// Without the taint, a node gets no config until it is two minutes old.
	harness.Edit(b, vm.Name, func(node *corev1.Node) {
		taint := corev1.Taint{Key: v1.UnconfiguredTaint, Effect: corev1.TaintEffectNoSchedule}
		node.Spec.Taints = append(node.Spec.Taints, taint)
	})
	for _, p := range templates.DefaultPools() {
		if p.Name == pool {
			p.Spec.ContainerRuntime = v1.RuntimeContainerd
			p.Spec.Rollout.SettleTime = "100ms"
			// With room in the budget, only a halt can keep back a further node.
			p.Spec.MaxUnavailable = new(intstr.FromInt32(2))
			harness.Create(b, p)
		}
	}
}

// installAgent does by hand what the DaemonSet does.
func (b *bed) installAgent() {
	program, err := os.ReadFile(harness.Binary(b, "laminate-agent"))
	harness.Must(b, err)
	b.vm.Put(b, templates.AgentPath, program, 0o755)
	b.vm.Put(b, "/etc/systemd/system/"+templates.AgentUnitName, []byte(templates.AgentUnit), 0o644)
	b.run("systemctl enable --now " + templates.AgentUnitName + " && sync")
}
