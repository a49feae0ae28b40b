package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// The built-in kinds that commands name.
const (
	KindClusterRole        = "ClusterRole"
	KindClusterRoleBinding = "ClusterRoleBinding"
	KindCRD                = "CustomResourceDefinition"
	KindDaemonSet          = "DaemonSet"
	KindDeployment         = "Deployment"
	KindNamespace          = "Namespace"
	KindNode               = "Node"
	KindPod                = "Pod"
	KindRole               = "Role"
	KindServiceAccount     = "ServiceAccount"
	KindWebhook            = "ValidatingWebhookConfiguration"
)

const rbacVersion = rbacv1.GroupName + "/v1"

// builtinKinds stands in for discovery. It has each kind of Kubernetes that a command
// reads or writes, which includes every kind in the install manifests.
var builtinKinds = map[string]struct {
	apiVersion string
	scope      meta.RESTScope
}{
	KindClusterRole:           {rbacVersion, meta.RESTScopeRoot},
	KindClusterRoleBinding:    {rbacVersion, meta.RESTScopeRoot},
	"ConfigMap":               {"v1", meta.RESTScopeNamespace},
	KindCRD:                   {"apiextensions.k8s.io/v1", meta.RESTScopeRoot},
	KindDaemonSet:             {"apps/v1", meta.RESTScopeNamespace},
	KindDeployment:            {"apps/v1", meta.RESTScopeNamespace},
	KindNamespace:             {"v1", meta.RESTScopeRoot},
	KindNode:                  {"v1", meta.RESTScopeRoot},
	KindPod:                   {"v1", meta.RESTScopeNamespace},
	"PodDisruptionBudget":     {"policy/v1", meta.RESTScopeNamespace},
	KindRole:                  {rbacVersion, meta.RESTScopeNamespace},
	"RoleBinding":             {rbacVersion, meta.RESTScopeNamespace},
	"SelfSubjectAccessReview": {"authorization.k8s.io/v1", meta.RESTScopeRoot},
	"Service":                 {"v1", meta.RESTScopeNamespace},
	KindServiceAccount:        {"v1", meta.RESTScopeNamespace},
	KindWebhook:               {"admissionregistration.k8s.io/v1", meta.RESTScopeRoot},
}

// newScheme has the groups whose objects commands handle as Go types. The client asks
// for the built-in ones as protobuf, which makes a node's long list of images cheap.
func newScheme() (*runtime.Scheme, error) {
	groups := runtime.NewSchemeBuilder(
		appsv1.AddToScheme,
		authenticationv1.AddToScheme,
		authorizationv1.AddToScheme,
		corev1.AddToScheme,
		policyv1.AddToScheme,
		rbacv1.AddToScheme,
		configv1.AddToScheme,
		mcv1.AddToScheme,
	)
	scheme := runtime.NewScheme()
	return scheme, groups.AddToScheme(scheme)
}

func newMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind, builtin := range builtinKinds {
		mapper.Add(groupVersionKind(kind), builtin.scope)
	}
	for kind := range evaluate.ObjectKinds() {
		mapper.Add(groupVersionKind(kind), meta.RESTScopeRoot)
	}
	return mapper
}

// groupVersionKind completes the name of one of Laminate's kinds, or of builtinKinds.
func groupVersionKind(kind string) schema.GroupVersionKind {
	if own, ok := evaluate.ObjectKinds()[kind]; ok {
		return schema.FromAPIVersionAndKind(own.APIVersion, kind)
	}
	return schema.FromAPIVersionAndKind(builtinKinds[kind].apiVersion, kind)
}

func listKind(kind string) schema.GroupVersionKind {
	return groupVersionKind(kind).GroupVersion().WithKind(kind + "List")
}

// Resource returns where the objects of a kind are served.
func Resource(kind string) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(groupVersionKind(kind))
	return resource
}

// Metadata returns an object with which a request carries metadata alone.
func Metadata(kind, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	object.SetGroupVersionKind(groupVersionKind(kind))
	return object
}

// MetadataList is Metadata for a list.
func MetadataList(kind string) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(listKind(kind))
	return list
}
