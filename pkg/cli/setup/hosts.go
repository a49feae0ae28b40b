package setup

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// holdPools keeps the hosts as they are during the rest of the removal.
func (r *removal) holdPools(ctx context.Context) error {
	for _, pool := range r.pools {
		if err := r.holdPool(ctx, pool, "laminate uninstall is removing Laminate"); err != nil {
			return err
		}
	}
	return nil
}

// restoreHosts pins each pool to the empty config. Unlike deleting the admin's objects, a
// pin is one step, survives a Git sync, and is undone by taking it off.
func (r *removal) restoreHosts(ctx context.Context) error {
	empty := &rendered.Config{}
	spec, err := empty.Spec()
	if err != nil {
		return err
	}
	for _, pool := range r.pools {
		name := mcv1.RenderedName(pool.Name, empty.Hash())
		// The pin comes first, or the config would be pruned as unused. The retry reaches
		// the nodes that failed in an earlier run, and the nodes of deleted pools.
		pinAndRetry := kube.Annotations{
			mcv1.PinAnnotation:   &name,
			mcv1.RetryAnnotation: new(string(mcv1.NewTimestamp(time.Now()))),
		}
		if err := r.annotatePool(ctx, pool.Name, pinAndRetry); err != nil {
			return err
		}
		config := &mcv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec.DeepCopy()}
		if err := r.createIfMissing(ctx, ref{kind: mcv1.KindMachineConfig, name: name}, config); err != nil {
			return err
		}
	}
	return r.await(ctx, func() (string, error) { return r.describeUnrestored(ctx) })
}

// describeUnrestored names the nodes that still have config, and says what their pools wait for.
func (r *removal) describeUnrestored(ctx context.Context) (string, error) {
	nodes, err := r.listMetadata(ctx, kube.KindNode)
	if err != nil {
		return "", err
	}
	var left []string
	for _, metadata := range nodes {
		node := rollout.ReadNode(&corev1.Node{ObjectMeta: metadata.ObjectMeta})
		if isConfigured(node) || node.State == mcv1.StateWorking {
			left = append(left, node.Name)
		}
	}
	if len(left) == 0 {
		return "", nil
	}
	waitingFor := "the restoring of " + lists.FewNames(left)
	pools, err := r.listPools(ctx)
	for _, pool := range pools {
		if updated := pool.Status.Conditions.Get(mcv1.ConditionUpdated); updated.Status == metav1.ConditionFalse {
			waitingFor += fmt.Sprintf(" (pool %s: %s)", pool.Name, updated.Message)
		}
	}
	return waitingFor, err
}
