package upgrade

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/laminate-project/laminate/test/harness"
)

// object is untyped, so that a field which today's Go types have lost is still seen.
type object = unstructured.Unstructured

// apiVersions has the kinds that a release stores, but for the nodes' role and its binding.
var apiVersions = map[string]string{
	"MachineConfigPool":      "machineconfiguration.openshift.io/v1",
	"MachineConfig":          "machineconfiguration.openshift.io/v1",
	"KubeletConfig":          "machineconfiguration.openshift.io/v1",
	"ContainerRuntimeConfig": "machineconfiguration.openshift.io/v1",
	"ImageDigestMirrorSet":   "config.openshift.io/v1",
	"ImageTagMirrorSet":      "config.openshift.io/v1",
	"Node":                   "v1",
}

func parseObjects(t *testing.T, stream string) (objects []*object) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(stream))
	for {
		next := &object{}
		err := decoder.Decode(next)
		if errors.Is(err, io.EOF) {
			return objects
		}
		harness.Must(t, err)
		objects = append(objects, next)
	}
}

func list(t *testing.T, kind string) (objects []*object) {
	t.Helper()
	found := &unstructured.UnstructuredList{}
	found.SetAPIVersion(apiVersions[kind])
	found.SetKind(kind + "List")
	harness.Must(t, harness.Cluster(t).Client.List(t.Context(), found))
	for i := range found.Items {
		objects = append(objects, &found.Items[i])
	}
	return objects
}

func ofKind(objects []*object, kinds ...string) []*object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object) bool {
		return !slices.Contains(kinds, o.GetKind())
	})
}

// revisions identifies the spec of each object. A spec that is rewritten, or deleted and made again, has a new one.
func revisions(objects []*object) map[string]string {
	byName := map[string]string{}
	for _, o := range objects {
		byName[o.GetName()] = fmt.Sprintf("generation %d of %s", o.GetGeneration(), o.GetUID())
	}
	return byName
}
