package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/laminate-project/laminate/install"
)

func TestTheClientKnowsEveryKindThatIsInstalled(t *testing.T) {
	objects, err := install.Objects()
	if err != nil {
		t.Fatal(err)
	}
	mapper := newMapper()
	for _, object := range objects {
		kind := object.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			t.Errorf("add %s to builtinKinds: %v", kind, err)
			continue
		}
		namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
		if namespaced != (object.GetNamespace() != "") {
			t.Errorf("%s has the wrong scope %s", kind, mapping.Scope.Name())
		}
		if kind.Kind != KindCRD {
			continue
		}
		served, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		if got := Resource(served).GroupResource().String(); got != object.GetName() {
			t.Errorf("%s is looked for at %s, and served at %s", served, got, object.GetName())
		}
	}
}
