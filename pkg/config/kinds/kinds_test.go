package kinds_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/laminate-project/laminate/install"
	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
)

func TestEveryDescriptorIsComplete(t *testing.T) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(mcv1.AddToScheme, configv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	slugs := map[string]bool{}
	labels := map[string]bool{}
	for _, kind := range kinds.All {
		need := func(has bool, what string) {
			if !has {
				t.Errorf("the kind %q needs %s", kind.Slug, what)
			}
		}
		need(kind.Slug != "" && !slugs[kind.Slug], "a Slug of its own")
		need(kind.Explain.Label != "" && !labels[kind.Explain.Label], "a Label of its own")
		need(len(kind.Explain.Queries) > 0 && kind.Explain.Separator != "", "Queries and a Separator")
		slugs[kind.Slug] = true
		labels[kind.Explain.Label] = true
		for _, api := range kind.APIs {
			need(scheme.Recognizes(api.GroupVersion.WithKind(api.Name())), api.Name()+" in AddToScheme")
		}
		for _, document := range kind.Documents {
			need(kinds.WithKeysIn(document.Path) == kind, document.Path+" to itself")
			need(document.CheckMerged == nil || document.Reader != "", "a Reader for "+document.Path)
		}
		if kind.Slug == "registries" { // the generator has an algorithm for mirror sets alone
			continue
		}
		need(kind.Translate != nil && kind.Field != nil, "Translate and Field")
		need(len(kind.APIs) == 1, "exactly one API")
		need(len(kind.Documents) > 0 || kind.SettingFiles != nil, "Documents or SettingFiles")
	}
}

// Without its CRD or its rights a kind stops the controller, and without its webhook entry
// an invalid CR is stored with no word.
func TestEveryKindIsInstalled(t *testing.T) {
	objects, err := install.Objects()
	if err != nil {
		t.Fatal(err)
	}
	crds := installed[apiextensionsv1.CustomResourceDefinition](t, objects, "CustomResourceDefinition")
	roles := installed[rbacv1.ClusterRole](t, objects, "ClusterRole")
	webhooks := installed[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration")
	for _, kind := range kinds.All {
		for _, api := range kind.APIs {
			t.Run(api.Name(), func(t *testing.T) {
				resource := checkCRD(t, api, crds)
				verbs := []string{"get", "list", "watch"}
				if kind.Translate != nil {
					verbs = append(verbs, "patch") // for the suffix and finalizers
				}
				checkRights(t, roles, api, resource, verbs...)
				checkRights(t, roles, api, resource+"/status", "patch")
				checkWebhook(t, webhooks, api, resource)
				checkHealthChecks(t, api)
			})
		}
	}
}

func installed[T any](t *testing.T, objects []*unstructured.Unstructured, kind string) (typed []T) {
	t.Helper()
	for _, object := range objects {
		if object.GetKind() != kind {
			continue
		}
		var next T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &next); err != nil {
			t.Fatal(err)
		}
		typed = append(typed, next)
	}
	return typed
}

func checkCRD(t *testing.T, api descriptor.API, crds []apiextensionsv1.CustomResourceDefinition) (resource string) {
	t.Helper()
	for _, crd := range crds {
		if crd.Spec.Group != api.GroupVersion.Group || crd.Spec.Names.Kind != api.Name() {
			continue
		}
		if !slices.Equal(crd.Spec.Names.ShortNames, api.ShortNames) {
			t.Errorf("the CRD has the short names %q, the descriptor %q", crd.Spec.Names.ShortNames, api.ShortNames)
		}
		spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		if !slices.Equal(spec.Required, api.Required) {
			t.Errorf("the CRD requires %q, the descriptor %q", spec.Required, api.Required)
		}
		return crd.Spec.Names.Plural
	}
	t.Fatal("it has no CRD; generate one, and list it in install/kustomization.yaml")
	return ""
}

func checkRights(t *testing.T, roles []rbacv1.ClusterRole, api descriptor.API, resource string, verbs ...string) {
	t.Helper()
	var granted []string
	for _, role := range roles {
		for _, rule := range role.Rules {
			covers := slices.Contains(rule.APIGroups, api.GroupVersion.Group) &&
				slices.Contains(rule.Resources, resource)
			if covers && role.Name == install.Controller {
				granted = append(granted, rule.Verbs...)
			}
		}
	}
	for _, verb := range verbs {
		if !slices.Contains(granted, verb) {
			t.Errorf("the controller may not %s %s; add an rbac marker, and regenerate the role", verb, resource)
		}
	}
}

func checkWebhook(t *testing.T, all []admissionv1.ValidatingWebhookConfiguration, api descriptor.API, resource string) {
	t.Helper()
	var checked []admissionv1.OperationType
	for _, configuration := range all {
		for _, webhook := range configuration.Webhooks {
			for _, rule := range webhook.Rules {
				hasGroup := slices.Contains(rule.APIGroups, api.GroupVersion.Group)
				if hasGroup && slices.Contains(rule.Resources, resource) {
					checked = append(checked, rule.Operations...)
				}
			}
		}
	}
	if !slices.Contains(checked, admissionv1.Create) || !slices.Contains(checked, admissionv1.Update) {
		t.Errorf("the webhook does not check %s; add it to install/webhook.yaml", resource)
	}
}

// Without a health check, a GitOps tool calls a CR healthy before any node has it.
func checkHealthChecks(t *testing.T, api descriptor.API) {
	t.Helper()
	for file, entry := range map[string]string{
		"install/gitops/argocd-cm.yaml":          api.GroupVersion.Group + "_" + api.Name() + ":",
		"install/gitops/flux-kustomization.yaml": "kind: " + api.Name() + "\n",
	} {
		text, err := os.ReadFile("../../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(text), entry) {
			t.Errorf("it has no health check; add one to %s", file)
		}
	}
}
