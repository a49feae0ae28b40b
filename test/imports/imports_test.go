// Package imports checks what docs/architecture.md says of each folder: what it may
// import and touch, and what the imports bring into the binaries.
package imports

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// core lists the pure folders of pkg/. Each may import only those before it.
var core = []string{"base", "apis", "input", "config", "node", "rollout", "report"}

// shells lists the other folders of pkg/, each with the last core folder that it may import.
// No shell imports another.
var shells = map[string]string{
	"agent":      "node",
	"controller": "rollout",
	"cli":        "report",
	"dev":        "config",
}

// commands says which shell each program of cmd/ is the entry to.
var commands = map[string]string{
	"laminate":            "cli",
	"laminate-agent":      "agent",
	"laminate-controller": "controller",
	"sandbox":             "dev",
}

func coreUpTo(last string) []string { return slices.Clone(core[:slices.Index(core, last)+1]) }

func TestEveryFolderIsCoreOrAShell(t *testing.T) {
	entries, err := os.ReadDir(root + "pkg")
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	want := slices.AppendSeq(slices.Clone(core), maps.Keys(shells))
	slices.Sort(want)
	if !slices.Equal(found, want) {
		t.Errorf("pkg/ has %v, but the rules are for %v", found, want)
	}
}

func TestEveryFolderAndPackageHasAComment(t *testing.T) {
	commented := map[string]bool{}
	for _, p := range packagesIn(t, "pkg") {
		commented[p.path] = p.hasComment()
		if !commented[p.path] {
			t.Errorf("%s has no package comment", p.path)
		}
	}
	for _, folder := range slices.AppendSeq(slices.Clone(core), maps.Keys(shells)) {
		if !commented["pkg/"+folder] {
			t.Errorf("pkg/%s has no package comment that says what the folder may touch", folder)
		}
	}
}

func TestImportsPointAtTheCore(t *testing.T) {
	for _, p := range packagesIn(t, "pkg") {
		own := folderOf(p.path)
		allowed := coreUpTo(own)
		if last, isShell := shells[own]; isShell {
			allowed = append(coreUpTo(last), own)
		}
		for _, imported := range p.ownImports() {
			if folder := folderOf(imported); folder != "" && !slices.Contains(allowed, folder) {
				t.Errorf("%s imports %s, but may import only %v", p.path, imported, allowed)
			}
		}
	}
}

func TestACommandOnlyStartsItsShell(t *testing.T) {
	for _, p := range packagesIn(t, "cmd") {
		shell := commands[strings.TrimPrefix(p.path, "cmd/")]
		for _, imported := range p.ownImports() {
			if folder := folderOf(imported); folder != "" && folder != "base" && folder != shell {
				t.Errorf("%s imports %s, which is not in its shell %q", p.path, imported, shell)
			}
		}
	}
}

// The agent gets a rendered config, and knows nothing of the objects behind it.
func TestTheAgentDoesNotEvaluateObjects(t *testing.T) {
	reached := reachedFrom(t, "cmd/laminate-agent")
	if !reached["pkg/config/rendered"] {
		t.Fatalf("the walk missed the rendered config: %v", reached)
	}
	for _, path := range []string{"pkg/config/evaluate", "pkg/config/generate", "pkg/config/render"} {
		if reached[path] {
			t.Errorf("the agent links %s", path)
		}
	}
}

// Controllers meet only through API objects, so only the manager imports one.
func TestNoControllerImportsAnother(t *testing.T) {
	shared := []string{"pkg/controller/pass", "pkg/controller/state", "pkg/controller/server/certs"}
	for _, p := range packagesIn(t, "pkg/controller") {
		if p.path == "pkg/controller" {
			continue
		}
		for _, imported := range p.ownImports() {
			if folderOf(imported) == "controller" && !beneathAny(imported, shared) {
				t.Errorf("%s imports %s", p.path, imported)
			}
		}
	}
}
