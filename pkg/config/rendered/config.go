// Package rendered is what a node gets: a rendered config with its contents
// decoded, its canonical encoding as a MachineConfig, and the hash in its name.
//
// The package is pure: it touches no cluster, disk or clock.
package rendered

import (
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Where generated settings go on a node.
const (
	// KubeletDir is the kubelet's drop-in directory, unless the host has its own.
	KubeletDir = "/etc/kubernetes/kubelet.conf.d"
	// KubeletFile holds the merge of all KubeletConfigs.
	KubeletFile = KubeletDir + "/90-laminate.conf"
	// SizingFile is a JSON object whose SizingKey says whether the agent sizes
	// systemReserved from the host.
	SizingFile = "/etc/laminate/node-sizing.json"
	SizingKey  = "autoSizingReserved"
	// CRIODir and ContainerdDir are the runtimes' drop-in directories.
	CRIODir       = "/etc/crio/crio.conf.d"
	ContainerdDir = "/etc/containerd/conf.d"
	// RuntimeFilePrefix starts the name of each file there that holds one field
	// of a ContainerRuntimeConfig. The field's name follows, and for containerd ".toml".
	RuntimeFilePrefix = "90-ctrcfg-"
	// UnitDir holds units and their drop-in directories.
	UnitDir = "/etc/systemd/system"
)

// Config is a rendered config. The zero value is the empty config.
//
// It is in canonical order: files, directories and links by path; units,
// drop-ins, users and groups by name; change rules by path, then unit. Configs
// are shared, so nothing may modify a Config.
type Config struct {
	Files       []File
	Directories []ign.Directory
	Links       []ign.Link
	Units       []ign.Unit
	Users       []ign.PasswdUser
	Groups      []ign.PasswdGroup
	// Provisioning holds the rest of the Ignition config, without a version:
	// disks, raid, filesystems, luks, and its own kernelArguments and settings.
	Provisioning ign.Config

	// KernelArguments are as typed; see SplitKernelArguments.
	KernelArguments []string
	OnChange        []mcv1.ChangeRule

	Extensions []string
	// KernelType is empty for the default kernel.
	KernelType      string
	FIPS            bool
	OSImageURL      string
	ExtensionsImage string
}

// File is a regular file.
type File struct {
	ign.Node
	Mode *int
	// Contents is nil, as opposed to empty, for a file that keeps the host's contents.
	Contents []byte
	Append   [][]byte
}

// DefaultFileMode is the mode of a new file that has none.
const DefaultFileMode = 0o644

// File returns the file at a path, or nil.
func (c *Config) File(path string) *File {
	i, found := slices.BinarySearchFunc(c.Files, path, func(f File, path string) int {
		return strings.Compare(f.Path, path)
	})
	if !found {
		return nil
	}
	return &c.Files[i]
}

// Text returns the file's contents followed by its appends.
func (f *File) Text() []byte {
	if len(f.Append) == 0 {
		return f.Contents
	}
	return slices.Concat(append([][]byte{f.Contents}, f.Append...)...)
}

// SplitKernelArguments splits entries into arguments as the kernel does: at
// white space outside double quotes.
func SplitKernelArguments(entries ...string) []string {
	var arguments []string
	for _, entry := range entries {
		arguments = append(arguments, splitOutsideQuotes(entry)...)
	}
	return arguments
}

func splitOutsideQuotes(text string) (words []string) {
	quoted := false
	start := 0
	for i, r := range text {
		switch {
		case r == '"':
			quoted = !quoted
		case !quoted && strings.ContainsRune(" \t\r\n", r):
			if i > start {
				words = append(words, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		words = append(words, text[start:])
	}
	return words
}
