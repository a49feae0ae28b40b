package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// merge merges layers l0, l1 and so on, each given as the YAML of its spec.
func merge(t testing.TB, specs ...string) *Result {
	t.Helper()
	layers := make([]Layer, len(specs))
	for i, text := range specs {
		var spec mcv1.MachineConfigSpec
		if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
			t.Fatal(err)
		}
		layers[i] = newLayer(i, spec)
	}
	return Merge(layers)
}

func newLayer(i int, spec mcv1.MachineConfigSpec) Layer {
	layer := Layer{Name: fmt.Sprint("l", i), Content: Parse(spec)}
	layer.Source = layer.Object()
	return layer
}

func mustMerge(t testing.TB, specs ...string) *Result {
	t.Helper()
	result := merge(t, specs...)
	if result.Findings.Failed() {
		t.Fatal(result.Findings)
	}
	return result
}

// config is the spec of a layer with these top-level Ignition keys.
func config(version, keys string) string {
	return fmt.Sprintf("config: {ignition: {version: %s}, %s}\n", version, keys)
}

func files(entries ...string) string {
	return config("3.4.0", "storage: {files: ["+strings.Join(entries, ", ")+"]}")
}

// withContents is a layer that gives the file /a these contents.
func withContents(resource string) string { return files("{path: /a, contents: " + resource + "}") }

// withHash adds to a resource the hash of a text.
func withHash(resource, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s, verification: {hash: sha256-%x}}", strings.TrimSuffix(resource, "}"), sum)
}

// merged is a layer that merges text into the file at path.
func merged(path, text string) string {
	return files(fmt.Sprintf("{path: %s, contents: {inline: %q}}", path, text)) + "mergeFiles: [" + path + "]"
}

func gzipped(data []byte) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return fmt.Sprintf("{compression: gzip, source: %q}", rendered.DataURL(packed.Bytes()))
}
