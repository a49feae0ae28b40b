package upgrade

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

func TestStoredObjectsLoseNoField(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		for _, cluster := range []string{"at-rest", "mid-rollout"} {
			t.Run(cluster, func(t *testing.T) {
				objects := r.storedObjects(t, cluster)
				restoreObjects(t, objects)
				for _, stored := range objects {
					checkKept(t, "when read", stored, reread(t, stored))
					checkKept(t, "in today's Go type", stored, throughGoType(t, stored))
				}
			})
		}
	})
}

// The API server lets an update keep a value that its schema no longer allows, so this test creates each object anew.
func TestStoredObjectsPassTodaysSchemas(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		for _, cluster := range []string{"at-rest", "mid-rollout"} {
			t.Run(cluster, func(t *testing.T) {
				harness.CleanUpAfter(t)
				for _, stored := range r.storedObjects(t, cluster) {
					if apiVersions[stored.GetKind()] != "" {
						created := createStrictly(t, stored)
						checkKept(t, "when created", stored, created, "uid", "generation", "creationTimestamp")
					}
				}
			})
		}
	})
}

func throughGoType(t *testing.T, stored *object) *object {
	t.Helper()
	typed, err := harness.Cluster(t).Client.Scheme().New(stored.GroupVersionKind())
	harness.Must(t, err)
	harness.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed))
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	harness.Must(t, err)
	return &object{Object: fields}
}

// createStrictly creates an object with its status. An unknown field is an error.
func createStrictly(t *testing.T, stored *object) *object {
	t.Helper()
	strict := client.WithFieldValidation(harness.Cluster(t).Client, "Strict")
	created := stored.DeepCopy()
	harness.Must(t, strict.Create(t.Context(), created))
	if stored.Object["status"] != nil {
		created.Object["status"] = stored.DeepCopy().Object["status"]
		harness.Must(t, strict.Status().Update(t.Context(), created))
	}
	return created
}
