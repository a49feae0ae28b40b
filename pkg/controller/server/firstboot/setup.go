// Package firstboot serves each pool's config to new machines, from every replica.
//
// It reads pools and rendered configs, and has the API server review tokens. It writes
// its own Secret, and the ConfigMap from which laminate pointer takes the URL and CA.
// The rights for that are in install/first-boot, so that the base does not grant them.
package firstboot

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/laminate-project/laminate/pkg/config/ignition"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/server/certs"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

const secretName = "laminate-first-boot-tls"

// Setup serves on an address that machines reach as publicURL, keeping its objects in a namespace.
func Setup(mgr manager.Manager, v *view.View, address, publicURL, namespace string) error {
	public, err := ignition.ParseURL(publicURL)
	if err != nil {
		return fmt.Errorf("--first-boot-url %w", err)
	}
	if address == "" {
		return errors.New("--first-boot-url needs --first-boot-bind-address")
	}
	scheme := mgr.GetScheme()
	if err := errors.Join(authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme)); err != nil {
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
			return []string{public.Hostname()}, publishEndpoint(ctx, live, namespace, public.String(), authority)
		},
	}
	routes := http.NewServeMux()
	routes.Handle("GET /config/{pool}", &server{
		authorizer: newAuthorizer(live),
		pools:      mgr.GetCache(),
		view:       v,
		events:     pass.NewEvents(mgr, "Serve"),
		encoded:    lru.New(keptConfigs),
	})
	return keeper.Serve(mgr, "first-boot", address, routes)
}

// publishEndpoint writes the ConfigMap from which laminate pointer takes the URL and the authority.
func publishEndpoint(ctx context.Context, live client.Client, namespace, url string, authority []byte) error {
	endpoint := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ignition.EndpointName}}
	_, err := controllerutil.CreateOrUpdate(ctx, live, endpoint, func() error {
		endpoint.Data = map[string]string{ignition.URLKey: url, ignition.AuthorityKey: string(authority)}
		return nil
	})
	return err
}
