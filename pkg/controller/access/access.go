// Package access lets nodes get the rendered configs in use, and nothing else.
//
// It reads nodes, pools and rendered configs, and writes one ClusterRole and its
// binding to system:nodes. The controller may itself get every MachineConfig, so
// granting some of them needs neither escalate nor bind.
package access

import (
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// RBAC cannot limit create to a name.
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,verbs=create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,resourceNames=laminate-rendered-configs,verbs=list;watch;update
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigs,verbs=get

// Cached confines the cache of ClusterRoles, and that of their bindings, to the
// one object that the controller may read.
func Cached() cache.ByObject {
	return cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", mcv1.NodeAccessRole)}
}

type reconciler struct {
	client client.Client
	fleet  *fleet.Tracker
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, tracker *fleet.Tracker) error {
	always := pass.Enqueue(mcv1.NodeAccessRole)
	r := &reconciler{client: mgr.GetClient(), fleet: tracker}
	return pass.Controller(mgr, "access", 1).
		Watches(&rbacv1.ClusterRole{}, always).
		Watches(&rbacv1.ClusterRoleBinding{}, always).
		Watches(&mcv1.MachineConfigPool{}, always).
		WatchesRawSource(tracker.OnConfigs(mcv1.NodeAccessRole)).
		Complete(pass.Reconciler(func(ctx context.Context, _ string) (time.Duration, error) {
			return 0, r.sync(ctx)
		}))
}

func (r *reconciler) sync(ctx context.Context) error {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: mcv1.NodeAccessRole}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(role), role); client.IgnoreNotFound(err) != nil {
		return err
	}
	names, err := r.readable(ctx, rollout.Granted(role))
	if err != nil {
		return err
	}
	// The order of the writes is fixed:
	//
	//  1. The role, empty, because a binding to a missing role would need the verb bind.
	//  2. The binding.
	//  3. The names, because a name in the role tells the rollout that nodes can read it.
	if role.UID == "" {
		if len(names) == 0 {
			return nil
		}
		if err := r.client.Create(ctx, role); err != nil {
			return fmt.Errorf("create ClusterRole %s: %w", role.Name, err)
		}
	}
	if err := r.bind(ctx); err != nil {
		return fmt.Errorf("write ClusterRoleBinding %s: %w", role.Name, err)
	}
	var rules []rbacv1.PolicyRule
	if len(names) > 0 { // a rule with no names would grant them all
		rules = []rbacv1.PolicyRule{{
			APIGroups:     []string{mcv1.Group},
			Resources:     []string{"machineconfigs"},
			Verbs:         []string{"get"},
			ResourceNames: names,
		}}
	}
	if equality.Semantic.DeepEqual(role.Rules, rules) {
		return nil
	}
	role.Rules = rules
	if err := r.client.Update(ctx, role); err != nil {
		return fmt.Errorf("update ClusterRole %s: %w", role.Name, err)
	}
	return nil
}

func (r *reconciler) readable(ctx context.Context, granted []string) ([]string, error) {
	var names []string
	err := r.fleet.Read(ctx, func(snapshot *evaluate.Snapshot, f *rollout.Fleet) {
		var ifRolledOut []string
		names, ifRolledOut = f.Readable(granted)
		for _, config := range snapshot.Objects.MachineConfigs {
			if slices.Contains(ifRolledOut, config.Name) && rollout.RolledOut(config) != "" {
				names = append(names, config.Name)
			}
		}
	})
	slices.Sort(names)
	return names, err
}

func (r *reconciler) bind(ctx context.Context) error {
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: mcv1.NodeAccessRole}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, binding, func() error {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: mcv1.NodeAccessRole}
		binding.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:nodes"}}
		return nil
	})
	return err
}
