package upgrade

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func nodesOf(t *testing.T, pool string) []corev1.Node {
	t.Helper()
	var nodes corev1.NodeList
	harness.Must(t, harness.Cluster(t).Client.List(t.Context(), &nodes, client.HasLabels{harness.NodeLabel(pool)}))
	return nodes.Items
}

// checkUpdated returns nil if every node of a pool is in service on the config, and the pool's status says so.
func checkUpdated(t *testing.T, pool, config string) error {
	t.Helper()
	nodes := nodesOf(t, pool)
	for _, node := range nodes {
		if !isInService(&node) || node.Annotations[currentConfig] != config {
			return fmt.Errorf("%s is not in service on %s: %v", node.Name, config, node.Annotations)
		}
	}
	status := harness.MustGet[v1.MachineConfigPool](t, pool).Status
	isComplete := status.Configuration.Name == config && int(status.ReadyMachineCount) == len(nodes)
	if !isComplete || len(status.Progress.Admitted) > 0 {
		return fmt.Errorf("the status of %s is not that of a pool on %s: %+v", pool, config, status)
	}
	return nil
}
