// Package generate gives each config CR its MachineConfigs.
//
// It reads config CRs, pools and MachineConfigs. It writes generated MachineConfigs,
// and the suffix annotation and finalizers of config CRs. It holds a pool whose mirror
// sets were lost with their CRD.
package generate

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=create;update;delete

type controller struct {
	client client.Client
	live   client.Reader
	view   *view.View
	events pass.Events
}

// mirrorsKey is the queue's key for all mirror sets. The other keys are API kinds.
const mirrorsKey = "Registries"

// Setup adds the controller to a manager. One pass covers a whole kind, since the kind's
// CRs share one sequence of suffixes.
func Setup(mgr manager.Manager, v *view.View) error {
	c := &controller{
		client: mgr.GetClient(),
		live:   mgr.GetAPIReader(),
		view:   v,
		events: pass.NewEvents(mgr, "Generate"),
	}
	keys := []string{mirrorsKey}
	for _, kind := range generate.Kinds {
		keys = append(keys, kind.APIKind)
	}
	named := pass.Controller(mgr, "generate", len(keys))
	return v.WatchInputs(named, pass.Enqueue(keys...)).Complete(pass.Reconciler(c.sync))
}

func (c *controller) sync(ctx context.Context, key string) (time.Duration, error) {
	snapshot, err := c.view.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	writer := &apiWriter{
		controller:   c,
		ctx:          ctx,
		confirmPools: sync.OnceValue(func() error { return c.view.ConfirmPools(ctx, snapshot) }),
	}
	if key == mirrorsKey {
		return 0, snapshot.Plans.Mirrors.CarryOut(writer)
	}
	return 0, snapshot.Plans.Of(key).CarryOut(writer)
}
