package imports

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../../"
	module = "github.com/laminate-project/laminate/"
)

// source is one package, without its tests.
type source struct {
	// path starts at the top of the repository.
	path  string
	files []*ast.File
}

// packagesIn parses every package in and beneath a directory. It fails if there is none.
func packagesIn(t *testing.T, dir string) []*source {
	t.Helper()
	var packages []*source
	byPath := map[string]*source{}
	err := filepath.WalkDir(root+dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		own := strings.TrimPrefix(path.Dir(name), root)
		if byPath[own] == nil {
			byPath[own] = &source{path: own}
			packages = append(packages, byPath[own])
		}
		byPath[own].files = append(byPath[own].files, file)
		return err
	})
	if err != nil || len(packages) == 0 {
		t.Fatalf("found %d packages in %s: %v", len(packages), dir, err)
	}
	return packages
}

func (s *source) hasComment() bool {
	return slices.ContainsFunc(s.files, func(file *ast.File) bool { return file.Doc.Text() != "" })
}

func pathOf(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

func (s *source) imports() (paths []string) {
	for _, file := range s.files {
		for _, spec := range file.Imports {
			paths = append(paths, pathOf(spec))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ownImports returns the project's packages among the imports, by their place in the repository.
func (s *source) ownImports() (paths []string) {
	for _, imported := range s.imports() {
		if own, isOwn := strings.CutPrefix(imported, module); isOwn {
			paths = append(paths, own)
		}
	}
	return paths
}

// use is a mention of a name from an imported package.
type use struct{ path, name string }

func (s *source) uses() (found []use) {
	for _, file := range s.files {
		imported := map[string]string{}
		for _, spec := range file.Imports {
			name := path.Base(pathOf(spec))
			if spec.Name != nil {
				name = spec.Name.Name
			}
			imported[name] = pathOf(spec)
		}
		for node := range ast.Preorder(file) {
			selector, isSelector := node.(*ast.SelectorExpr)
			if !isSelector {
				continue
			}
			if qualifier, ok := selector.X.(*ast.Ident); ok && imported[qualifier.Name] != "" {
				found = append(found, use{imported[qualifier.Name], selector.Sel.Name})
			}
		}
	}
	return found
}

// reachedFrom returns the project's packages that one links, directly or not.
func reachedFrom(t *testing.T, start string) map[string]bool {
	imports := map[string][]string{}
	for _, p := range slices.Concat(packagesIn(t, "cmd"), packagesIn(t, "pkg")) {
		imports[p.path] = p.ownImports()
	}
	reached := map[string]bool{}
	var visit func(string)
	visit = func(from string) {
		for _, imported := range imports[from] {
			if !reached[imported] {
				reached[imported] = true
				visit(imported)
			}
		}
	}
	visit(start)
	if len(reached) == 0 {
		t.Fatalf("%s imports nothing of the project", start)
	}
	return reached
}

// folderOf returns the folder of pkg/ that a package is in, or nothing for one outside pkg/.
func folderOf(name string) string {
	rest, inPkg := strings.CutPrefix(name, "pkg/")
	if !inPkg {
		return ""
	}
	folder, _, _ := strings.Cut(rest, "/")
	return folder
}

func beneathAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}
