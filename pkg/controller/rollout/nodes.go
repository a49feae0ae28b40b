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
		config := t.shared.renderedConfigs()[name]
		if config == nil {
			continue
		}
		startsNow := name == decision.Status.TargetConfig && startsRollout(t.pool, decision)
		if rollout.RolledOut(config) != "" && !startsNow {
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

// startsRollout reports whether a decision gives the target to its first node.
func startsRollout(pool *mcv1.MachineConfigPool, decision *rollout.Decision) bool {
	hadStarted := pool.Status.Progress.Started && pool.Status.TargetConfig == decision.Status.TargetConfig
	return decision.Status.Progress.Started && !hadStarted
}

// deliver tells admitted nodes of their config.
func (c *controller) deliver(ctx context.Context, t *task, decision *rollout.Decision, wroteStatus bool) error {
	due, err := c.dueDeliveries(ctx, t, decision)
	if err != nil || len(due) == 0 {
		return err
	}
	// A write of the status shows that the pool is current. A stale copy of the pool could
	// list admissions that ended long ago.
	if !wroteStatus {
		if err := c.fleet.View.ConfirmUnchanged(ctx, t.pool); err != nil {
			return err
		}
	}
	return pass.Each(due, func(d delivery) error { return c.tell(ctx, t, d) })
}

type delivery struct {
	node      *corev1.Node
	admission mcv1.Admission
}

// dueDeliveries leaves out the admissions whose config nodes may not read yet, and those
// whose node has changed since the decision. Either change starts another pass.
func (c *controller) dueDeliveries(ctx context.Context, t *task, decision *rollout.Decision) ([]delivery, error) {
	if len(decision.Deliver) == 0 {
		return nil, nil
	}
	role := &rbacv1.ClusterRole{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: mcv1.NodeAccessRole}, role); err != nil {
		return nil, client.IgnoreNotFound(err) // the role's creation starts another pass
	}
	granted := rollout.Granted(role)
	decidedOn := map[string]*rollout.Node{}
	for _, node := range t.members.Nodes {
		decidedOn[node.Name] = node
	}
	var due []delivery
	for _, admission := range decision.Deliver {
		node := &corev1.Node{}
		if err := c.client.Get(ctx, client.ObjectKey{Name: admission.Node}, node); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if slices.Contains(granted, admission.Config) && *rollout.ReadNode(node) == *decidedOn[admission.Node] {
			due = append(due, delivery{node, admission})
		}
	}
	return due, nil
}

func (c *controller) tell(ctx context.Context, t *task, d delivery) error {
	if !t.members.Selects(d.node) {
		return nil // relabelled since the decision
	}
	next := d.node.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.DesiredConfigAnnotation, d.admission.Config)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.DesiredAttemptAnnotation, d.admission.Attempt)
	forgetEarlierDrain(next)
	if err := c.patchNode(ctx, d.node, next); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Started a node", "pool", t.pool.Name, "node", next.Name, "config", d.admission.Config)
	c.events.Emit(next, t.pool, corev1.EventTypeNormal, "UpdateStarted", "moving to "+d.admission.Config)
	return nil
}

// forgetEarlierDrain removes what an earlier attempt left of its drain, which must pass
// neither for a new request nor for a finished drain. The request itself stays if the
// node is still cordoned, or its agent is still at work.
func forgetEarlierDrain(node *corev1.Node) {
	annotations := node.Annotations
	delete(annotations, mcv1.DrainStartedAnnotation)
	delete(annotations, mcv1.EvictingAnnotation)
	delete(annotations, mcv1.DrainBlockedAnnotation)
	delete(annotations, mcv1.DrainFinishedAnnotation)

	isAbandoned := !node.Spec.Unschedulable && annotations[mcv1.StateAnnotation] != mcv1.StateWorking
	if isAbandoned && strings.HasPrefix(annotations[mcv1.DesiredDrainAnnotation], mcv1.DrainPrefix) {
		delete(annotations, mcv1.DesiredDrainAnnotation)
		delete(annotations, mcv1.LastAppliedDrainAnnotation)
	}
}

func (c *controller) untaint(ctx context.Context, name string) error {
	node := &corev1.Node{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !slices.ContainsFunc(node.Spec.Taints, rollout.IsUnconfiguredTaint) {
		return nil
	}
	next := node.DeepCopy()
	next.Spec.Taints = slices.DeleteFunc(next.Spec.Taints, rollout.IsUnconfiguredTaint)
	return c.patchNode(ctx, node, next)
}

func (c *controller) patchNode(ctx context.Context, node, next *corev1.Node) error {
	if err := c.client.Patch(ctx, next, pass.From(node)); err != nil {
		return fmt.Errorf("patch node %s: %w", node.Name, err)
	}
	return nil
}
