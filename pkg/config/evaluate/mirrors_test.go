package evaluate_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/test/harness"
)

// mixedPools has worker on CRI-O, and a pool on each runtime that inherits from worker.
func mixedPools() []*mcv1.MachineConfigPool {
	edge := harness.Pool("edge", "worker")
	edge.Spec.ContainerRuntime = mcv1.RuntimeContainerd
	return []*mcv1.MachineConfigPool{harness.Pool("worker"), harness.Pool("infra", "worker"), edge}
}

// applying converges a snapshot with some objects added or replaced, as a new process would.
func applying(snapshot *evaluate.Snapshot, objects ...metav1.Object) *evaluate.Snapshot {
	next := evaluate.Objects{Pools: mixedPools()}
	if snapshot != nil {
		next = snapshot.Objects
	}
	for _, object := range objects {
		next = next.With(object)
	}
	return evaluate.Converged(next, nil)
}

func deletingSet(snapshot *evaluate.Snapshot, name string) *evaluate.Snapshot {
	next := snapshot.Objects
	next.Configs = slices.DeleteFunc(slices.Clone(next.Configs), func(config mcv1.Config) bool {
		return config.GetName() == name
	})
	return evaluate.Converged(next, snapshot)
}

var mirrorHost = regexp.MustCompile(`m[0-9]+\.example`)

func wantMirrors(t *testing.T, snapshot *evaluate.Snapshot, pool, want string) {
	t.Helper()
	var got []string
	for _, file := range snapshot.Pool(pool).Config.Files {
		got = append(got, mirrorHost.FindAllString(string(file.Contents), -1)...)
	}
	if strings.ReplaceAll(strings.Join(got, " "), ".example", "") != want {
		t.Errorf("pool %s has the mirrors %v, want %s", pool, got, want)
	}
}

func digestSet(name string) finding.Object {
	return finding.Object{Kind: configv1.KindImageDigestMirrorSet, Name: name}
}

func TestEachPoolTakesOnlyItsOwnMirrors(t *testing.T) {
	snapshot := applying(nil, harness.DigestMirrors("a", "s.example m1.example"))
	for name, file := range map[string]string{
		"worker": mirror.CRIOFile,
		"infra":  mirror.CRIOFile,
		"edge":   rendered.ContainerdHostsDir + "/s.example/hosts.toml",
	} {
		pool := snapshot.Pool(name)
		onlyOwnLayer := len(pool.Layers) == 1 && pool.Layers[0].Name == "99-"+name+"-generated-registries"
		if !onlyOwnLayer || len(pool.Config.Files) != 1 || pool.Config.File(file) == nil {
			t.Errorf("pool %s has the layers %v and the files %v", name, pool.Layers, pool.Config.Files)
		}
	}
	if found := snapshot.Findings(); len(found) > 0 || len(snapshot.Config(digestSet("a")).Reaches) != 3 {
		t.Errorf("found %s", found)
	}
}

func TestMirrorsDoNotDependOnHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		snapshot := applying(nil)
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
			rule := rapid.StringMatching(`[st]\.example( m[1-4]\.example){1,3}( NeverContactSource)?`).Draw(t, "rule")
			switch rapid.IntRange(0, 2).Draw(t, "step") {
			case 0:
				snapshot = applying(snapshot, harness.DigestMirrors(name, rule))
			case 1:
				snapshot = applying(snapshot, harness.TagMirrors(name, rule))
			default:
				snapshot = deletingSet(snapshot, name)
			}
		}
		shuffled := rapid.Permutation(snapshot.Objects.Configs).Draw(t, "order")
		fresh := evaluate.Converged(evaluate.Objects{Pools: mixedPools(), Configs: shuffled}, nil)
		for i, pool := range snapshot.Pools {
			sameName := pool.Name != "" && pool.Name == fresh.Pools[i].Name
			if !sameName || len(pool.Layers) != min(1, len(snapshot.Configs)) {
				t.Fatalf("got %s from %v, and afresh %s", pool.Name, pool.Layers, fresh.Pools[i].Name)
			}
		}
	})
}

func TestAnInvalidSetKeepsItsLastGoodMirrorsWhileOthersChange(t *testing.T) {
	snapshot := applying(nil,
		harness.DigestMirrors("a", "s.example m1.example"),
		harness.DigestMirrors("b", "s.example m2.example"))
	snapshot = applying(snapshot,
		harness.DigestMirrors("a", "s.example https://m9.example"),
		harness.DigestMirrors("c", "s.example m3.example"))
	snapshot = deletingSet(snapshot, "b")
	wantMirrors(t, snapshot, "worker", "m1 m3")
	got := snapshot.Config(digestSet("a")).Failure
	if got != generate.ReasonInvalid || len(snapshot.Pool("worker").InvalidConfigs) > 0 {
		t.Errorf("the failure is %q and the invalid configs are %v", got, snapshot.Pool("worker").InvalidConfigs)
	}
	snapshot = applying(snapshot, harness.DigestMirrors("new", "s.example m4.example/"))
	invalid := snapshot.Pool("edge").InvalidConfigs
	if !slices.Equal(invalid, []finding.Object{digestSet("new")}) {
		t.Errorf("a set that was never good gives the invalid configs %v", invalid)
	}
	wantMirrors(t, deletingSet(snapshot, "a"), "edge", "m3")
}

