package firstboot

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/ignition"
)

const (
	// maxReviews keeps strangers from loading the API server through this server.
	maxReviews = 16
	maxToken   = 16 << 10
)

// Neither answer depends on which pools exist.
var (
	errNoToken    = &refusal{http.StatusUnauthorized, "a valid bearer token is required"}
	errNotAllowed = &refusal{http.StatusForbidden, "this token may not get that config"}
)

// authorizer has the API server judge requests. It keeps no verdict, so a revoked token
// stops working as soon as the API server says so.
type authorizer struct {
	live  client.Client
	slots *semaphore.Weighted
	calls singleflight.Group
}

func newAuthorizer(live client.Client) *authorizer {
	return &authorizer{live: live, slots: semaphore.NewWeighted(maxReviews)}
}

// authorize returns the user who may get a pool's config with an Authorization header.
func (a *authorizer) authorize(ctx context.Context, header, pool string) (string, error) {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" || len(token) > maxToken {
		return "", errNoToken
	}
	// Machines that boot together share a token, and so one review.
	return runShared(ctx, &a.calls, pool+" "+token, func(ctx context.Context) (string, error) {
		if err := a.slots.Acquire(ctx, 1); err != nil {
			return "", fmt.Errorf("wait to review a token: %w", err)
		}
		defer a.slots.Release(1)
		// At a high verbosity the client would log the request, token and all.
		return a.review(klog.NewContext(ctx, klog.Logger{}), token, pool)
	})
}

func (a *authorizer) review(ctx context.Context, token, pool string) (string, error) {
	identity := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := a.live.Create(ctx, identity); err != nil {
		return "", fmt.Errorf("review a token: %w", err)
	}
	if !identity.Status.Authenticated {
		return "", errNoToken
	}
	user := identity.Status.User
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   user.Username,
		UID:    user.UID,
		Groups: user.Groups,
		Extra:  map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb:        "get",
			Group:       mcv1.Group,
			Version:     mcv1.GroupVersion.Version,
			Resource:    ignition.Resource,
			Subresource: ignition.Subresource,
			Name:        pool,
		},
	}}
	for key, values := range user.Extra {
		access.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := a.live.Create(ctx, access); err != nil {
		return user.Username, fmt.Errorf("review a user's rights: %w", err)
	}
	if !access.Status.Allowed {
		return user.Username, errNotAllowed
	}
	return user.Username, nil
}
