// Package imports checks that imports point at the core, and what they bring into the binaries.
package imports

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/laminate-project/laminate/pkg/"

// shells talk to a cluster, a host or a terminal, and never import each other.
var shells = []string{"agent", "cli", "controller", "sandbox"}

// edges read or write files. Every other package is core: it takes values and returns values.
var edges = []string{"manifest", "release"}

func isCore(name string) bool { return !slices.Contains(shells, name) && !slices.Contains(edges, name) }

var impure = []string{"os", "os/exec", "net/http", "k8s.io/client-go", "k8s.io/klog", "sigs.k8s.io/controller-runtime"}

func TestImportsPointAtTheCore(t *testing.T) {
	const root = "../../pkg/"
	checked := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		found, _ := build.ImportDir(path, 0) // a directory with no Go files imports nothing
		own := topOf(strings.TrimPrefix(path, root))
		for _, imported := range found.Imports {
			checked++
			rest, isOurs := strings.CutPrefix(imported, module)
			switch other := topOf(rest); {
			case isOurs && other != own && slices.Contains(shells, other):
				t.Errorf("%s imports the shell %s", path, rest)
			case !isCore(own):
			case isOurs && !isCore(other):
				t.Errorf("the core package %s imports %s, which is not core", path, rest)
			case slices.ContainsFunc(impure, func(prefix string) bool { return strings.HasPrefix(imported+"/", prefix+"/") }):
				t.Errorf("the core package %s imports %s", path, imported)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func topOf(path string) string {
	top, _, _ := strings.Cut(path, "/")
	return top
}
