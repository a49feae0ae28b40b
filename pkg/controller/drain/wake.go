package drain

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// onAdmissions wakes a pool's admitted nodes. A mere step of the rollout wakes only those whose
// admission changed, or each step would have every drain list and evict its pods again.
var onAdmissions = handler.TypedFuncs[client.Object, reconcile.Request]{
	CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { wake(q, admissions(e.Object)) },
	DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { wake(q, admissions(e.Object)) },
	UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
		old, next := e.ObjectOld, e.ObjectNew
		// The start of a deletion counts as a generation too.
		if mcv1.SameSpec(old, next) && maps.Equal(old.GetAnnotations(), next.GetAnnotations()) {
			wake(q, admissions(old).SymmetricDifference(admissions(next)))
		} else {
			wake(q, admissions(old).Union(admissions(next)))
		}
	},
}

func admissions(pool client.Object) sets.Set[mcv1.Admission] {
	return sets.New(pool.(*mcv1.MachineConfigPool).Status.Progress.Admitted...)
}

func wake(q queue, admissions sets.Set[mcv1.Admission]) {
	for admission := range admissions {
		q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: admission.Node}})
	}
}
