package generate

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// apiWriter is the generate.Writer of one pass.
type apiWriter struct {
	*controller
	ctx context.Context
	// confirmPools asks the API server at most once.
	confirmPools func() error
}

func (w *apiWriter) Patch(config mcv1.Config, patch *generate.MetadataPatch) (mcv1.Config, error) {
	patched := patch.Patched(config)
	if err := w.client.Patch(w.ctx, patched, pass.From(config)); err != nil {
		return nil, fmt.Errorf("record the suffix and finalizers of %s: %w", config.GetName(), err)
	}
	// The API server answers with annotations that the cache leaves out. The next patch is
	// planned from the cache, so it would delete those annotations if the result kept them.
	_, err := view.Trim(patched)
	return patched, err
}

func (w *apiWriter) Write(object *generate.Object) (err error) {
	next := object.DeepCopy()
	if next.ResourceVersion == "" {
		err = w.client.Create(w.ctx, next)
	} else {
		err = w.client.Update(w.ctx, next)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", object.Name, err)
	}
	w.log("Generated", object)
	return nil
}

// Delete removes exactly the version that was planned on, so that an object that has been
// orphaned since is spared.
func (w *apiWriter) Delete(object *generate.Object) error {
	target := &mcv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: object.Name, UID: object.UID}}
	asPlanned := client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}
	err := w.client.Delete(w.ctx, target, asPlanned)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", object.Name, err)
	}
	w.log("Removed", object)
	return nil
}

func (w *apiWriter) log(message string, object *generate.Object) {
	source := object.Annotations[mcv1.SourceAnnotation]
	klog.FromContext(w.ctx).Info(message, "machineConfig", object.Name, "from", source)
}

func (w *apiWriter) Hold(pool *mcv1.MachineConfigPool) error {
	return pass.HoldForLostObjects(w.ctx, w.client, pool)
}

func (w *apiWriter) Refused(config mcv1.Config, err error) {
	w.events.Warn(config, "WriteRefused", err.Error())
}

func (*apiWriter) Each(count int, do func(i int) error) error {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return pass.Each(indexes, do)
}
