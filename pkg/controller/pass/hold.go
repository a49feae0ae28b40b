package pass

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// HoldForLostObjects holds a pool whose objects went with their CRD, unless the pool is held
// already. Without the hold:
//  1. The CRD is installed again, and has no objects yet.
//  2. The pool renders without their layers, as if an admin had deleted the objects.
//  3. Nodes lose the settings before the admin has applied the objects again.
func HoldForLostObjects(ctx context.Context, writer client.Writer, pool *mcv1.MachineConfigPool) error {
	if _, held := mcv1.HoldOf(pool); held {
		return nil
	}
	next := pool.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.HoldAnnotation, mcv1.HoldForLostObjects(pool.Name))
	return writer.Patch(ctx, next, From(pool))
}
