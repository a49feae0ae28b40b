// Package upgrade checks that today's programs take over what each release stored.
//
// Each folder of testdata is one release, named after its commit, and never changes:
//
//	manifests/      the objects that the release was given
//	originals.yaml  what each host held before Laminate
//	names.yaml      the names that the release rendered
//	clusters/       its API objects
//	hosts/          its agents' roots, and how the release went on from each
//
// The first two are the recorder's input, and the release's own programs wrote the rest. The tests with the build tag
// upgrade run those programs again, and hold the recorder.
package upgrade

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

// release is the name of a folder in testdata.
type release string

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	for _, folder := range glob(t, filepath.Join("testdata", "*")) {
		name := filepath.Base(folder)
		t.Run(name, func(t *testing.T) { test(t, release(name)) })
	}
}

func (r release) path(parts ...string) string {
	return filepath.Join("testdata", string(r), filepath.Join(parts...))
}

// manifest returns the path of a manifest, such as "base".
func (r release) manifest(name string) string { return r.path("manifests", name+".yaml") }

// glob returns the paths that match, of which there must be some.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	harness.Must(t, err)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(data)
}

func readYAML[V any](t *testing.T, path string) (value V) {
	t.Helper()
	harness.Must(t, yaml.UnmarshalStrict([]byte(readText(t, path)), &value))
	return value
}

// laminate runs the CLI, which must succeed, and returns its output.
func laminate(t *testing.T, args ...string) string {
	t.Helper()
	result := harness.Laminate(t, "", args...)
	if result.ExitCode != 0 {
		t.Fatalf("laminate %v exited with %d:\n%s%s", args, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
