package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

const clean = `apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: pods
  labels:
    team: ""
spec:
  kubeletConfig:
    clusterDomain: é.local
    maxPods: 250
`

const asJSON = `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "KubeletConfig",
	"metadata": {"name": "pods", "labels": {"team": ""}}, ` +
	`"spec": {"kubeletConfig": {"maxPods": 250, "clusterDomain": "\u00e9.local"}}}`

func loadText(t testing.TB, text string) *Set {
	t.Helper()
	set, err := Load(Sources{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const unrelated = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pods}\n"
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, _ := encoder.String(strings.ReplaceAll(clean, "\n", "\r\n"))
	const lastLine = "    maxPods: 250"
	const serverSet = "\n  namespace: default\n  generation: 3\n  resourceVersion: '9'\n  creationTimestamp: null"
	const listHeader = "apiVersion: machineconfiguration.openshift.io/v1\nkind: KubeletConfigList\n"
	untyped := "{" + asJSON[strings.Index(asJSON, `"metadata"`):]
	want := loadText(t, clean).Objects
	for name, text := range map[string]string{
		"CRLF":               strings.ReplaceAll("---\n"+clean+"---\n"+unrelated, "\n", "\r\n"),
		"BOM":                "\ufeff" + clean,
		"BOM and JSON":       "\ufeff" + asJSON,
		"UTF-16":             utf16,
		"empty documents":    "# note\n---\n--- # more\n" + clean + "...\n---\n\n---",
		"no last newline":    strings.TrimSpace(clean),
		"JSON stream":        `{"apiVersion": "v1", "kind": "Secret"}` + asJSON,
		"JSON, then YAML":    asJSON + "\n---\n" + unrelated,
		"JSON, YAML, no ---": `{"apiVersion": "v1", "kind": "Secret"}` + "\n" + clean,
		"flow style":         strings.Replace(asJSON, `"kind"`, "kind", 1),
		"long last line":     strings.TrimSuffix(clean, lastLine+"\n") + fmt.Sprintf("%-4096s", lastLine),
		"List":               `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`,
		"typed list":         listHeader + "items: [" + untyped + "]",
		"anchors":            strings.Replace(clean, lastLine, "    <<: &base {maxPods: 1}\n"+lastLine, 1),
		"nulls":              clean + "  logLevel: null\n",
		"exported": strings.Replace(clean, "metadata:", "metadata:"+serverSet, 1) +
			"status: {conditions: [{type: Success, lastTransitionTime: null}]}",
	} {
		set := loadText(t, text)
		if !reflect.DeepEqual(set.Objects, want) || len(set.Problems) > 0 || len(want.Configs) != 1 {
			t.Errorf("%s: got %+v and %v", name, set.Objects.Configs, set.Problems)
		}
	}
}

func TestProblemsHaveFileLineFieldAndCause(t *testing.T) {
	const before = "# ten lines\n---\napiVersion: v1\nkind: Secret\n---\n---\n\n\n\n---\n"
	edit := func(old, next string) string { return before + strings.Replace(clean, old, next, 1) }
	for _, test := range []struct{ text, want string }{
		{edit("  name: pods\n", ""), "<stdin>:13: error: KubeletConfig: metadata.name: is required"},
		{
			edit("name: pods", "name: Pods"),
			"<stdin>:14: error: KubeletConfig/Pods: metadata.name: Invalid value",
		},
		{
			edit(`team: ""`, "a.b/c: yes"),
			"<stdin>:16: error: KubeletConfig/pods: metadata.labels[a.b/c]: must be a string, not the boolean true",
		},
		{
			edit("  kubeletConfig:", "  kubeletconfig:"),
			"<stdin>:18: error: KubeletConfig/pods: spec.kubeletconfig: unknown field; did you mean kubeletConfig?",
		},
		{
			edit("maxPods", "maxPod"),
			"<stdin>:20: error: KubeletConfig/pods: spec.kubeletConfig.maxPod: unknown field",
		},
		{
			edit("maxPods: 250", "maxPod: 1\n  typo: true"),
			"<stdin>:20: error: KubeletConfig/pods: spec.kubeletConfig.maxPod: unknown field",
		},
		{edit("    maxPods", "\tmaxPods"), "<stdin>:20: error: invalid YAML or JSON"},
		{
			edit("kind: KubeletConfig", "kind: KubletConfig"),
			"<stdin>:12: error: kind: unknown kind \"KubletConfig\"; did you mean KubeletConfig?",
		},
		{edit("/v1", "/v2"), "<stdin>:11: error: apiVersion: must be machineconfiguration.openshift.io/v1"},
		{
			edit("  name", "\tname"),
			"<stdin>:14: error: invalid YAML or JSON: found character that cannot start any token; " +
				"indent with spaces",
		},
		{
			edit("kind: ", "kind:\u00a0"),
			"<stdin>:13: error: invalid YAML or JSON: could not find expected ':'; line 12 has a non-breaking space",
		},
		{"\n", "<stdin>: warning: is empty"},
		{
			edit(`team: ""`, "team:"),
			"<stdin>:16: warning: KubeletConfig/pods: metadata.labels[team]: " +
				"has no value, so kubectl apply leaves it out",
		},
		{edit("é", "\xe9"), "<stdin>:19: warning: the text is not UTF-8"},
		{before + clean + "...\n" + clean, "<stdin>:11: warning: more text follows the end of the document"},
		{
			before + clean + "status: {typo: 1}",
			"<stdin>:21: warning: KubeletConfig/pods: status: is ignored, but kubectl apply may refuse it",
		},
		{before + clean + "items: []", "<stdin>:21: warning: items: makes this a list"},
		{
			strings.Replace(asJSON, `"spec"`, `"spec": 1, "spec"`, 1),
			"<stdin>:2: warning: the key \"spec\" is repeated",
		},
		{
			edit("é", strings.Repeat("x", 2<<20)),
			"<stdin>:11: warning: KubeletConfig/pods: takes 2048 KiB as JSON, and etcd stores at most 1536",
		},
		{before + "just text", "<stdin>:11: error: is not a Kubernetes object"},
		{before + clean + clean, "<stdin>:21: warning: the key \"apiVersion\" is repeated"},
		{
			before + clean + "---\n" + clean,
			"<stdin>:22: warning: KubeletConfig/pods: replaces the object of the same name at <stdin>:11",
		},
		{
			"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret}\n- " +
				strings.Replace(asJSON, "\t", "  typo: 1, ", 1),
			"<stdin>:6: error: KubeletConfig/pods: typo: unknown field",
		},
	} {
		set := loadText(t, test.text)
		problems := set.Report(evaluate.Converged(set.Objects, nil).Findings())
		isWanted := func(problem Problem) bool { return strings.HasPrefix(problem.String(), test.want) }
		if !slices.ContainsFunc(problems, isWanted) {
			t.Errorf("got %q\nwant %q", problems, test.want)
		}
	}
}

func TestObjectsComeInKubectlsOrder(t *testing.T) {
	directory := t.TempDir()
	for path, name := range map[string]string{
		"b.yaml":    "second",
		"a.yml":     "third",
		"b/c.json":  "first",
		"notes.txt": "never",
	} {
		write(t, filepath.Join(directory, path), strings.Replace(clean, "pods", name, 1))
	}
	write(t, filepath.Join(directory, "kustomization.yaml"), "resources: [a.yml, b.yaml]\nnameSuffix: -k")
	for want, sources := range map[string]Sources{
		"third second":       {Paths: []string{directory}},
		"third first second": {Paths: []string{directory}, Recursive: true},
		"second third":       {Paths: []string{filepath.Join(directory, "b.yaml"), directory}},
		"second-k third-k":   {Kustomization: directory},
	} {
		set, err := Load(sources)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, config := range set.Objects.Configs {
			names = append(names, config.GetName())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}
