package evaluate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/test/harness"
)

// store stands for an API server and a cache: each write makes a new object.
type store struct {
	objects []client.Object
	version int
}

func (s *store) index(object client.Object) int {
	id := evaluate.IDOf(object)
	return slices.IndexFunc(s.objects, func(other client.Object) bool { return evaluate.IDOf(other) == id })
}

// put stores an object with a new spec, and touch a copy with other metadata.
func (s *store) put(object client.Object) {
	object = object.DeepCopyObject().(client.Object)
	object.SetUID(types.UID(fmt.Sprint(s.version)))
	object.SetCreationTimestamp(metav1.NewTime(time.Unix(int64(s.version/4+1), 0)))
	if i := s.index(object); i >= 0 {
		object.SetUID(s.objects[i].GetUID())
		object.SetCreationTimestamp(s.objects[i].GetCreationTimestamp())
	} else {
		s.objects = append(s.objects, object)
	}
	s.touch(object, func(object client.Object) { object.SetGeneration(int64(s.version)) })
}

func (s *store) touch(object client.Object, change func(client.Object)) {
	s.version++
	object = object.DeepCopyObject().(client.Object)
	change(object)
	object.SetResourceVersion(fmt.Sprint(s.version))
	s.objects[s.index(object)] = object
}

func (s *store) remove(object client.Object) {
	if i := s.index(object); i >= 0 {
		s.objects = slices.Delete(s.objects, i, i+1)
	}
}

func (s *store) evaluate(earlier *evaluate.Snapshot) *evaluate.Snapshot {
	var objects evaluate.Objects
	for _, object := range s.objects {
		objects.Add(object)
	}
	return evaluate.New(objects, earlier)
}

// stepWriter is a generate.Writer that makes each write a step, to be taken later or never.
type stepWriter struct {
	generate.Offline
	store *store
	steps []func()
}

func (w *stepWriter) Patch(config v1.Config, patch *generate.MetadataPatch) (v1.Config, error) {
	patched := patch.Patched(config)
	w.steps = append(w.steps, func() { w.store.touch(patched, func(client.Object) {}) })
	return patched, nil
}

func (w *stepWriter) Write(object *generate.Object) error {
	w.steps = append(w.steps, func() { w.store.put(object.MachineConfig) })
	return nil
}

func (w *stepWriter) Delete(object *generate.Object) error {
	w.steps = append(w.steps, func() { w.store.remove(object.MachineConfig) })
	return nil
}

// steps lists the next writes of the controllers.
func (s *store) steps(snapshot *evaluate.Snapshot) []func() {
	writer := &stepWriter{store: s}
	_ = snapshot.Plans.CarryOut(writer) // a stepWriter never fails
	steps := writer.steps
	for _, pool := range snapshot.Pools {
		if pool.Name != "" && pool.StoredConfig(pool.Name) == nil {
			steps = append(steps, func() { s.put(pool.Rendered()) })
		}
	}
	return steps
}

// converge takes steps until none is left.
func (s *store) converge(snapshot *evaluate.Snapshot) *evaluate.Snapshot {
	for {
		snapshot = s.evaluate(snapshot)
		steps := s.steps(snapshot)
		if len(steps) == 0 {
			return snapshot
		}
		steps[0]()
	}
}

// describe gives all that a controller reads of a snapshot.
func describe(snapshot *evaluate.Snapshot) string {
	var text strings.Builder
	names := func(objects []*generate.Object) (names []string) {
		for _, object := range objects {
			names = append(names, object.Name+"@"+object.ResourceVersion)
		}
		return slices.Sorted(slices.Values(names))
	}
	fmt.Fprintln(&text, names(snapshot.Plans.InFlux()), snapshot.Plans.Mirrors.Dropped)
	for _, plan := range snapshot.Plans.Suffixed {
		fmt.Fprintln(&text, plan.Kind.APIKind, plan.NextRank, names(plan.Leftovers))
	}
	for o := range snapshot.Plans.Outcomes() {
		fmt.Fprintln(&text, o.Source(), o.CR.GetResourceVersion(), o.Pools, o.Failure, o.Findings, names(o.Objects))
		fmt.Fprintln(&text, o.Work.Allocates, o.Work.Adopts, o.Work.Record, o.Work.Release)
		fmt.Fprintln(&text, names(o.Work.Write), names(o.Work.Delete), names(o.Work.Waiting))
	}
	for _, pool := range snapshot.Pools {
		fmt.Fprintln(&text, pool.Object.Name, pool.Object.ResourceVersion, pool.Pending, pool.InvalidConfigs)
		fmt.Fprintln(&text, pool.Findings, pool.Configuration().Source, pool.Name, len(pool.Claims))
		for _, stored := range pool.Stored {
			fmt.Fprintln(&text, stored.Name, stored.ResourceVersion)
		}
	}
	for _, config := range snapshot.Configs {
		fmt.Fprintln(&text, config.Source(), config.CR.GetResourceVersion(), config.Overridden())
		for _, pool := range config.Reaches {
			fmt.Fprintln(&text, pool.Object.Name, pool == snapshot.Pool(pool.Object.Name))
		}
	}
	fmt.Fprintln(&text, snapshot.Findings())
	return text.String()
}

