package disk

import (
	"crypto/sha256"
	"encoding/hex"
)

// Kind is what lies at a path.
type Kind string

// The kinds. Special is a device, socket or pipe, which cannot be written.
const (
	Absent    Kind = ""
	File      Kind = "file"
	Directory Kind = "directory"
	Link      Kind = "link"
	Special   Kind = "special file"
)

// Entry is all that is known of one path; the zero value is its absence. Its JSON
// form is part of the agent's state format.
type Entry struct {
	Kind Kind `json:"kind,omitempty"`
	// Mode has the permission, setuid, setgid and sticky bits, as chmod takes them.
	Mode uint32 `json:"mode,omitempty"`
	UID  int    `json:"uid,omitempty"`
	GID  int    `json:"gid,omitempty"`
	// Sum is the SHA-256 of a file's contents.
	Sum string `json:"sum,omitempty"`
	// Target is where a link points, or the file that a file is a hard link to.
	Target string `json:"target,omitempty"`
	// Xattrs are a file's extended attributes, such as ACLs and capabilities.
	Xattrs map[string][]byte `json:"xattrs,omitempty"`
	// Data is nil when the contents have not been loaded.
	Data []byte `json:"-"`
}

// Sum names contents.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// WithData returns the entry as a file with these contents.
func (e Entry) WithData(data []byte) Entry {
	if data == nil {
		data = []byte{}
	}
	e.Kind = File
	e.Data = data
	e.Sum = Sum(data)
	e.Target = ""
	return e
}

// Same reports whether two entries agree in kind, contents, mode and owner.
func (e Entry) Same(other Entry) bool {
	if e.Kind == Link && e.Target != other.Target {
		return false
	}
	sameOwner := e.UID == other.UID && e.GID == other.GID
	return e.Kind == other.Kind && e.Sum == other.Sum && e.Mode == other.Mode && sameOwner
}
