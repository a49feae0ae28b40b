package sandbox

import (
	"context"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
)

// ControllerUser is the name under which the API server knows the controller's pods.
const ControllerUser = "system:serviceaccount:" + install.Namespace + ":" + install.Controller

// InstallRBAC applies the namespace, accounts, roles and bindings of install/, and waits
// until the API server enforces them.
func (c *Cluster) InstallRBAC(ctx context.Context) error {
	objects, err := install.Objects()
	if err != nil {
		return err
	}
	kinds := []string{"Namespace", "ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
	for _, object := range objects {
		if slices.Contains(kinds, object.GetKind()) {
			if err := c.apply(ctx, object); err != nil {
				return err
			}
		}
	}
	enforced := func(ctx context.Context) (bool, error) {
		return c.Allows(ctx, ControllerUser, authorizationv1.ResourceAttributes{Verb: "list", Resource: "nodes"})
	}
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, startTimeout, true, enforced)
}

// apply applies an object of install/ as laminate install does.
func (c *Cluster) apply(ctx context.Context, object *unstructured.Unstructured) error {
	return c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(install.Name))
}

// Allows asks the API server whether a user has a right.
func (c *Cluster) Allows(
	ctx context.Context, user string, right authorizationv1.ResourceAttributes, groups ...string,
) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, Groups: groups, ResourceAttributes: &right},
	}
	err := c.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

// AsController copies an admin's kubeconfig, which may lead through a proxy, into one
// that has the namespace and only the rights of the controller's pods.
func (c *Cluster) AsController(kubeconfig string) (string, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return "", err
	}
	current := config.Contexts[config.CurrentContext]
	current.Namespace = install.Namespace
	config.AuthInfos[current.AuthInfo].Impersonate = ControllerUser
	data, err := clientcmd.Write(*config)
	if err != nil {
		return "", err
	}
	path, err := uniquePath(c.Dir, install.Controller, ".kubeconfig")
	if err != nil {
		return "", err
	}
	return path, renameio.WriteFile(path, data, 0o600)
}
