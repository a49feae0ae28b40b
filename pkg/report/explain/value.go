package explain

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// maxShown is the most bytes of one value that are shown.
const maxShown = 16 << 10

// Secrets says what to do with files that are not world-readable, and with password hashes.
type Secrets bool

// The choices.
const (
	HideSecrets Secrets = false
	ShowSecrets Secrets = true
)

// Value is a setting's value as it may be shown: either Data, or why that is left out.
type Value struct {
	Data    any    `json:"value,omitempty"`
	Omitted string `json:"omitted,omitempty"`
}

// Hidden stands for a secret. It gives no size or digest, from which a short one could be guessed.
var Hidden = Value{Omitted: "hidden; use --show-secrets"}

// Show returns data as a Value, with a summary in place of what is binary or long.
func Show(data any) Value {
	text, isText := data.([]byte)
	switch {
	case data == nil:
		return Value{Omitted: "unset"}
	case isText && IsBinary(text):
		return Value{Omitted: Summary(text)}
	case isText:
		data = string(text)
	default:
		text = []byte(Value{Data: data}.String())
	}
	if len(text) > maxShown {
		return Value{Omitted: Summary(text)}
	}
	return Value{Data: data}
}

// String gives a string as it is, and other data as JSON.
func (v Value) String() string {
	if v.Omitted != "" {
		return "(" + v.Omitted + ")"
	}
	if text, _ := v.Data.(string); text != "" {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(v.Data) != nil {
		return fmt.Sprint(v.Data)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// IsBinary reports whether contents are no text.
func IsBinary(contents []byte) bool {
	return bytes.IndexByte(contents, 0) >= 0 || !utf8.Valid(contents)
}

// Summary describes contents in a few words.
func Summary(contents []byte) string {
	kind, sum := "text", sha256.Sum256(contents)
	if IsBinary(contents) {
		kind = "binary"
	}
	return fmt.Sprintf("%s, %d bytes, sha256 %x", kind, len(contents), sum[:6])
}

// IsPrivate reports whether a config has a file at a path that is not known to be
// world-readable: by its mode, by a directory above it, or because the host has the say.
func IsPrivate(config *rendered.Config, filePath string) bool {
	file := config.File(filePath)
	switch {
	case file == nil:
		return false
	case file.Mode == nil && file.Contents == nil, file.Mode != nil && !readable(*file.Mode):
		return true
	}
	return anyAbove(filePath, func(directory string) bool {
		i, found := slices.BinarySearchFunc(config.Directories, directory, func(d ign.Directory, path string) int { return strings.Compare(d.Path, path) })
		return found && config.Directories[i].Mode != nil && !searchable(*config.Directories[i].Mode)
	})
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

// PartPasswordHash is the part of an account that is a secret.
const PartPasswordHash = "passwordHash"

// Mode writes a mode as chmod takes it.
func Mode(mode int) string { return fmt.Sprintf("%04o", mode) }
