package explain

import (
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Secrets says whether a report may show what Hides finds.
type Secrets bool

// The choices.
const (
	HideSecrets Secrets = false
	ShowSecrets Secrets = true
)

// Hidden stands for a secret. It gives no size or digest, from which a short one could be guessed.
var Hidden = Value{Omitted: "hidden; use --show-secrets"}

// Hides is the one rule for what no report shows: the text and keys of a private file,
// password hashes, and provisioning data, which may hold disk keys and credentials.
// The caller says which files are private.
func (s Secrets) Hides(item Item, part string, isPrivate func(path string) bool) bool {
	if s == ShowSecrets {
		return false
	}
	switch item.Kind {
	case render.KindKey:
		return isPrivate(item.Name)
	case render.KindFile:
		isText := part == render.PartContents || part == PartAppend
		return isText && isPrivate(item.Name)
	case render.KindUser, render.KindGroup:
		return part == PartPasswordHash
	case render.KindSpec:
		return item.Name == Provisioning
	default:
		return false
	}
}

// IsPrivate reports whether a config has a file at a path that is not known to be
// world-readable: by its mode, by a directory above it, or because it keeps the host's mode.
func IsPrivate(config *rendered.Config, filePath string) bool {
	file := config.File(filePath)
	if file == nil {
		return false
	}
	keepsHostsMode := file.Mode == nil && file.Contents == nil
	hasPrivateMode := file.Mode != nil && !readable(*file.Mode)
	if keepsHostsMode || hasPrivateMode {
		return true
	}
	return anyAbove(filePath, func(directory string) bool { return isClosed(config, directory) })
}

func isClosed(config *rendered.Config, directory string) bool {
	i, found := slices.BinarySearchFunc(config.Directories, directory, func(d ign.Directory, path string) int {
		return strings.Compare(d.Path, path)
	})
	if !found {
		return false
	}
	mode := config.Directories[i].Mode
	return mode != nil && !searchable(*mode)
}

func readable(mode int) bool   { return mode&0o004 != 0 }
func searchable(mode int) bool { return mode&0o001 != 0 }

func anyAbove(filePath string, test func(directory string) bool) bool {
	for directory := path.Dir(filePath); len(directory) > 1; directory = path.Dir(directory) {
		if test(directory) {
			return true
		}
	}
	return false
}
