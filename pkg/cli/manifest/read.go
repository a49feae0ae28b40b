// Package manifest loads the objects of this API from whatever kubectl apply
// takes, and remembers where each one came from.
//
// The package reads files and standard input. It writes nothing, and never asks a cluster.
package manifest

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/laminate-project/laminate/pkg/input/finding"
)

// maxFile is the most bytes read from one file.
const maxFile = 64 << 20

// extensions are the endings of the files that kubectl reads from a directory.
var extensions = []string{".yaml", ".yml", ".json"}

// Sources says what to load, as kubectl's -f, -R and -k do.
type Sources struct {
	// Paths are files, directories, or - for Stdin.
	Paths     []string
	Recursive bool
	// Kustomization is a directory to build.
	Kustomization string
	Stdin         io.Reader
	// Like, if set, is an earlier Set with many of the same files. The objects in those files are
	// shared with it, not decoded again.
	Like *Set
}

type file struct {
	name string
	text []byte
	// documents and problems are what splitting the text gives.
	documents []*parsed
	problems  []Problem
	// inputs are the files that kustomize built this one from.
	inputs []*file
	// written is the objects in inputs, filled in when first needed.
	written map[finding.Object]origin
}

// read returns files in the order in which kubectl would send their objects.
func (s Sources) read() ([]*file, error) {
	var files []*file
	for _, path := range s.Paths {
		names, err := s.expand(path)
		if err != nil {
			return nil, err
		}
		read := make([]*file, len(names))
		errs := make([]error, len(names))
		inParallel(len(names), func(i int) { read[i], errs[i] = s.readFile(names[i]) })
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		files = append(files, read...)
	}
	if s.Kustomization != "" {
		built, err := kustomize(s.Kustomization)
		if err != nil {
			return nil, fmt.Errorf("kustomize %s: %w", s.Kustomization, err)
		}
		files = append(files, built)
	}
	return files, nil
}

// expand returns the manifest files in a directory, and any other path as it is.
func (s Sources) expand(path string) (names []string, err error) {
	if path == "-" {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // opening it reports the cause
	}
	skippedDirectory := false
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && !s.Recursive:
			if isHidden := name[0] == '.'; !isHidden {
				skippedDirectory = true
			}
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(extensions, filepath.Ext(name)):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(names) == 0 && skippedDirectory {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file; add -R to read its subdirectories", path)
	}
	return names, err
}

func (s Sources) readFile(name string) (*file, error) {
	if name == "-" {
		return readAll("<stdin>", s.Stdin)
	}
	return readPath(name)
}

func readPath(name string) (*file, error) {
	opened, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return readAll(name, opened)
}

func readAll(name string, reader io.Reader) (*file, error) {
	text, err := io.ReadAll(io.LimitReader(reader, maxFile+1))
	if err == nil && len(text) > maxFile {
		err = fmt.Errorf("%s is larger than the limit of %d MiB; split it", name, maxFile>>20)
	}
	return &file{name: name, text: text}, err
}
