package generate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/test/harness"
)

// prefix starts the name of each object and finalizer in these tests. The logs write it as K.
const prefix = "99-worker-generated-kubelet"

type option func(metav1.Object)

// cr is a KubeletConfig for the pool worker, created at a second.
func cr(name string, second int64, options ...option) mcv1.Config {
	config := harness.KubeletConfig(name, "worker", "maxPods: 200")
	config.UID = types.UID(name)
	config.CreationTimestamp = metav1.NewTime(time.Unix(second, 0))
	for _, apply := range options {
		apply(config)
	}
	return config
}

// object is a MachineConfig whose name has the ending, such as "-1". Its spec is out of date.
func object(ending string, options ...option) *mcv1.MachineConfig {
	layer := harness.FileLayer(prefix+ending, "worker", "/etc/a", "")
	layer.ResourceVersion = "1"
	for _, apply := range options {
		apply(layer)
	}
	return layer
}

func suffix(value string) option {
	return func(o metav1.Object) { o.SetAnnotations(map[string]string{mcv1.SuffixAnnotation: value}) }
}

func from(name string) option {
	return func(o metav1.Object) {
		o.SetAnnotations(map[string]string{mcv1.SourceAnnotation: "KubeletConfig/" + name})
	}
}

func finalizer(name string) option {
	return func(o metav1.Object) { o.SetFinalizers(append(o.GetFinalizers(), name)) }
}

func records(ending string) option { return finalizer(prefix + ending) }

func version(value string) option { return func(o metav1.Object) { o.SetResourceVersion(value) } }

func ownedBy(name string) option {
	return func(o metav1.Object) {
		o.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: mcv1.GroupVersion.String(),
			Kind:       mcv1.KindKubeletConfig,
			Name:       name,
			UID:        types.UID(name),
			Controller: new(true),
		}})
	}
}

func deleting(o metav1.Object) { o.SetDeletionTimestamp(new(metav1.Unix(9, 0))) }

func restored(o metav1.Object) { o.SetUID("new") }

type (
	crs     = []mcv1.Config
	objects = []*mcv1.MachineConfig
)

func plan(configs crs, existing objects) *generate.Plan {
	input := generate.Input{
		Configs:        configs,
		Pools:          []*mcv1.MachineConfigPool{harness.Pool("worker")},
		MachineConfigs: existing,
	}
	return generate.NewPlans(input, generate.Plans{}).Of(mcv1.KindKubeletConfig)
}

func short(name string) string { return strings.ReplaceAll(name, prefix, "K") }

// summary gives each CR with its objects, its failure and the unusual parts of its work.
func summary(plan *generate.Plan) string {
	var lines []string
	for _, outcome := range plan.Outcomes {
		line := outcome.CR.GetName() + ":"
		for _, wanted := range outcome.Objects {
			line += " " + wanted.Name
		}
		if outcome.Failure != "" {
			line += " " + outcome.Failure
		}
		if outcome.Work.Allocates {
			line += " allocates"
		}
		if outcome.Work.Adopts {
			line += " adopts"
		}
		if len(outcome.Work.Waiting) > 0 {
			line += " waits"
		}
		for _, unwanted := range outcome.Work.Delete {
			line += " deletes " + unwanted.Name
		}
		lines = append(lines, line)
	}
	for _, leftover := range plan.Leftovers {
		lines = append(lines, "leftover "+leftover.Name)
	}
	return short(strings.Join(lines, "; "))
}

type planCase struct {
	name     string
	configs  crs
	existing objects
	want     string
}

