package pass

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// HoldForLostObjects covers the time after a CRD has come back and before its objects
// have, which looks the same as an admin having deleted them.
func HoldForLostObjects(ctx context.Context, writer client.Writer, pool *mcv1.MachineConfigPool) error {
	if _, held := pool.Annotations[mcv1.HoldAnnotation]; held {
		return nil
	}
	next := pool.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.HoldAnnotation, mcv1.HoldForLostObjects(pool.Name))
	return writer.Patch(ctx, next, From(pool))
}
