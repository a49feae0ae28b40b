// Package oversized makes manifests that are past each limit in docs/validation.md, for the
// test of their refusal and the benchmark of its cost.
package oversized

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

// Input is a manifest file that must be refused.
type Input struct {
	Name string
	// Refusal is part of the message.
	Refusal string
	// Kustomized has the file read through -k.
	Kustomized bool
	text       func() string
}

const mib = 1 << 20

// Inputs are mostly far past their limit, since it is the cost of a refusal that has to be bounded.
var Inputs = []Input{
	{Name: "file-size", Refusal: "larger than the limit of 64 MiB", text: func() string {
		return strings.Repeat("#", 65*mib)
	}},
	{Name: "values", Refusal: "more than 2000000 lines and values", text: func() string {
		return "a: [" + strings.Repeat("0,", 30*mib) + "]"
	}},
	{Name: "yaml-nesting", Refusal: "exceeded max depth of 10000", text: func() string {
		return "a: " + strings.Repeat("[", mib)
	}},
	{Name: "json-nesting", Refusal: "exceeded max depth of 10000", text: func() string {
		return strings.Repeat(`{"a":`, mib)
	}},
	{Name: "nested-aliases", Refusal: "aliases add more than 16 MiB", text: nestedAliases},
	{Name: "aliases-in-kustomize", Refusal: "aliases add more than 16 MiB", text: nestedAliases, Kustomized: true},
	{Name: "aliases-in-100-documents", Refusal: "aliases add more than 16 MiB", text: func() string {
		return strings.Repeat("---\na: [&a "+strings.Repeat("x", 2000)+strings.Repeat(",*a", 1000)+"]\n", 100)
	}},
	{Name: "object-size", Refusal: "the API server takes at most 3072", text: func() string {
		return layer(file("/a", rendered.Plain(make([]byte, 8*mib))))
	}},
	{Name: "layer-entries", Refusal: "entries in its lists, and may have 50000", text: func() string {
		return layer(config(`"storage": {"files": [{}` + strings.Repeat(",{}", 400_000) + "]}"))
	}},
	{Name: "layer-contents", Refusal: "at most 16 MiB once decompressed", text: func() string {
		return layer(file("/a", rendered.Compressed(make([]byte, 128*mib))))
	}},
	{Name: "rendered-contents", Refusal: "at most 16 MiB once decompressed", text: func() string {
		return zeros(4, 16*mib)
	}},
	{Name: "pool-contents", Refusal: "at most 64 MiB together", text: func() string {
		return zeros(60, 16*mib)
	}},
	{Name: "stored-size", Refusal: "1500000 bytes that the API server can store", text: func() string {
		noise := make([]byte, mib)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It cannot fail.
		return layers(10, func(i int) string { return file(fmt.Sprint("/", i), rendered.Plain(noise)) })
	}},
	{Name: "merged-file-size", Refusal: "it is larger than 1 MiB", text: func() string {
		return merged("a: [" + strings.Repeat("0,", 4*mib) + "]")
	}},
	{Name: "merged-file-nesting", Refusal: "nests more than 64 levels", text: func() string {
		return merged(strings.Repeat(`{"a":`, 9000) + "1" + strings.Repeat("}", 9000))
	}},
	{Name: "merged-file-aliases", Refusal: "larger than 1 MiB with its aliases", text: func() string {
		return merged(nestedAliases())
	}},
	{Name: "provisioning-layers", Refusal: "at most 10000 values in 100 layers", text: func() string {
		return layers(1000, func(i int) string {
			return config(fmt.Sprintf(`"kernelArguments": {"shouldExist": ["a%d"]}`, i))
		})
	}},
	{Name: "provisioning-values", Refusal: "at most 10000 values in 100 layers", text: func() string {
		partitions := "[{}" + strings.Repeat(`,{"number": 1}`, 40_000) + "]"
		return layer(config(`"storage": {"disks": [{"device": "/dev/a", "partitions": ` + partitions + "}]}"))
	}},
	{Name: "change-rules", Refusal: "at most 10000 rules", text: func() string {
		const rule = `{"path": "/a", "actions": [{"type": "None"}]}`
		return layer(`"onChange": [{}` + strings.Repeat(","+rule, 20_000) + "]")
	}},
	{Name: "quantity", Refusal: "is not a quantity", text: func() string {
		return `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "ContainerRuntimeConfig",
			"metadata": {"name": "a"},
			"spec": {"containerRuntimeConfig": {"overlaySize": "1e999999999"}}}`
	}},
}

// Write puts the input in a directory, and returns the flags that name the input.
func (in Input) Write(t harness.T, directory string) (flags []string) {
	harness.Must(t, os.WriteFile(filepath.Join(directory, "input.yaml"), []byte(in.text()), 0o600))
	if in.Kustomized {
		kustomization := []byte("resources: [input.yaml]")
		harness.Must(t, os.WriteFile(filepath.Join(directory, "kustomization.yaml"), kustomization, 0o600))
		return []string{"-k", directory}
	}
	return []string{"-f", directory}
}

// Check fails unless laminate validate, with its memory capped at 512 MiB, refuses the input.
func (in Input) Check(t harness.T, flags []string) {
	t.Helper()
	const capMemory = `ulimit -d 524288 && GOMAXPROCS=2 exec "$@"`
	args := []string{"-c", capMemory, "sh", harness.Binary(t, "laminate"), "validate"}
	result := harness.Exec(t, "", "sh", append(args, flags...)...)
	if result.ExitCode != 1 || !strings.Contains(result.Stdout+result.Stderr, in.Refusal) {
		t.Fatalf("exit code %d, and no %q in: %.500s%.500s", result.ExitCode, in.Refusal, result.Stdout, result.Stderr)
	}
}

func nestedAliases() string {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\na0: &a0 []\n"
	for level := 1; level < 30; level++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 9))
	}
	return text
}

// layers is a stream of worker layers, given the keys of each one's spec.
func layers(count int, spec func(i int) string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig",
			"metadata": {"name": "l%d", "labels": {"machineconfiguration.openshift.io/role": "worker"}},
			"spec": {%s}}`, i, spec(i))
	}
	return text.String()
}

// layer is one worker layer, given the keys of its spec.
func layer(spec string) string {
	return layers(1, func(int) string { return spec })
}

func config(keys string) string { return `"config": {"ignition": {"version": "3.5.0"}, ` + keys + "}" }

func file(path string, contents any) string {
	encoded, _ := json.Marshal(contents) // plain data always encodes
	return config(fmt.Sprintf(`"storage": {"files": [{"path": %q, "contents": %s}]}`, path, encoded))
}

func zeros(count, size int) string {
	contents := rendered.Compressed(make([]byte, size))
	return layers(count, func(i int) string { return file(fmt.Sprint("/", i), contents) })
}

func merged(text string) string {
	return layer(`"mergeFiles": ["/a"], ` + file("/a", rendered.Compressed([]byte(text))))
}
