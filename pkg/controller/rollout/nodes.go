package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=patch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigpools,verbs=get
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames=laminate-rendered-configs,verbs=list;watch

// markRolledOut dates each config whose rollout is about to reach its first node.
func (c *controller) markRolledOut(ctx context.Context, t *task, decision *rollout.Decision) error {
	names := sets.New[string]()
	for _, admission := range decision.Status.Progress.Admitted {
		names.Insert(admission.Config)
	}
	for name := range names {
		config := t.rendered()[name]
		if config == nil || rollout.RolledOut(config) != "" && (name != decision.Status.TargetConfig || !starts(t.Pool, decision)) {
			continue
		}
		next := config.DeepCopy()
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.RolledOutAnnotation, string(mcv1.NewTimestamp(time.Now())))
		if next.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(next, mcv1.InUseFinalizer)
		}
		if err := c.client.Patch(ctx, next, pass.From(config)); err != nil {
			return fmt.Errorf("mark %s as rolled out: %w", name, err)
		}
	}
	return nil
}

// starts reports whether a decision gives the target to its first node.
func starts(pool *mcv1.MachineConfigPool, decision *rollout.Decision) bool {
	return decision.Status.Progress.Started && (!pool.Status.Progress.Started || pool.Status.TargetConfig != decision.Status.TargetConfig)
}

// deliver tells admitted nodes of their config, once they may read it. The pool is
// known to be current if this pass has just stored its status.
func (c *controller) deliver(ctx context.Context, t *task, decision *rollout.Decision, current bool) error {
	if len(decision.Deliver) == 0 {
		return nil
	}
	role := &rbacv1.ClusterRole{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: mcv1.NodeAccessRole}, role); err != nil {
		return client.IgnoreNotFound(err) // its creation starts another pass
	}
	granted, seen := rollout.Granted(role), map[string]*rollout.Node{}
	for _, node := range t.Nodes {
		seen[node.Name] = node
	}
	var due []delivery
	for _, admission := range decision.Deliver {
		node := &corev1.Node{}
		if err := c.client.Get(ctx, client.ObjectKey{Name: admission.Node}, node); client.IgnoreNotFound(err) != nil {
			return err
		}
		// A node that differs from the one decided on starts another pass too.
		if slices.Contains(granted, admission.Config) && *rollout.ReadNode(node) == *seen[admission.Node] {
			due = append(due, delivery{node, admission})
		}
	}
	if len(due) > 0 && !current {
		// A stale copy could list admissions that ended long ago.
		if err := c.fleet.View.ConfirmUnchanged(ctx, t.Pool); err != nil {
			return err
		}
	}
	return pass.Each(due, func(d delivery) error { return c.tell(ctx, t, d) })
}

type delivery struct {
	node      *corev1.Node
	admission mcv1.Admission
}

func (c *controller) tell(ctx context.Context, t *task, d delivery) error {
	if !t.Selects(d.node) {
		return nil // relabelled since the decision
	}
	next := d.node.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.DesiredConfigAnnotation, d.admission.Config)
	notes := next.Annotations
	notes[mcv1.DesiredAttemptAnnotation] = d.admission.Attempt
	delete(notes, mcv1.DrainStartedAnnotation)
	delete(notes, mcv1.EvictingAnnotation)
	delete(notes, mcv1.DrainBlockedAnnotation)
	delete(notes, mcv1.DrainFinishedAnnotation)
	// What an earlier attempt left must pass neither for a request nor for a finished drain.
	if !next.Spec.Unschedulable && notes[mcv1.StateAnnotation] != mcv1.StateWorking && strings.HasPrefix(notes[mcv1.DesiredDrainAnnotation], mcv1.DrainPrefix) {
		delete(notes, mcv1.DesiredDrainAnnotation)
		delete(notes, mcv1.LastAppliedDrainAnnotation)
	}
	if err := c.patchNode(ctx, d.node, next); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Started a node", "pool", t.Pool.Name, "node", next.Name, "config", d.admission.Config)
	c.events.Emit(next, t.Pool, corev1.EventTypeNormal, "UpdateStarted", "moving to "+d.admission.Config)
	return nil
}

func (c *controller) untaint(ctx context.Context, name string) error {
	node := &corev1.Node{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	next := node.DeepCopy()
	if next.Spec.Taints = slices.DeleteFunc(next.Spec.Taints, rollout.IsUnconfiguredTaint); len(next.Spec.Taints) == len(node.Spec.Taints) {
		return nil
	}
	return c.patchNode(ctx, node, next)
}

func (c *controller) patchNode(ctx context.Context, node, next *corev1.Node) error {
	if err := c.client.Patch(ctx, next, pass.From(node)); err != nil {
		return fmt.Errorf("patch node %s: %w", node.Name, err)
	}
	return nil
}
