// Package drain carries out the drain handshake of admitted nodes.
//
// It reads nodes, pools' admissions, disruption budgets and one node's pods at a
// time. It evicts pods, and writes a node's spec.unschedulable, lastAppliedDrain and
// the annotations that track a drain.
package drain

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch;patch

// Pods are not watched, so a drain in progress polls.
const (
	stoppingPoll = time.Second
	blockedPoll  = 5 * time.Second
	workers      = 8
)

type reconciler struct {
	client    client.Client
	clientset kubernetes.Interface
	fleet     *fleet.Tracker
	events    pass.Events
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	clientset, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		client:    mgr.GetClient(),
		clientset: clientset,
		fleet:     tracker,
		events:    pass.NewEvents(mgr, "Drain"),
	}
	return pass.Controller(mgr, "drain", workers).
		WatchesRawSource(tracker.Source(nodeInHandshake)).
		Watches(&mcv1.MachineConfigPool{}, onAdmissions).
		Complete(pass.Reconciler(r.sync))
}

// nodeInHandshake returns the name of a changed node that needs a pass, or nothing.
func nodeInHandshake(change *rollout.NodeChange) string {
	if change.New == nil || !change.New.InHandshake() {
		return ""
	}
	return change.New.Name
}

func (r *reconciler) sync(ctx context.Context, name string) (again time.Duration, err error) {
	node := &corev1.Node{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	read := rollout.ReadNode(node)
	if !read.InHandshake() {
		return 0, nil
	}
	var action rollout.DrainAction
	var wake time.Time
	err = r.fleet.Read(ctx, func(_ *evaluate.Snapshot, f *rollout.Fleet) {
		action, wake = f.NextDrainAction(read, time.Now())
	})
	if err != nil {
		return 0, err
	}
	switch action {
	case rollout.Leave:
	case rollout.Drain:
		again, err = r.drain(ctx, node)
	case rollout.Confirm:
		err = r.patch(ctx, node, uncordon, answer)
	case rollout.Release:
		err = r.patch(ctx, node, uncordon, stopClock)
	case rollout.Abandon:
		err = r.patch(ctx, node, uncordon)
	case rollout.Suspend:
		err = r.patch(ctx, node, stopClock, forgetLiftedCordon)
	}
	if !wake.IsZero() {
		again = max(time.Until(wake), time.Millisecond)
	}
	return again, err
}

// drain takes one step, and says how soon the next is due.
func (r *reconciler) drain(ctx context.Context, node *corev1.Node) (time.Duration, error) {
	if !node.Spec.Unschedulable {
		// If an admin lifted the cordon in mid-drain, the pods that came since are no
		// replacements, and must be evicted too.
		if err := r.patch(ctx, node, remove(mcv1.EvictingAnnotation)); err != nil {
			return 0, err
		}
		blockers, err := r.fleet.Blockers(ctx)
		if err != nil {
			return 0, err
		}
		if blocker := blockers[node.Name]; blocker != nil {
			return blockedPoll, r.report(ctx, node, blocker.Reason().String())
		}
	}
	if err := r.patch(ctx, node, startClock, cordon, stampOnce(mcv1.EvictingAnnotation)); err != nil {
		return 0, err
	}
	left, obstacle := r.evict(ctx, node)
	switch {
	case obstacle != "":
		return blockedPoll, r.report(ctx, node, obstacle)
	case left > 0:
		return stoppingPoll, r.report(ctx, node, "")
	default:
		return 0, r.patch(ctx, node, answer, markFinished)
	}
}

// report records what a drain waits for, if anything.
func (r *reconciler) report(ctx context.Context, node *corev1.Node, obstacle string) error {
	known := node.Annotations[mcv1.DrainBlockedAnnotation]
	err := r.patch(ctx, node, startClock, setObstacle(obstacle))
	if err == nil && obstacle != "" && obstacle != known {
		r.events.Warn(node, rollout.ReasonDrainBlocked, obstacle)
	}
	return err
}