func checkPlans(t *testing.T, cases []planCase) {
	t.Helper()
	for _, c := range cases {
		if got := summary(plan(c.configs, c.existing)); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestSuffixAllocation(t *testing.T) {
	checkPlans(t, []planCase{
		{
			name:    "by age, not by name or order",
			configs: crs{cr("a", 2), cr("b", 1)},
			want:    "b: K allocates; a: K-1 allocates",
		},
		{
			name:    "within a second, as stored",
			configs: crs{cr("a", 1, version("10")), cr("b", 1, version("9"))},
			want:    "b: K allocates; a: K-1 allocates",
		},
		{
			name:    "a gap is not filled",
			configs: crs{cr("a", 1, suffix("3")), cr("b", 2)},
			want:    "a: K-3; b: K-4 allocates",
		},
		{
			name:    "after 9",
			configs: crs{cr("a", 1, suffix("9")), cr("b", 2)},
			want:    "a: K-9; b: K-900010 allocates",
		},
		{
			name:    "above a CR that is being deleted",
			configs: crs{cr("a", 1, records("-2"), deleting), cr("b", 2)},
			want:    "a:; b: K-3 allocates",
		},
		{
			name:     "above an object of nobody's",
			configs:  crs{cr("a", 1)},
			existing: objects{object("-5")},
			want:     "a: K-6 allocates",
		},
		{
			name:    "a dropped annotation comes back from a finalizer",
			configs: crs{cr("a", 1, records("-2")), cr("b", 2, suffix("7"))},
			want:    "a: K-2; b: K-7",
		},
		{
			name:     "a dropped annotation comes back from an object",
			configs:  crs{cr("a", 1)},
			existing: objects{object("-2", ownedBy("a"))},
			want:     "a: K-2",
		},
		{
			name:     "a bad suffix keeps the last good object",
			configs:  crs{cr("a", 1, suffix("10"))},
			existing: objects{object("-2", ownedBy("a"))},
			want:     "a: K-2 InvalidSuffix",
		},
		{
			name:    "the sequence is used up",
			configs: crs{cr("a", 1, suffix("999999")), cr("b", 2)},
			want:    "a: K-999999; b: InvalidSuffix",
		},
	})
}

func TestAdoption(t *testing.T) {
	checkPlans(t, []planCase{
		{
			name:     "a restored CR has a new UID",
			configs:  crs{cr("a", 1, suffix("1"), restored)},
			existing: objects{object("-1", ownedBy("a"))},
			want:     "a: K-1 adopts",
		},
		{
			name:     "the object lost its owner reference",
			configs:  crs{cr("a", 1, suffix("1"))},
			existing: objects{object("-1", from("a"))},
			want:     "a: K-1 adopts",
		},
		{
			name:     "a new CR leaves the orphan of its namesake alone",
			configs:  crs{cr("a", 1)},
			existing: objects{object("-1", from("a"))},
			want:     "a: K-2 allocates",
		},
		{
			name:     "a CR that is being deleted adopts nothing",
			configs:  crs{cr("a", 1, suffix("1"), deleting)},
			existing: objects{object("-1", from("a"))},
			want:     "a:",
		},
		{
			name:     "a deletion takes the object along",
			configs:  crs{cr("a", 1, suffix("1"), deleting)},
			existing: objects{object("-1", ownedBy("a"))},
			want:     "a: deletes K-1",
		},
		{
			name:     "a deletion that orphans leaves the object",
			configs:  crs{cr("a", 1, suffix("1"), deleting, finalizer(metav1.FinalizerOrphanDependents))},
			existing: objects{object("-1", ownedBy("a"))},
			want:     "a:",
		},
		{
			name:     "the owner is gone",
			existing: objects{object("-1", ownedBy("a")), object("-2", from("b"))},
			want:     "leftover K-1",
		},
	})
}

func TestNameConflicts(t *testing.T) {
	checkPlans(t, []planCase{
		{
			name:    "the older CR wins",
			configs: crs{cr("a", 2, suffix("1")), cr("b", 1, suffix("1"))},
			want:    "b: K-1; a: NameTaken",
		},
		{
			name:    "a finalizer counts for more than age",
			configs: crs{cr("a", 1, suffix("1")), cr("b", 2, suffix("1"), records("-1"))},
			want:    "a: NameTaken; b: K-1",
		},
		{
			name:     "the owner wins, and the loser keeps its old object",
			configs:  crs{cr("a", 1, suffix("2")), cr("b", 2, suffix("2"))},
			existing: objects{object("-1", ownedBy("a")), object("-2", ownedBy("b"))},
			want:     "a: K-1 NameTaken; b: K-2",
		},
		{
			name:     "a loser's old object is in a third CR's way",
			configs:  crs{cr("c", 1, suffix("1")), cr("a", 2, suffix("2")), cr("b", 3, suffix("2"))},
			existing: objects{object("-1", ownedBy("a")), object("-2", ownedBy("b"))},
			want:     "c: NameTaken; a: K-1 NameTaken; b: K-2",
		},
		{
			name:     "a hand-written object is never taken",
			configs:  crs{cr("a", 1, suffix("1"))},
			existing: objects{object("-1")},
			want:     "a: NameTaken",
		},
		{
			name:     "two CRs swap",
			configs:  crs{cr("a", 1, suffix("2")), cr("b", 2, suffix("1"))},
			existing: objects{object("-1", ownedBy("a")), object("-2", ownedBy("b"))},
			want:     "a: K-2 waits deletes K-1; b: K-1 waits deletes K-2",
		},
		{
			name:     "a leftover is waited for",
			configs:  crs{cr("a", 1, suffix("1"))},
			existing: objects{object("-1", ownedBy("gone"))},
			want:     "a: K-1 waits; leftover K-1",
		},
		{
			name:     "a leftover that a finalizer keeps is not waited for",
			configs:  crs{cr("a", 1, suffix("1"))},
			existing: objects{object("-1", ownedBy("gone"), deleting)},
			want:     "a: NameTaken",
		},
	})
}

// logWriter notes each call, and fails those in failures.
type logWriter struct {
	generate.Offline
	calls    []string
	failures map[string]error
}

func (w *logWriter) call(format string, args ...any) error {
	call := short(fmt.Sprintf(format, args...))
	w.calls = append(w.calls, call)
	return w.failures[call]
}

func (w *logWriter) Patch(config mcv1.Config, patch *generate.MetadataPatch) (mcv1.Config, error) {
	return patch.Patched(config), w.call("patch %s %s", config.GetName(), patch.Finalizers)
}

func (w *logWriter) Write(o *generate.Object) error       { return w.call("write %s", o.Name) }
func (w *logWriter) Delete(o *generate.Object) error      { return w.call("delete %s", o.Name) }
func (w *logWriter) ConfirmNextRank(*generate.Plan) error { return w.call("rank?") }
func (w *logWriter) ConfirmPools() error                  { return w.call("pools?") }
func (w *logWriter) ConfirmUnchanged(c mcv1.Config) error { return w.call("%s?", c.GetName()) }
func (w *logWriter) Refused(c mcv1.Config, _ error)       { _ = w.call("tell %s", c.GetName()) }

func (w *logWriter) ConfirmOwnerGone(_ *generate.Kind, o *generate.Object) error {
	return w.call("%s gone?", o.Owner)
}

func TestTheOrderOfChecksAndWrites(t *testing.T) {
	broken := errors.New("broken")
	twoNew := plan(crs{cr("a", 1), cr("b", 2)}, nil)
	moved := plan(crs{cr("a", 1, suffix("2"), records("-1"))}, objects{object("-1", ownedBy("a"))})
	leftover := plan(nil, objects{object("-1", ownedBy("a"))})
	adopting := plan(crs{cr("a", 1, suffix("1"), records("-1"))}, objects{object("-1", from("a"))})
	for _, test := range []struct {
		name     string
		plan     *generate.Plan
		failures map[string]error
		want     string
	}{
		{"suffixes come first", twoNew, nil, "rank?, patch a [K], patch b [K-1], write K, write K-1"},
		{"a stale rank stops all", twoNew, map[string]error{"rank?": broken}, "rank?"},
		{"a failure stops newer CRs", twoNew, map[string]error{"patch a [K]": broken}, "rank?, patch a [K]"},
		{
			"a refusal stops one CR", twoNew, map[string]error{"patch a [K]": apierrors.NewBadRequest("no")},
			"rank?, patch a [K], tell a, patch b [K-1], write K-1",
		},
		{"a new suffix", moved, nil, "pools?, a?, patch a [K-1 K-2], write K-2, delete K-1, patch a [K-2]"},
		{"stale pools", moved, map[string]error{"pools?": broken}, "pools?"},
		{
			"a finalizer outlives its object", moved, map[string]error{"delete K-1": broken},
			"pools?, a?, patch a [K-1 K-2], write K-2, delete K-1",
		},
		{"an adoption", adopting, nil, "a?, write K-1"},
		{"a leftover", leftover, nil, "a gone?, delete K-1"},
		{"a leftover whose owner is back", leftover, map[string]error{"a gone?": broken}, "a gone?"},
	} {
		writer := &logWriter{failures: test.failures}
		err := test.plan.CarryOut(writer)
		if !slices.Equal(writer.calls, strings.Split(test.want, ", ")) || (err != nil) != (test.failures != nil) {
			t.Errorf("%s: %v\ngot  %s\nwant %s", test.name, err, strings.Join(writer.calls, ", "), test.want)
		}
	}
}