func oneOf(t *rapid.T, values ...string) string { return rapid.SampledFrom(values).Draw(t, "choice") }

func drawObject(t *rapid.T) client.Object {
	name, pool := oneOf(t, "a", "b", "c"), oneOf(t, "worker", "worker", "infra", "gold")
	switch oneOf(t, "kubelet", "kubelet", "runtime", "layer", "stray", "mirrors", "pool") {
	case "kubelet":
		settings := oneOf(t, "maxPods: 1", "maxPods: 2", "podPidsLimit: 9", "maxPod: 1")
		return harness.KubeletConfig(name, pool, settings)
	case "runtime":
		return harness.RuntimeConfig(name, pool, v1.RuntimeSettings{LogLevel: oneOf(t, "debug", "info")})
	case "layer":
		return harness.FileLayer(name, pool, oneOf(t, "/etc/a", "/etc/b", "relative"), name)
	case "stray":
		return harness.FileLayer("99-worker-generated-kubelet"+oneOf(t, "", "-1", "-2"), pool, "/etc/stray", "")
	case "mirrors":
		return harness.DigestMirrors(name, "s.example "+oneOf(t, "m1.example", "m2.example"))
	}
	object := harness.Pool(oneOf(t, "worker", "infra"), oneOf(t, "worker", "gold"))
	object.Labels[harness.PoolLabel(pool)] = ""
	object.Spec.ContainerRuntime = v1.ContainerRuntime(oneOf(t, "crio", "crio", "containerd"))
	return object
}

func drawChange(t *rapid.T, object client.Object) {
	annotate := func(key, value string) {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
	}
	switch oneOf(t, "status", "suffix", "source", "role", "disown", "owner", "terminate") {
	case "suffix":
		annotate(v1.SuffixAnnotation, oneOf(t, "", "1", "2", "01"))
	case "source":
		annotate(v1.SourceAnnotation, "KubeletConfig/"+oneOf(t, "a", "b"))
	case "role":
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{v1.RoleLabel: oneOf(t, "worker", "infra")}))
	case "disown":
		object.SetOwnerReferences(nil)
	case "owner":
		object.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: v1.GroupVersion.String(),
			Kind:       v1.KindKubeletConfig,
			Name:       oneOf(t, "a", "b"),
		}})
	case "terminate":
		object.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)})
	}
}

func TestAnEarlierSnapshotChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &store{}
		s.put(harness.Pool("worker"))
		s.put(harness.KubeletConfig("a", "worker", "maxPods: 1"))
		snapshot := s.converge(nil)
		existing := func() client.Object { return s.objects[rapid.IntRange(0, len(s.objects)-1).Draw(t, "object")] }
		for range 25 {
			before, described := snapshot, describe(snapshot)
			action := oneOf(t, "put", "put", "touch", "touch", "remove", "step", "converge")
			switch {
			case action == "put" || len(s.objects) == 0:
				s.put(drawObject(t))
			case action == "touch":
				s.touch(existing(), func(object client.Object) { drawChange(t, object) })
			case action == "remove":
				s.remove(existing())
			case action == "converge":
				snapshot = s.converge(snapshot)
			case len(s.steps(snapshot)) > 0:
				rapid.SampledFrom(s.steps(snapshot)).Draw(t, "step")()
			}
			s.objects = rapid.Permutation(s.objects).Draw(t, "order")
			snapshot = s.evaluate(snapshot)
			if got, want := describe(snapshot), describe(s.evaluate(nil)); got != want {
				t.Fatalf("with an earlier snapshot:\n%s\nwithout:\n%s", got, want)
			}
			if describe(before) != described {
				t.Fatal("the earlier snapshot was modified")
			}
		}
	})
}

func TestAnEditTouchesOnlyItsOwnPools(t *testing.T) {
	s := &store{}
	pools := []*v1.MachineConfigPool{harness.Pool("worker"), harness.Pool("infra", "worker"), harness.Pool("master")}
	for _, pool := range pools {
		s.put(pool)
		s.put(harness.KubeletConfig(pool.Name, pool.Name, "maxPods: 1"))
		s.put(harness.FileLayer(pool.Name, pool.Name, "/etc/a", ""))
	}
	before := s.converge(nil)
	stored := before.Config(finding.Object{Kind: v1.KindKubeletConfig, Name: "worker"}).CR
	edited := stored.DeepCopyObject().(*v1.KubeletConfig)
	edited.Spec.KubeletConfig = harness.Raw("maxPods: 2")
	s.put(edited)
	after := s.converge(before)

	var touched []string
	for _, pool := range after.Pools {
		if before.Pool(pool.Object.Name) != pool {
			touched = append(touched, pool.Source().String())
		}
	}
	for _, config := range after.Configs {
		if before.Config(config.Source()) != config {
			touched = append(touched, config.Source().String())
		}
	}
	slices.Sort(touched)
	want := []string{
		"KubeletConfig/infra", "KubeletConfig/worker", "MachineConfigPool/infra", "MachineConfigPool/worker",
	}
	if !slices.Equal(touched, want) {
		t.Errorf("it touched %q, want %q", touched, want)
	}
}
