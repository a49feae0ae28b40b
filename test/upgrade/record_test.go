//go:build upgrade

package upgrade

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

var record = flag.Bool("record", false, "have the release's programs write its fixtures")

func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("`make record-release` runs the recorder")
	}
	r := chosenRelease(t)
	_, err := os.Stat(r.path("names.yaml"))
	if !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("%s is recorded already, and a release's fixtures never change", r.path())
	}
	t.Run("clusters", recordClusters)
	for _, scene := range hostScenes {
		t.Run(scene.name, scene.record)
	}
	if !t.Failed() {
		recordNames(t, r)
	}
}

// recordNames renders the pools alone, then with the base, and then with each change on top of that.
func recordNames(t *testing.T, r release) {
	useReleasedPrograms(t)
	renderings := []rendering{{Manifests: []string{"pools"}}, {Manifests: []string{"pools", "base"}}}
	for _, file := range glob(t, r.manifest("*")) {
		change := strings.TrimSuffix(filepath.Base(file), ".yaml")
		if change != "pools" && change != "base" {
			renderings = append(renderings, rendering{Manifests: []string{"pools", "base", change}})
		}
	}
	for i := range renderings {
		renderings[i].Names = r.renderedNames(t, renderings[i].Manifests...)
	}
	r.save(t, "names.yaml", "What `laminate render` names the configs of each set of manifests.", renderings)
}

// save writes a fixture as a YAML stream, beneath a line that says what it is.
func (r release) save(t *testing.T, name, about string, documents ...any) {
	t.Helper()
	header := fmt.Sprintf("# %s\n# Recorded from the programs of %s. Do not edit.\n", about, r)
	harness.Must(t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	harness.Must(t, os.WriteFile(r.path(name), []byte(header+harness.Documents(t, documents...)), 0o644))
}
