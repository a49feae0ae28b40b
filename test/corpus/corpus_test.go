//go:build corpus

// Package corpus runs a directory of other people's manifests through the CLI and a
// real cluster, which must agree with each other and with Ignition's own decoding.
package corpus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

func TestCorpus(t *testing.T) {
	harness.StartController(t, harness.Cluster(t).Kubeconfig)
	rendered, refused := 0, 0
	root := os.Getenv("CORPUS")
	harness.Must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		extension := filepath.Ext(path)
		isManifest := extension == ".yaml" || extension == ".yml" || extension == ".json"
		if err != nil || !isManifest {
			return err
		}
		t.Run(strings.TrimPrefix(path, root+"/"), func(t *testing.T) {
			if check(t, path) {
				rendered++
			} else {
				refused++
			}
		})
		return nil
	}))
	t.Logf("%d rendered, %d refused", rendered, refused)
	if rendered == 0 {
		t.Error("nothing in the corpus renders")
	}
}

var locatedError = regexp.MustCompile(`^\S.*:[1-9][0-9]*: error: \S+: (metadata|spec)\S*: \S`)

func check(t *testing.T, path string) (renders bool) {
	var text []byte
	source := []string{"-f", path}
	if filepath.Base(path) == "kustomization.yaml" {
		source = []string{"-k", filepath.Dir(path)}
		text = []byte(harness.Kubectl(t, "", "kustomize", filepath.Dir(path)).Stdout)
	} else {
		var err error
		text, err = os.ReadFile(path)
		harness.Must(t, err)
	}
	objects := readObjects(t, text)
	pool := poolFor(objects)
	harness.CleanUpAfter(t)
	defer func() { // first, or the controller renders again what is cleaned up
		harness.Must(t, harness.Cluster(t).Client.DeleteAllOf(t.Context(), &v1.MachineConfigPool{}))
	}()
	harness.Create(t, pool.DeepCopy())
	applied := harness.Kubectl(t, "", append([]string{"apply"}, source...)...)
	offline := render(t, pool, source)
	if offline.ExitCode != 0 {
		for line := range strings.Lines(offline.Stderr) {
			if !strings.Contains(line, "warning: ") && !locatedError.MatchString(line) {
				t.Errorf("this lacks a file, line, field or cause: %s", line)
			}
		}
		if applied.ExitCode == 0 {
			awaitFailure(t, objects, offline.Stderr)
		}
		checkFragments(t, pool, objects)
		return false
	}
	if applied.ExitCode != 0 &&
		!strings.Contains(applied.Stderr, "no matches for kind") &&
		!strings.Contains(applied.Stderr, "ownerReferences") {
		t.Fatalf("laminate render takes what kubectl refuses: %s", applied.Stderr)
	}
	var want v1.MachineConfig
	harness.Must(t, json.Unmarshal([]byte(offline.Stdout), &want))
	checkContents(t, objects, &want)
	if applied.ExitCode == 0 {
		awaitSame(t, pool.Name, &want)
	}
	return true
}

func render(t *testing.T, pool *v1.MachineConfigPool, source []string) harness.Result {
	text, err := yaml.Marshal(pool)
	harness.Must(t, err)
	args := append([]string{"render", "--pool", pool.Name, "-o", "json", "-f", "-"}, source...)
	return harness.Laminate(t, string(text), args...)
}

// poolFor returns a pool that takes every MachineConfig, and that every CR selects.
func poolFor(objects []object) *v1.MachineConfigPool {
	pool := &v1.MachineConfigPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: v1.KindMachineConfigPool},
		ObjectMeta: metav1.ObjectMeta{Name: "corpus", Labels: map[string]string{}},
	}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "absent", Operator: metav1.LabelSelectorOpDoesNotExist},
		},
	}
	for _, object := range objects {
		selector := object.Spec.MachineConfigPoolSelector
		for key, value := range selector.MatchLabels {
			pool.Labels[key] = fmt.Sprint(value)
		}
		for _, requirement := range selector.MatchExpressions {
			pool.Labels[requirement.Key] = append(requirement.Values, "")[0]
		}
	}
	return pool
}

func awaitSame(t *testing.T, pool string, want *v1.MachineConfig) {
	harness.Await(t, pool, "the cluster renders what the CLI does", func(pool *v1.MachineConfigPool) error {
		if got := pool.Spec.Configuration.Name; got != want.Name {
			return fmt.Errorf("its target is %s, not %s", got, want.Name)
		}
		return nil
	})
	var got, expected any
	convert(t, harness.MustGet[v1.MachineConfig](t, want.Name).Spec, &got)
	convert(t, want.Spec, &expected)
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("the stored %s differs from the CLI's", want.Name)
	}
}

// awaitFailure is for a mistake that only the controller can see. Of MachineConfigs
// that the API server takes, the corpus should hold none that Laminate refuses.
func awaitFailure(t *testing.T, objects []object, said string) {
	harness.Eventually(t, "the controller reports what the CLI does", func() error {
		for _, object := range objects {
			config, err := harness.Get[v1.KubeletConfig](t, object.Metadata.Name)
			if err == nil && config.Status.Conditions.IsTrue(v1.ConditionFailure) &&
				strings.Contains(said, config.Status.Conditions.Get(v1.ConditionFailure).Message) {
				return nil
			}
		}
		return errors.New("no CR fails with: " + said)
	})
}

// checkFragments names each nameless MachineConfig, which must then render.
func checkFragments(t *testing.T, pool *v1.MachineConfigPool, objects []object) {
	for _, fragment := range objects {
		if fragment.Kind != v1.KindMachineConfig || fragment.Metadata.Name != "" {
			continue
		}
		fragment.raw["metadata"] = map[string]any{"name": "fragment"}
		text, err := json.Marshal(fragment.raw)
		harness.Must(t, err)
		path := filepath.Join(t.TempDir(), "named.json")
		harness.Must(t, os.WriteFile(path, text, 0o600))
		result := render(t, pool, []string{"-f", path})
		var rendered v1.MachineConfig
		if err := json.Unmarshal([]byte(result.Stdout), &rendered); err != nil {
			t.Fatalf("it does not render even with a name: %s", result.Stderr)
		}
		checkContents(t, []object{fragment}, &rendered)
	}
}
