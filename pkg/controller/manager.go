// Package controller puts the controllers and servers together into one process.
//
// It and the packages below it may use the API server, the network, the log and the clock.
// They touch no host, and import neither the agent nor the CLI.
package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/laminate-project/laminate/install"
	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/access"
	"github.com/laminate-project/laminate/pkg/controller/configstatus"
	"github.com/laminate-project/laminate/pkg/controller/drain"
	"github.com/laminate-project/laminate/pkg/controller/generate"
	"github.com/laminate-project/laminate/pkg/controller/prune"
	"github.com/laminate-project/laminate/pkg/controller/render"
	"github.com/laminate-project/laminate/pkg/controller/rollout"
	"github.com/laminate-project/laminate/pkg/controller/server/firstboot"
	"github.com/laminate-project/laminate/pkg/controller/server/webhook"
	"github.com/laminate-project/laminate/pkg/controller/state/fleet"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// Leader election.
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=laminate-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=laminate-system,resources=leases,resourceNames=laminate-controller,verbs=get;update
// +kubebuilder:rbac:groups="",namespace=laminate-system,resources=events,verbs=create;patch

// setups lists the controllers.
var setups = []func(manager.Manager, *view.View) error{
	generate.Setup,
	render.Setup,
}

// nodeSetups lists the controllers that also read nodes.
var nodeSetups = []func(manager.Manager, *fleet.Tracker) error{
	configstatus.Setup,
	rollout.Setup,
	drain.Setup,
	access.Setup,
	prune.Setup,
}

// Run runs the controllers until ctx ends or leadership is lost.
func Run(ctx context.Context, options Options) error {
	log.SetLogger(klog.Background())
	config, namespace, err := options.connection()
	if err != nil {
		return err
	}
	stores := &view.Stores{}
	mgr, err := newManager(config, namespace, stores, options)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	if err := addProbes(ctx, mgr); err != nil {
		return err
	}
	if err := requireRole(ctx, mgr); err != nil {
		return err
	}
	shared, err := view.New(ctx, mgr, stores)
	if err != nil {
		return err
	}
	if err := addControllers(ctx, mgr, shared); err != nil {
		return err
	}
	if err := addServers(mgr, shared, namespace, options); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func addControllers(ctx context.Context, mgr manager.Manager, shared *view.View) error {
	for _, setup := range setups {
		if err := setup(mgr, shared); err != nil {
			return err
		}
	}
	tracker, err := fleet.New(ctx, mgr, shared)
	if err != nil {
		return err
	}
	for _, setup := range nodeSetups {
		if err := setup(mgr, tracker); err != nil {
			return err
		}
	}
	return nil
}

// addServers adds the servers that the options ask for.
func addServers(mgr manager.Manager, shared *view.View, namespace string, options Options) error {
	if options.WebhookAddress != "" {
		if err := webhook.Setup(mgr, shared, options.WebhookAddress, namespace); err != nil {
			return err
		}
	}
	if options.FirstBootAddress != "" || options.FirstBootURL != "" {
		return firstboot.Setup(mgr, shared, options.FirstBootAddress, options.FirstBootURL, namespace)
	}
	return nil
}

func newManager(config *rest.Config, namespace string, stores *view.Stores, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		mcv1.AddToScheme,
		configv1.AddToScheme,
		corev1.AddToScheme,
		policyv1.AddToScheme,
		rbacv1.AddToScheme,
	)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// The API server's priority and fairness paces the controller, so the client need not.
	config.QPS = -1
	// The only warning would be that Laminate's finalizers, whose names are part of the API,
	// have no domain.
	config.WarningHandlerWithContext = rest.NoWarnings{}

	return manager.New(config, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: view.Trim,
			NewInformer:      stores.NewInformer,
			ByObject: map[client.Object]cache.ByObject{
				&rbacv1.ClusterRole{}:        access.Cached(),
				&rbacv1.ClusterRoleBinding{}: access.Cached(),
			},
		},
		NewClient: view.NewClient,

		Metrics:                metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, "0")},
		HealthProbeBindAddress: options.ProbeAddress,
		PprofBindAddress:       options.ProfileAddress,

		// A standby reads the lease at most 2.2 retry periods apart, which is 1.7 s. So the
		// standby takes over within 1.7 s of a clean stop. After a kill it takes up to 18.3 s:
		// 1.7 s to see the last renewal, the lease's 15 s, and 1.7 s to see the lease expired.
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              install.Controller,
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 ptr.To(15 * time.Second),
		RenewDeadline:                 ptr.To(10 * time.Second),
		RetryPeriod:                   ptr.To(750 * time.Millisecond),
	})
}