func TestWhatContainerdCannotExpressStopsOnlyItsPools(t *testing.T) {
	snapshot := applying(nil, harness.DigestMirrors("a", "s.example m1.example"))
	snapshot = applying(snapshot, harness.DigestMirrors("a", "s.example m2.example", "*.t.example m3.example"))
	wantMirrors(t, snapshot, "worker", "m3 m2")
	wantMirrors(t, snapshot, "edge", "m1")
	config := snapshot.Config(digestSet("a"))
	if config.Failure != generate.ReasonUnsupported || len(config.Findings) != 1 {
		t.Errorf("got %s: %s", config.Failure, config.Findings)
	}
	infra := harness.Pool("infra", "worker")
	infra.Spec.ContainerRuntime = mcv1.RuntimeContainerd
	snapshot = applying(snapshot, infra)
	pool := snapshot.Pool("infra")
	if len(pool.InvalidConfigs) != 1 || len(pool.Config.Files) > 0 || len(snapshot.Pool("worker").InvalidConfigs) > 0 {
		t.Errorf("after a change of runtime the invalid configs are %v and the files %v",
			pool.InvalidConfigs, pool.Config.Files)
	}
}

func TestAnotherOwnersRegistriesObjectIsLeftAlone(t *testing.T) {
	snapshot := applying(nil,
		harness.FileLayer("99-worker-generated-registries", "worker", "/etc/theirs", "m7.example"),
		harness.DigestMirrors("a", "s.example m1.example"))
	wantMirrors(t, snapshot, "worker", "m7")
	got := snapshot.Config(digestSet("a")).Failure
	if got != generate.ReasonNameTaken || len(snapshot.Pool("worker").InvalidConfigs) != 1 {
		t.Errorf("the failure is %q", got)
	}
	wantMirrors(t, deletingSet(snapshot, "a"), "worker", "m7")
}

func TestSetsTooLargeToStoreKeepTheLastGoodMirrors(t *testing.T) {
	var rules []string
	for i := range 5000 {
		source := sha256.Sum256(fmt.Append(nil, i))
		mirrored := sha256.Sum256(fmt.Append(nil, -i))
		rules = append(rules, fmt.Sprintf("s.example/%x m.example/%x", source, mirrored))
	}
	workerOnly := evaluate.Objects{Pools: mixedPools()[:1]}
	snapshot := evaluate.Converged(workerOnly.With(harness.DigestMirrors("a", "s.example m1.example")), nil)
	snapshot = applying(snapshot, harness.DigestMirrors("huge", rules...))
	wantMirrors(t, snapshot, "worker", "m1")
	found := snapshot.Findings()
	if len(found) != 1 || found[0].Object != digestSet("huge") || !strings.Contains(found[0].Message, "too large") {
		t.Errorf("found %s", found)
	}
}

func TestAReleasedRecordStillOpens(t *testing.T) {
	stored := harness.Layer("99-worker-generated-registries", "worker", "")
	stored.Annotations = map[string]string{mcv1.MirrorSetsAnnotation: "data:text/plain;charset=utf-8;base64," +
		"H4sIAAAAAAAAA4uuVsrOzEtRslLyzE1MT3XJTE8tLvHNLCrKLwpOLVHSUcpLzE0Fyi" +
		"YCmUWlOanFSlbR1UrF+aVFySDhYr3UisTcgpxUoHQuWBdIgVKuIVw8thYIuQDVfC4+ZwAAAA=="}
	objects := evaluate.Objects{Pools: mixedPools(), Missing: []string{configv1.KindImageDigestMirrorSet}}
	wantMirrors(t, evaluate.Converged(objects.With(stored), nil), "worker", "m1")
}

func TestAMirrorIsTracedToItsSetAndToWhatOverridesIt(t *testing.T) {
	snapshot := applying(nil,
		harness.DigestMirrors("a", "s.example m2.example"),
		harness.DigestMirrors("b", "s.example m1.example m2.example"),
		harness.FileLayer("99-zz", "infra", mirror.CRIOFile, "# none"))
	var got []string
	for _, claim := range snapshot.Pool("worker").Claims {
		if claim.Kind == render.KindCombined {
			got = append(got, fmt.Sprintf("%s %s %s", claim.Part, claim.Layer.Source.Name, claim.Field()))
		}
	}
	if want := []string{
		"m1.example b spec.imageDigestMirrors[0].mirrors[0]",
		"m2.example a spec.imageDigestMirrors[0].mirrors[0]",
		"m2.example b spec.imageDigestMirrors[0].mirrors[1]",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	want := []mcv1.Override{{Pool: "infra", Setting: "s.example", By: "MachineConfig/99-zz"}}
	if got := snapshot.Config(digestSet("b")).Overridden(); !slices.Equal(got, want) {
		t.Errorf("overridden: %v", got)
	}
}
