package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/laminate-project/laminate/pkg/cli/manifest"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
	"github.com/laminate-project/laminate/test/harness"
)

const (
	apiVersion = "apiVersion: machineconfiguration.openshift.io/v1\n"

	savedLayer = apiVersion + `kind: MachineConfig
metadata:
  name: 50-motd
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  kernelArguments: [nosmt]
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
      - path: /etc/motd
        mode: 0644
        contents:
          inline: |
            Grüße, 世界 🌍
            ---
            <second> & "third"
`
	savedConfig = apiVersion + `kind: KubeletConfig
metadata:
  name: pods
spec:
  machineConfigPoolSelector:
    matchLabels:
      team: ""
  kubeletConfig:
    maxPods: 250
`
	savedRuntime = apiVersion + `kind: ContainerRuntimeConfig
metadata: {name: limits}
spec:
  machineConfigPoolSelector: {matchLabels: {team: ""}}
  containerRuntimeConfig: {pidsLimit: 2048}
`
	savedPool = apiVersion + `kind: MachineConfigPool
metadata: {name: infra}
spec:
  maxUnavailable: 1
`
	savedJSON = `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig",` + "\n\t" +
		`"metadata": {"name": "json"}, "spec": {"kernelArguments": ["\u00e9\/\ud83c\udf0d"]}}`
	untypedJSON = `{"metadata": {"name": "untyped"}}`
)

