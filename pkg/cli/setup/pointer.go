package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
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
	if _, err := c.at(ref{resource: pools}).Get(ctx, pool, metav1.GetOptions{}); err != nil {
		return nil, fmt.Errorf("%w; kubectl get machineconfigpools lists them", err)
	}
	endpoint, err := c.at(refTo(manifestOf("v1", "ConfigMap", install.Namespace, "", fields{}))).Get(ctx, ignition.EndpointName, metav1.GetOptions{})
	if ignoreNotFound(err) != nil {
		return nil, err
	} else if err != nil {
		return nil, errors.New("the first-boot server has not run on this cluster; add the kustomize component install/first-boot, as docs/first-boot.md shows")
	}
	data, _, _ := unstructured.NestedStringMap(endpoint.Object, "data")
	server, err := ignition.ParseURL(data[ignition.URLKey])
	if err != nil {
		return nil, fmt.Errorf("the url in the ConfigMap %s %w", ignition.EndpointName, err)
	}
	if o.Token == "" {
		if o.Token, err = c.newToken(ctx, pool, o.Duration); err != nil {
			return nil, err
		}
	}
	return ignition.Pointer(server, pool, []byte(data[ignition.AuthorityKey]), o.Token)
}

// newToken makes a token whose one right is to get a pool's config. It is a service
// account's, since not every cluster takes bootstrap tokens, and many let them join nodes.
func (c *Cluster) newToken(ctx context.Context, pool string, duration time.Duration) (string, error) {
	namespace, err := c.at(ref{resource: namespaces}).Get(ctx, install.Namespace, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	account, role := manifestOf("v1", "ServiceAccount", install.Namespace, "first-boot-"+pool, fields{}), "laminate:first-boot:"+pool
	for _, object := range []*unstructured.Unstructured{
		account,
		manifestOf(rbacGroup+"/v1", "ClusterRole", "", role, fields{"rules": []any{fields{
			"verbs": []any{"get"}, "apiGroups": []any{mcv1.Group},
			"resources": []any{ignition.Resource + "/" + ignition.Subresource}, "resourceNames": []any{pool},
		}}}),
		manifestOf(rbacGroup+"/v1", "ClusterRoleBinding", "", role, fields{
			"roleRef":  fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": role},
			"subjects": []any{fields{"kind": "ServiceAccount", "namespace": install.Namespace, "name": account.GetName()}},
		}),
	} {
		// So that they go with Laminate, and not with a pool that is merely replaced.
		object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.GetName(), UID: namespace.GetUID()}})
		if _, err := c.at(refTo(object)).Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: install.Name, Force: true}); err != nil {
			return "", fmt.Errorf("apply %s: %w", refTo(object), err)
		}
	}
	request := manifestOf("authentication.k8s.io/v1", "TokenRequest", install.Namespace, account.GetName(),
		fields{"spec": fields{"expirationSeconds": int64(duration.Seconds())}})
	answer, err := c.at(refTo(account)).Create(ctx, request, metav1.CreateOptions{}, "token")
	if err != nil {
		return "", fmt.Errorf("request a token: %w", err)
	}
	status, _, _ := unstructured.NestedStringMap(answer.Object, "status")
	c.say("The token lasts until %s. To revoke it sooner: kubectl -n %s delete serviceaccount %s", status["expirationTimestamp"], install.Namespace, account.GetName())
	return status["token"], nil
}

func manifestOf(apiVersion, kind, namespace, name string, rest fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: rest}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}
