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

var errAliased = fmt.Errorf(
	"aliases add more than %d MiB to the manifests; write the values out, or use fewer",
	maxAliased>>20)

// parsed is one document of a file.
type parsed struct {
	file     *file
	document yamldoc.Document
	// aliased is how many bytes aliases add to the document.
	aliased  int
	items    []item
	problems []Problem
	locator  *yamldoc.Locator
}

// identity is all that a file's objects depend on: its base name and its text.
type identity struct{ name, text string }

func (f *file) identity() identity { return identity{filepath.Base(f.name), string(f.text)} }

// inParallel calls work for each index below count, on all CPUs.
func inParallel(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, work)
}

// parse decodes files. A file that is in known shares the items that were decoded before.
func parse(files []*file, known map[identity]*file) (documents []*parsed, problems []Problem) {
	inParallel(len(files), func(i int) { files[i].split() })
	aliased := 0
	for _, file := range files {
		problems = append(problems, file.problems...)
		for _, source := range file.documents {
			aliased += source.aliased
			if aliased > maxAliased {
				line := source.document.Locator().Line("")
				return nil, append(problems, file.failure(line, errAliased.Error()))
			}
		}
		file.shareItems(known)
		documents = append(documents, file.documents...)
	}
	inParallel(len(documents), func(i int) {
		if isShared := documents[i].items != nil; !isShared {
			documents[i].decode()
		}
	})
	return documents, problems
}

// shareItems takes the items of a known file with the same identity. A document with problems is
// left to be decoded again, since a problem names the path of its file.
func (f *file) shareItems(known map[identity]*file) {
	if len(known) == 0 { // spares the copy of the text that an identity takes
		return
	}
	same := known[f.identity()]
	if same == nil {
		return
	}
	for i, earlier := range same.documents {
		if len(earlier.problems) == 0 {
			f.documents[i].items = earlier.items
		}
	}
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
		message := "is a kustomization, and its patches are not applied; use -k "
		p.problems = append(p.problems, p.file.warning(1, message+filepath.Dir(p.file.name)))
	default:
		p.items = decodeTree(tree, "", nil)
	}
}

func (f *file) warning(line int, message string) Problem {
	return Problem{File: f.name, Line: line, Finding: finding.Finding{Warning: true, Message: message}}
}

func (f *file) failure(line int, message string) Problem {
	return Problem{File: f.name, Line: line, Finding: finding.Finding{Message: message}}
}

// report turns what package yamldoc says of the file into problems.
func (f *file) report(warnings []yamldoc.Warning, err error) (problems []Problem) {
	for _, warning := range warnings {
		problems = append(problems, f.warning(warning.Line, warning.Message))
	}
	if syntax, ok := errors.AsType[*yamldoc.SyntaxError](err); ok {
		return append(problems, f.failure(syntax.Line, "invalid YAML or JSON: "+syntax.Message))
	}
	if err != nil {
		return append(problems, f.failure(0, err.Error()))
	}
	return problems
}
