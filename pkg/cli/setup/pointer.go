package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1apply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/ignition"
)

// PointerOptions say which token a pointer carries.
type PointerOptions struct {
	// Token is the admin's own. Without one, a new token lasts for Duration.
	Token    string
	Duration time.Duration
}

// Pointer returns the Ignition config that makes a new machine fetch a pool's config.
func (c *Cluster) Pointer(ctx context.Context, pool string, o PointerOptions) (json.RawMessage, error) {
	if err := c.client.Get(ctx, client.ObjectKey{Name: pool}, &mcv1.MachineConfigPool{}); err != nil {
		return nil, fmt.Errorf("%w; kubectl get machineconfigpools lists them", err)
	}
	var endpoint corev1.ConfigMap
	err := c.client.Get(ctx, client.ObjectKey{Namespace: install.Namespace, Name: ignition.EndpointName}, &endpoint)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the first-boot server has not run on this cluster; " +
			"add the kustomize component install/first-boot, as docs/first-boot.md shows")
	}
	if err != nil {
		return nil, err
	}
	server, err := ignition.ParseURL(endpoint.Data[ignition.URLKey])
	if err != nil {
		return nil, fmt.Errorf("the url in the ConfigMap %s %w", ignition.EndpointName, err)
	}
	if o.Token == "" {
		if o.Token, err = c.newToken(ctx, pool, o.Duration); err != nil {
			return nil, err
		}
	}
	return ignition.Pointer(server, pool, []byte(endpoint.Data[ignition.AuthorityKey]), o.Token)
}

// newToken makes a token whose one right is to get a pool's config. The token is a service
// account's, since not every cluster takes bootstrap tokens, and many let those join nodes.
func (c *Cluster) newToken(ctx context.Context, pool string, duration time.Duration) (string, error) {
	name := "first-boot-" + pool
	if err := c.applyBootAccount(ctx, name, pool); err != nil {
		return "", err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: install.Namespace, Name: name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(duration.Seconds()))},
	}
	if err := c.client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("request a token: %w", err)
	}
	expiry := request.Status.ExpirationTimestamp.UTC().Format(time.RFC3339)
	c.say("The token lasts until %s. To revoke it sooner: kubectl -n %s delete serviceaccount %s",
		expiry, install.Namespace, name)
	return request.Status.Token, nil
}

// applyBootAccount makes a service account that may get a pool's config. Laminate's
// namespace owns the account and its role, so that they go with Laminate, and not with a
// pool that is merely replaced.
func (c *Cluster) applyBootAccount(ctx context.Context, name, pool string) error {
	var namespace corev1.Namespace
	if err := c.client.Get(ctx, installNamespace.key(), &namespace); err != nil {
		return err
	}
	owner := metav1apply.OwnerReference().
		WithAPIVersion("v1").
		WithKind(kube.KindNamespace).
		WithName(namespace.Name).
		WithUID(namespace.UID)
	getConfig := rbacv1apply.PolicyRule().
		WithVerbs("get").
		WithAPIGroups(mcv1.Group).
		WithResources(ignition.Resource + "/" + ignition.Subresource).
		WithResourceNames(pool)
	roleName := "laminate:first-boot:" + pool
	roleRef := rbacv1apply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kube.KindClusterRole).WithName(roleName)
	subject := rbacv1apply.Subject().WithKind(kube.KindServiceAccount).WithNamespace(install.Namespace).WithName(name)

	account := corev1apply.ServiceAccount(name, install.Namespace).WithOwnerReferences(owner)
	role := rbacv1apply.ClusterRole(roleName).WithOwnerReferences(owner).WithRules(getConfig)
	binding := rbacv1apply.ClusterRoleBinding(roleName).
		WithOwnerReferences(owner).
		WithRoleRef(roleRef).
		WithSubjects(subject)
	for _, object := range []namedApplyConfiguration{account, role, binding} {
		r := ref{kind: *object.GetKind(), name: *object.GetName()}
		if err := c.apply(ctx, object); err != nil {
			return fmt.Errorf("apply %s: %w", r, err)
		}
	}
	return nil
}

type namedApplyConfiguration interface {
	runtime.ApplyConfiguration
	GetKind() *string
	GetName() *string
}
