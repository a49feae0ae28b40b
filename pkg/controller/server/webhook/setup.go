// Package webhook refuses mistakes at kubectl apply, with the checks of laminate validate.
//
// It reads the whole API. It writes its own Secret, and the caBundle of its
// ValidatingWebhookConfiguration.
package webhook

import (
	"bytes"
	"context"
	"fmt"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/server/certs"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=laminate,verbs=get;patch
// +kubebuilder:rbac:groups="",namespace=laminate-system,resources=secrets,verbs=create
// +kubebuilder:rbac:groups="",namespace=laminate-system,resources=secrets,resourceNames=laminate-webhook-tls,verbs=get

const (
	configurationName = "laminate"
	secretName        = "laminate-webhook-tls"
)

// Setup serves the webhook on an address, keeping its Secret in a namespace.
func Setup(mgr manager.Manager, v *view.View, address, namespace string) error {
	if err := admissionv1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	live, err := certs.NewClient(mgr)
	if err != nil {
		return err
	}
	keeper := &certs.Keeper{
		Client: live,
		Secret: client.ObjectKey{Namespace: namespace, Name: secretName},
		Announce: func(ctx context.Context, authority []byte) ([]string, error) {
			return register(ctx, live, authority)
		},
	}
	return keeper.Serve(mgr, "webhook", address, &admission.Webhook{Handler: reviewer{view: v}})
}

// register makes the API server trust the authority, and returns the host names by which the
// API server calls the webhook.
func register(ctx context.Context, live client.Client, authority []byte) (hosts []string, err error) {
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := live.Get(ctx, client.ObjectKey{Name: configurationName}, &configuration); err != nil {
		return nil, fmt.Errorf("get the webhook's configuration: %w", err)
	}
	patch := pass.From(configuration.DeepCopy())
	trusted := true
	for i := range configuration.Webhooks {
		target := &configuration.Webhooks[i].ClientConfig
		trusted = trusted && bytes.Equal(target.CABundle, authority)
		target.CABundle = authority
		if target.Service != nil {
			hosts = append(hosts, target.Service.Name+"."+target.Service.Namespace+".svc")
		} else if parsed, err := url.Parse(*target.URL); err == nil {
			hosts = append(hosts, parsed.Hostname())
		}
	}
	if trusted {
		return hosts, nil
	}
	return hosts, live.Patch(ctx, &configuration, patch)
}
