// Package descriptor defines what a folder under kinds says about its kind of config CR.
// The generator, the renderer and the reports know a kind only by its descriptor.
// The package is pure.
package descriptor

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Kind is all that differs between kinds of config CR.
//
// A kind keeps its settings either in Documents, which layers merge key by key, or
// in SettingFiles, which hold one setting each.
type Kind struct {
	// APIs are the API kinds of the CRs. A kind with a Translate has exactly one.
	APIs []API
	// Slug ends the names of generated objects, before the suffix.
	Slug string

	// Translate makes one CR into files. It is nil for mirror sets, which yield their
	// files together. The bytes are hashed into rendered names, so they never change.
	Translate Translator
	// FollowsRuntime says that the files depend on the pool's container runtime. They
	// then reach an inheriting pool only if that pool has the same runtime.
	FollowsRuntime bool

	// Documents are the files whose keys are the kind's settings.
	Documents []Document
	// DropIns is set if a layer may also give those keys in other files.
	DropIns *DropIns
	// SettingFiles is set if each setting has a file to itself.
	SettingFiles *SettingFiles
	// Field returns where in the CR a setting stands, given its file and its key.
	// A kind with a Translate must have it.
	Field func(file, key string) *field.Path

	Explain Explain
}

// API is one API kind of config CR.
type API struct {
	GroupVersion schema.GroupVersion
	// New returns an empty CR.
	New func() mcv1.Config
	// ShortNames are those of the CRD.
	ShortNames []string
	// Required names the fields of the spec without which the API server refuses a CR.
	Required []string
	// Optional says that a cluster may lack the CRD.
	Optional bool
}

// Name returns the API kind, such as KubeletConfig.
func (a API) Name() string { return a.New().ConfigKind() }

// Translator returns the files of a CR on one container runtime, and the CR's problems.
type Translator func(mcv1.Config, mcv1.ContainerRuntime) (Output, finding.List)

// Typed makes a Translator of a function that takes the kind's own API type.
func Typed[C mcv1.Config](
	translate func(C, mcv1.ContainerRuntime) (Output, finding.List),
) Translator {
	return func(config mcv1.Config, runtime mcv1.ContainerRuntime) (Output, finding.List) {
		return translate(config.(C), runtime)
	}
}

// Output is what a CR comes to, by path.
type Output struct {
	// Files replace those of the layers beneath.
	Files map[string][]byte
	// Documents merge key by key into those of the layers beneath.
	Documents map[string]map[string]any
}

// Document is a YAML or JSON file that layers merge key by key.
type Document struct {
	Path string
	// Header holds the top-level keys that are always written, and are no settings.
	Header map[string]any
	// CheckLayer, if set, judges the keys of one layer. It may modify them.
	CheckLayer func(keys map[string]any, at *field.Path) finding.List
	// CheckMerged, if set, judges the merge of a pool's layers.
	CheckMerged func(Merged) []Problem
	// Reader names the program that reads the file, such as "the kubelet". A document
	// with a CheckMerged must have it.
	Reader string
}

// IsHeader reports whether a top-level key is in the header. The document may be nil.
func (d *Document) IsHeader(key string) bool {
	if d == nil {
		return false
	}
	_, isHeader := d.Header[key]
	return isHeader
}

// Merged returns the keys of a merged file, or nil if a pool has no such file.
type Merged func(path string) map[string]any

// Problem is a fault in a merged document. The renderer adds who set each key.
type Problem struct {
	// Keys are top-level keys, or entries such as evictionSoft.memory.available.
	Keys    []string
	Message string
	Warning bool
}

// DropIns are files that one program reads in the order of their paths, so that a key in
// a later file wins.
type DropIns struct {
	// Matches reports whether a path is that of such a file.
	Matches func(path string) bool
	// Parse returns the settings in a file.
	Parse func(text []byte) (map[string]any, error)
}

// SettingFiles are files of one setting each.
type SettingFiles struct {
	// Key returns the setting that the file at a path holds.
	Key func(path string) (key string, ok bool)
	// Value returns the one value in a file, and fails if there is not exactly one.
	Value func(text []byte) (value any, ok bool)
}

// Explain is how the CLI shows a kind's settings. Their order is that of kinds.All.
type Explain struct {
	// Label comes before each key, as in "kubelet maxPods".
	Label string
	// Queries are the words that ask for all of the kind's settings.
	Queries []string
	// Prefix is what a query may have before a key, such as "kubeletConfig.".
	Prefix string
	// Separator parts the levels of a key. A query may name the first few levels.
	Separator string
}

// Origin says where one value comes from, in a file that several CRs yield together.
type Origin struct {
	// Field is where the value stands in its CR.
	Field *field.Path
	// File holds the value on a node.
	File string
	// Value is as the CLI shows it.
	Value string
}