// savedManifests maps a way of saving a manifest to its text. A name that goes on after
// "refused: " has the cause that Laminate must give. The test wants the same verdict from kubectl.
func savedManifests() map[string]string {
	both := savedLayer + "---\n" + savedConfig
	crlf := strings.ReplaceAll(both, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
		return encoded
	}
	edit := func(text string) func(old, next string) string {
		return func(old, next string) string { return strings.Replace(text, old, next, 1) }
	}
	layer := edit(savedLayer)
	config := edit(savedConfig)
	limits := edit(savedRuntime)
	pool := edit(savedPool)
	asJSON := edit(savedJSON)
	metadata := func(lines string) string { return config("metadata:\n", "metadata:\n  "+lines+"\n") }
	list := func(kind, items string) string { return apiVersion + "kind: " + kind + "\nitems: [" + items + "]" }
	return map[string]string{
		"CRLF":                                 crlf,
		"CR":                                   strings.ReplaceAll(savedLayer, "\n", "\r"),
		"BOM":                                  "\ufeff" + both,
		"BOM and JSON":                         "\ufeff" + savedJSON,
		"joined files with BOMs":               "\ufeff" + savedLayer + "---\n\ufeff" + savedConfig,
		"UTF-16 LE":                            utf16(unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16 BE":                            utf16(unicode.BigEndian, unicode.UseBOM, savedJSON),
		"UTF-16 without BOM, refused: UTF-16":  utf16(unicode.LittleEndian, unicode.IgnoreBOM, both),
		"Latin-1 comment":                      "# Gr\xfc\xdfe\n" + both,
		"Latin-1 text":                         layer("Grüße", "Gr\xfc\xdfe"),
		"colour codes, refused: control":       layer("Grüße", "\x1b[1m"),
		"no last newline":                      strings.TrimSpace(savedLayer),
		"empty documents":                      "---\n# note\n--- # more\n" + both + "...\n---\n\n---\nnull\n---",
		"directive, refused: document start":   "%YAML 1.1\n---\n" + savedConfig,
		"text after ---, refused: separator":   savedLayer + "--- " + savedConfig,
		"missing ---":                          savedLayer + savedConfig,
		"... in place of ---":                  savedLayer + "...\n" + savedConfig,
		"tab, refused: not tabs":               config("  name", "\tname"),
		"tabs after values":                    config("maxPods: 250", "maxPods:\t250\t# many"),
		"JSON stream":                          savedJSON + asJSON(`"json"`, `"next"`) + "\nnull",
		"broken JSON stream, refused: invalid": savedJSON + "\n" + asJSON(`"json"`, `"next"`) + "\n{",
		"JSON with a repeated key":             asJSON(`"spec": {`, `"spec": {"fips": true}, "spec": {`),
		"JSON array, refused: not a Kub":       "[" + untypedJSON + "]",
		"List": `{"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, ` +
			`"items": [` + savedJSON + "]}",
		"typed list":                           list("MachineConfigList", untypedJSON),
		"list by another name":                 list("MachineConfig", untypedJSON),
		"untyped item, refused: no apiVersion": list("List", untypedJSON),
		"anchors": config("    maxPods: 250",
			"    kubeReserved: &r {cpu: 1m}\n    systemReserved: *r"),
		"merge keys": config("    maxPods: 250",
			"    podPidsLimit: 5\n    <<: [{maxPods: 1, podPidsLimit: 6}, {maxPods: 2, port: 3}]\n    port: 4"),
		"foreign anchor, refused: anchor": layer("worker", "&role worker") + "---\n" + config(`""`, "*role"),
		"anchor holder, refused: unknown": "x-common: &c {}\n" + savedConfig,
		"repeated key":                    config("maxPods: 250", "maxPods: 1\n    maxPods: 2"),
		"keys that are no strings":        metadata("labels: {1: a, 1.50: b, yes: c, 010: d}"),
		"modes": layer("mode: 0644", `mode: 0o644
      - {path: /a, mode: 0x1a4}
      - {path: /b, mode: 420.0}
      - path: /c
        mode: 4_20`),
		"quoted number in Ignition":         layer("0644", `"0644"`),
		"quoted number in a kubelet key":    config("250", `"250"`),
		"quoted number, refused: quotes":    limits("2048", `"2048"`),
		"exponent":                          limits("2048", "2e3, overlaySize: 1e10, logSizeMax: 10000"),
		"fraction, refused: whole":          limits("2048", "2048.5"),
		"fractional size, refused: overlay": limits("2048", "2048, overlaySize: 1.5"),
		"infinity, refused: Inf":            config("250", ".inf"),
		"percentage":                        pool(": 1", ": 10%"),
		"yes and off": layer("spec:\n", "spec:\n  fips: yes\n") + "---\n" +
			pool("maxUnavailable: 1", "paused: Off"),
		"quoted boolean, refused: quotes":  pool("maxUnavailable: 1", `paused: "true"`),
		"on as text, refused: quotes":      layer("nosmt", "on"),
		"number as label, refused: quotes": metadata("labels: {release: 4.10}"),
		"dates, times and tags": layer("nosmt",
			`2024-01-02, "a", 12:30:45, !!str 1, !!binary aGk=, !!binary /w==`),
		"wrapped base64": layer("inline: |",
			"source: data:;base64,aGVs\n            bG8=\n          other: >-"),
		"label with no value": metadata("labels: {a: , b: ''}\n" +
			"  annotations:\n    machineconfiguration.openshift.io/mc-name-suffix:"),
		"selector with no value": config(`team: ""`, "team:\n      other: ''"),
		"nulls": config("maxPods: 250",
			"maxPods:\n    evictionHard: {a: ~}\n  logLevel: null\n  typo:"),
		"null in a list, refused: empty":      layer("nosmt", "nosmt, null"),
		"no spec":                             apiVersion + "kind: MachineConfig\nmetadata: {name: a}\nspec:",
		"no spec, refused: required":          apiVersion + "kind: KubeletConfig\nmetadata: {name: a}\nspec:",
		"text for an object, refused: object": config("\n    maxPods: 250", " 'maxPods: 250'"),
		"wrong case, refused: did you mean":   config("  kubeletConfig:", "  KubeletConfig:"),
		"generated name, refused: required":   config("name:", "generateName:"),
		"bad finalizer, refused: finalizers":  metadata("finalizers: [not a name]"),
		"exported": metadata(`namespace: default
  uid: 0b9f9a3c-1111-4222-8333-444455556666
  generation: 3
  resourceVersion: "9"
  selfLink: /a
  creationTimestamp: "2024-01-02T03:04:05Z"
  finalizers: [99-worker-generated-kubelet]
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  managedFields: [{manager: a, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]`) +
			"status: {observedGeneration: 3, conditions: [{type: Success, status: 'True', lastTransitionTime: null}]}",
		"exported while being deleted": metadata("deletionTimestamp: 2024-01-02T03:04:05Z\n" +
			"  deletionGracePeriodSeconds: 0"),
	}
}

func TestManifestsMeanWhatKubectlMakesOfThem(t *testing.T) {
	for name, text := range savedManifests() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "saved.yaml")
			harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
			applied := harness.Kubectl(t, "", "apply", "--dry-run=server", "-o", "json", "--filename", `"`+path+`"`)
			set, err := manifest.Load(manifest.Sources{Paths: []string{path}})
			harness.Must(t, err)
			errors := slices.DeleteFunc(slices.Clone(set.Problems), func(problem manifest.Problem) bool {
				return problem.Warning
			})
			_, cause, refused := strings.Cut(name, "refused: ")
			switch {
			case refused != (applied.ExitCode != 0):
				t.Errorf("kubectl exits %d: %s", applied.ExitCode, applied.Stderr)
			case refused:
				if len(errors) == 0 || errors[0].Line == 0 || !strings.Contains(errors[0].Finding.String(), cause) {
					t.Errorf("Laminate says %q, and kubectl %s", set.Problems, applied.Stderr)
				}
			case len(errors) > 0:
				t.Errorf("Laminate refuses what kubectl takes: %s", errors)
			default:
				if got, want := essence(t, set.Objects), essence(t, storedObjects(t, applied.Stdout)); got != want {
					t.Errorf("Laminate reads\n%s\nand the API server stores\n%s", got, want)
				}
			}
		})
	}
}

// storedObjects reads kubectl's output as the controller would read the objects.
func storedObjects(t *testing.T, output string) (objects evaluate.Objects) {
	add := func(item runtime.Object) error {
		object := evaluate.ObjectKinds()[item.GetObjectKind().GroupVersionKind().Kind].New()
		objects.Add(object)
		return typecheck.Convert(item, object)
	}
	var stored unstructured.Unstructured
	harness.Must(t, json.Unmarshal([]byte(output), &stored))
	if stored.IsList() {
		harness.Must(t, stored.EachListItem(add))
	} else {
		harness.Must(t, add(&stored))
	}
	return objects
}

// essence returns the parts of the objects that bear on what is rendered.
func essence(t *testing.T, objects evaluate.Objects) string {
	var all []any
	for _, object := range objects.All() {
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
		var fields map[string]any
		harness.Must(t, typecheck.Convert(object, &fields))
		fields["metadata"] = metav1.ObjectMeta{
			Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations(),
			Finalizers: object.GetFinalizers(), DeletionTimestamp: object.GetDeletionTimestamp(),
		}
		all = append(all, fields)
	}
	return harness.Documents(t, all...)
}
