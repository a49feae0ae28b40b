package dryrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// manifest parses an object of a kind from its YAML.
func manifest(t *testing.T, kind, name, text string) Manifest {
	t.Helper()
	object := evaluate.ObjectKinds()[kind].New()
	var written struct{ Spec any }
	for _, into := range []any{object, &written} {
		if err := yaml.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	object.SetName(name)
	return Manifest{Object: object, Spec: written.Spec}
}

var signs = map[actions.Op]string{actions.Added: "+", actions.Changed: "~", actions.Removed: "-"}

func describe(changes []ObjectChange) string {
	var parts []string
	for _, change := range changes {
		parts = append(parts, signs[change.Op]+change.Name)
	}
	return strings.Join(parts, " ")
}

func TestApplyMergesAsKubectlDoes(t *testing.T) {
	const serverSide = `{"f:spec": {"f:paused": {}}}`
	for _, c := range []struct {
		name, stored, written string
		// At most one of these says what was applied before.
		lastApplied, managedFields, previousFile string

		wantFields []string
		wantPaused bool
	}{
		{
			name: "the same again", stored: "spec: {paused: true}", written: "spec: {paused: true}",
			wantPaused: true,
		},
		{
			name: "a field that someone else added stays", stored: "spec: {paused: true}", written: "spec: {}",
			lastApplied: `{"spec": {}}`, wantPaused: true,
		},
		{
			name: "a field that the last apply had goes", stored: "spec: {paused: true}", written: "spec: {}",
			lastApplied: `{"spec": {"paused": true}}`, wantFields: []string{"spec.paused"},
		},
		{
			name: "a field that was applied server-side goes", stored: "spec: {paused: true}", written: "spec: {}",
			managedFields: serverSide, wantFields: []string{"spec.paused"},
		},
		{
			name: "a field of the previous file goes", stored: "spec: {paused: true}", written: "spec: {}",
			previousFile: "spec: {paused: true}", wantFields: []string{"spec.paused"},
		},
		{
			name: "a written false wins", stored: "spec: {paused: true}", written: "spec: {paused: false}",
			wantFields: []string{"spec.paused"},
		},
		{
			name:       "a label changes, and an annotation that someone else added stays",
			stored:     "{metadata: {labels: {tier: a}, annotations: {note: mine}}, spec: {}}",
			written:    "{metadata: {labels: {tier: b}}, spec: {}}",
			wantFields: []string{"metadata.labels.tier"},
		},
		{
			name:    "an exported target is ignored",
			stored:  "spec: {configuration: {name: rendered-worker-new}}",
			written: "spec: {configuration: {name: rendered-worker-old}}",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			pool := func(text string) Manifest { return manifest(t, mcv1.KindMachineConfigPool, "worker", text) }
			stored := pool(c.stored)
			request := Request{Manifests: []Manifest{pool(c.written)}}
			switch {
			case c.lastApplied != "":
				stored.Object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: c.lastApplied})
			case c.managedFields != "":
				stored.Object.SetManagedFields([]metav1.ManagedFieldsEntry{{
					Operation: metav1.ManagedFieldsOperationApply,
					FieldsV1:  metav1.NewFieldsV1(c.managedFields),
				}})
			case c.previousFile != "":
				request.Previous = []Manifest{pool(c.previousFile)}
			}
			before := Store([]Manifest{stored})
			untouched := string(encode(stored.Object))

			after, changes, err := request.To(before)
			if err != nil {
				t.Fatal(err)
			}
			var fields []string
			for _, change := range changes {
				fields = append(fields, change.Fields...)
			}
			if !slices.Equal(fields, c.wantFields) || (len(changes) == 0) != (len(c.wantFields) == 0) {
				t.Errorf("the changes are %q in %v, want %v", describe(changes), fields, c.wantFields)
			}
			if paused := after.Pools[0].Spec.Paused; paused != c.wantPaused {
				t.Errorf("paused is %v", paused)
			}
			if got := string(encode(stored.Object)); got != untouched {
				t.Errorf("the stored object became %s", got)
			}
		})
	}
}

func TestWhichObjectsARequestAddsAndDeletes(t *testing.T) {
	output := mcv1.RenderedName("worker", strings.Repeat("0", 32))
	layers := func(names ...string) (manifests []Manifest) {
		for _, name := range names {
			manifests = append(manifests, manifest(t, mcv1.KindMachineConfig, name, "spec: {}"))
		}
		return manifests
	}
	ids := func(names ...string) (objects []finding.Object) {
		for _, name := range names {
			objects = append(objects, finding.Object{Kind: mcv1.KindMachineConfig, Name: name})
		}
		return objects
	}
	mirrors := []Manifest{manifest(t, "ImageTagMirrorSet", "m", "spec: {}")}

	// The cluster has the layers a and b, and lacks the CRD of ImageTagMirrorSet.
	for _, c := range []struct {
		name    string
		request Request
		want    string
	}{
		{"objects that are not in the files stay", Request{Manifests: layers("a", "c")}, "+c leaves [a b c]"},
		{"a deletion", Request{Deletions: ids("a")}, "-a leaves [b]"},
		{"a deletion given twice", Request{Deletions: ids("a", "a")}, "-a leaves [b]"},
		{"a deletion wins over a file", Request{Manifests: layers("a"), Deletions: ids("a")}, "-a leaves [b]"},
		{"pruning", Request{Manifests: layers("a"), Previous: layers("a", "b"), Prune: true}, "-b leaves [a]"},
		{"no pruning", Request{Manifests: layers("a", "c"), Previous: layers("a", "b")}, "+c leaves [a b c]"},
		{"a rendered config has no effect", Request{Manifests: layers(output, "c")}, "+c leaves [a b c]"},
		{"deleting what is not there", Request{Deletions: ids("c")}, "there is no MachineConfig/c to delete"},
		{
			"a kind with no CRD", Request{Manifests: mirrors},
			"the cluster has no CRD for ImageTagMirrorSet/m; run laminate install",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := Store(layers("a", "b"))
			before.Missing = []string{"ImageTagMirrorSet"}
			after, changes, err := c.request.To(before)
			var names []string
			for _, object := range after.All() {
				names = append(names, object.GetName())
			}
			got := fmt.Sprintf("%s leaves %v", describe(changes), names)
			if err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
