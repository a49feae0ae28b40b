package upgrade

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

// tree is the files of a host, by absolute path. A directory of mode 755 that holds something is implied.
type tree map[string]entry

// entry is a directory, a link or a file. A file's contents are in one of Text, Wrapped and Zeros.
type entry struct {
	// Mode is in octal.
	Mode      string `json:"mode,omitempty"`
	Directory bool   `json:"directory,omitempty"`
	Link      string `json:"link,omitempty"`
	Text      string `json:"text,omitempty"`
	// Wrapped is one long line of JSON, with line breaks added for the reader. A last line break is the file's own.
	Wrapped string `json:"wrapped,omitempty"`
	// Zeros is the size of a file that holds nothing else.
	Zeros int `json:"zeros,omitempty"`
}

var (
	impliedDirectory = entry{Mode: "755", Directory: true}
	// wrapPoint matches the end of a JSON object or list that another follows.
	wrapPoint = regexp.MustCompile(`([}\]],)(\{"|"/|"\w+":[\[{]["{])`)
)

func fileEntry(mode, contents string) entry {
	isOneLine := !strings.Contains(strings.TrimSuffix(contents, "\n"), "\n")
	switch {
	case strings.Trim(contents, "\x00") == "":
		return entry{Mode: mode, Zeros: len(contents)}
	case isOneLine && len(contents) > 500:
		return entry{Mode: mode, Wrapped: wrapPoint.ReplaceAllString(contents, "$1\n$2")}
	default:
		return entry{Mode: mode, Text: contents}
	}
}

func (e entry) contents() string {
	unwrapped := strings.ReplaceAll(e.Wrapped, ",\n", ",")
	return e.Text + unwrapped + strings.Repeat("\x00", e.Zeros)
}

func readTree(t *testing.T, root string) tree {
	t.Helper()
	files := tree{}
	harness.Must(t, filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
		if err != nil || file == root {
			return err
		}
		name, mode := strings.TrimPrefix(file, root), fmt.Sprintf("%o", info.Mode().Perm())
		if files[path.Dir(name)] == impliedDirectory {
			delete(files, path.Dir(name))
		}
		switch {
		case info.IsDir():
			files[name] = entry{Mode: mode, Directory: true}
		case info.Mode().IsRegular():
			files[name] = fileEntry(mode, readText(t, file))
		default:
			target, err := os.Readlink(file)
			files[name] = entry{Link: target}
			return err
		}
		return nil
	}))
	return files
}

func (files tree) write(t *testing.T, root string) {
	t.Helper()
	all := maps.Clone(files)
	for name := range files {
		for parent := path.Dir(name); parent != "/"; parent = path.Dir(parent) {
			if all[parent] == (entry{}) {
				all[parent] = impliedDirectory
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		harness.Must(t, all[name].write(filepath.Join(root, name)))
	}
}

func (e entry) write(file string) error {
	if e.Link != "" {
		return os.Symlink(e.Link, file)
	}
	mode, err := strconv.ParseUint(e.Mode, 8, 32)
	if err != nil {
		return err
	}
	if e.Directory {
		err = os.MkdirAll(file, 0o700)
	} else {
		err = os.WriteFile(file, []byte(e.contents()), 0o600)
	}
	if err != nil {
		return err
	}
	return os.Chmod(file, fs.FileMode(mode))
}
