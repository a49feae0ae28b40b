package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

const installAdvice = "run laminate install, or for the CRDs alone: kubectl apply --server-side -f install/crds"

// addProbes has every informer start with the manager, so that a standby's cache is full, and
// makes the process ready once all have listed. A standby is ready too: it serves the webhook.
func addProbes(ctx context.Context, mgr manager.Manager) error {
	cachedKinds := append(view.Inputs(),
		&corev1.Node{},
		&policyv1.PodDisruptionBudget{},
		&rbacv1.ClusterRole{},
		&rbacv1.ClusterRoleBinding{},
	)
	var informers []cache.Informer
	for _, object := range cachedKinds {
		informer, err := mgr.GetCache().GetInformer(ctx, object)
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("%w; %s", err, installAdvice)
		}
		if err != nil {
			return fmt.Errorf("connect to %s: %w", mgr.GetConfig().Host, err)
		}
		informers = append(informers, informer)
	}
	allSynced := func(*http.Request) error {
		for _, informer := range informers {
			if !informer.HasSynced() {
				return errors.New("still filling")
			}
		}
		return nil
	}
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", allSynced))
}

// requireRole fails at once if the controller lacks its role, for which the informers would wait
// without end. Any other error may be temporary, and is left to the informers to retry.
func requireRole(ctx context.Context, mgr manager.Manager) error {
	pools := &metav1.PartialObjectMetadataList{}
	pools.SetGroupVersionKind(mcv1.GroupVersion.WithKind(mcv1.KindMachineConfigPool + "List"))
	if err := mgr.GetAPIReader().List(ctx, pools, client.Limit(1)); apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; bind this user to the ClusterRole in install/rbac/role.yaml", err)
	}
	return nil
}
