// Package kinds lists the kinds of config CR. Each has a folder here that holds all that
// is particular to it. These packages are pure, and the agent may import them.
//
// To add a kind, write its API type and a folder with its descriptor, and add it to All.
// This package's tests then name what the kind lacks under install.
package kinds

import (
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/kinds/runtime"
)

// All has every kind, in the order in which the CLI shows their settings.
var All = []*descriptor.Kind{
	kubelet.Kind,
	runtime.Kind,
	mirror.Kind,
}

var byAPIKind = func() map[string]*descriptor.Kind {
	index := map[string]*descriptor.Kind{}
	for _, kind := range All {
		for _, api := range kind.APIs {
			index[api.Name()] = kind
		}
	}
	return index
}()

// Of returns the kind of an API kind such as KubeletConfig, or nil if that is no config CR.
func Of(apiKind string) *descriptor.Kind { return byAPIKind[apiKind] }

// DocumentAt returns the document that a kind has at a path, or nil.
func DocumentAt(path string) *descriptor.Document {
	_, document := findDocument(path)
	return document
}

func findDocument(path string) (*descriptor.Kind, *descriptor.Document) {
	for _, kind := range All {
		for i := range kind.Documents {
			if kind.Documents[i].Path == path {
				return kind, &kind.Documents[i]
			}
		}
	}
	return nil, nil
}

// WithKeysIn returns the kind that has a document or a drop-in at a path, or nil.
func WithKeysIn(path string) *descriptor.Kind {
	for _, kind := range All {
		if kind.DropIns != nil && kind.DropIns.Matches(path) {
			return kind
		}
	}
	kind, _ := findDocument(path)
	return kind
}

// WithSettingIn returns the kind and the key of the one setting that the file at a path
// holds. The kind is nil for any other file.
func WithSettingIn(path string) (kind *descriptor.Kind, key string) {
	for _, kind := range All {
		if kind.SettingFiles == nil {
			continue
		}
		if key, ok := kind.SettingFiles.Key(path); ok {
			return kind, key
		}
	}
	return nil, ""
}
