package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// maxAliased is the most bytes that aliases may add to all the files of one load.
const maxAliased = 16 << 20

var errAliased = fmt.Errorf("aliases add more than %d MiB to the manifests; write the values out, or use fewer", maxAliased>>20)

// parsed is one document of a file.
type parsed struct {
	file     *file
	document yamldoc.Document
	// aliased is what aliases add to it.
	aliased  int
	items    []item
	problems []Problem
	locator  *yamldoc.Locator
}

// identity is all that a file's objects depend on: its base name and its text.
type identity struct{ name, text string }

func (f *file) identity() identity { return identity{filepath.Base(f.name), string(f.text)} }

func inParallel(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, work)
}

// parse decodes files. It takes the items of a file from known, if it is there.
func parse(files []*file, known map[identity]*file) (documents []*parsed, problems []Problem) {
	inParallel(len(files), func(i int) { files[i].split() })
	var fresh []*parsed
	aliased := 0
	for _, file := range files {
		problems = append(problems, file.problems...)
		var twin []*parsed
		if len(known) > 0 && known[file.identity()] != nil {
			twin = known[file.identity()].documents
		}
		for i, source := range file.documents {
			if aliased += source.aliased; aliased > maxAliased {
				return nil, append(problems, Problem{File: file.name, Line: source.document.Locator().Line(""), Finding: finding.Finding{Message: errAliased.Error()}})
			}
			if documents = append(documents, source); twin != nil && len(twin[i].problems) == 0 && len(twin[i].items) > 0 {
				source.items = twin[i].items
			} else {
				fresh = append(fresh, source)
			}
		}
	}
	inParallel(len(fresh), func(i int) { fresh[i].decode() })
	return documents, problems
}

func (f *file) split() {
	documents, warnings, err := yamldoc.Split(f.text)
	f.problems = f.report(warnings, err)
	if len(bytes.TrimSpace(f.text)) == 0 {
		f.problems = append(f.problems, f.warning(0, "is empty"))
	}
	f.documents = make([]*parsed, len(documents))
	for i, one := range documents {
		f.documents[i] = &parsed{file: f, document: one, aliased: one.Aliased()}
	}
}

func (p *parsed) decode() {
	tree, warnings, err := p.document.Decode()
	p.problems = p.file.report(warnings, err)
	switch {
	case err != nil || tree == nil:
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(p.file.name)):
		p.problems = append(p.problems, p.file.warning(1, "is a kustomization, and its patches are not applied; use -k "+filepath.Dir(p.file.name)))
	default:
		p.items = decodeTree(tree, "", nil)
	}
}

func (f *file) warning(line int, message string) Problem {
	return Problem{File: f.name, Line: line, Finding: finding.Finding{Warning: true, Message: message}}
}

// report turns what package document says of the file into problems.
func (f *file) report(warnings []yamldoc.Warning, err error) (problems []Problem) {
	for _, doubt := range warnings {
		problems = append(problems, f.warning(doubt.Line, doubt.Message))
	}
	if err == nil {
		return problems
	}
	problem := Problem{File: f.name, Finding: finding.Finding{Message: err.Error()}}
	if syntax, ok := errors.AsType[*yamldoc.SyntaxError](err); ok {
		problem.Line, problem.Message = syntax.Line, "invalid YAML or JSON: "+syntax.Message
	}
	return append(problems, problem)
}
