package manifest

import (
	"errors"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/laminate-project/laminate/pkg/input/yamldoc"
)

// kustomize builds a directory as kubectl apply -k does, in the same order.
func kustomize(directory string) (*file, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	disk := &recordingDisk{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(options).Run(disk, directory)
	if err != nil {
		return nil, err
	}
	text, err := resources.AsYaml()
	return &file{name: filepath.Clean(directory), text: text, inputs: disk.read}, err
}

// recordingDisk keeps what kustomize reads, so that a problem can be shown in the
// file that an admin would edit. Kustomize has no limits of its own, so recordingDisk
// also enforces the limits on manifests.
type recordingDisk struct {
	filesys.FileSystem
	read    []*file
	aliased int
}

func (d *recordingDisk) ReadFile(path string) ([]byte, error) {
	read, err := readPath(path)
	if err != nil {
		return nil, err
	}
	// A syntax error is for kustomize to judge, since not every input is YAML.
	documents, _, err := yamldoc.Split(read.text)
	if errors.Is(err, yamldoc.ErrTooManyValues) {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	for _, one := range documents {
		d.aliased += one.Aliased()
		if d.aliased > maxAliased {
			return nil, fmt.Errorf("%s: %w", path, errAliased)
		}
	}
	d.read = append(d.read, read)
	return read.text, nil
}
