package explain

import (
	"maps"

	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
	"github.com/laminate-project/laminate/pkg/config/render"
)

// Keys returns the keys of a config CR that are in a file's text. It returns none for any
// other file, and for one that it cannot read.
func Keys(path string, text []byte) map[Setting]any {
	keys := map[Setting]any{}
	if kind := kinds.WithKeysIn(path); kind != nil {
		eachLeaf("", parseKeys(kind, path, text), func(key string, value any) {
			keys[keySetting(kind, key, path)] = value
		})
	} else if setting, value, ok := onlySetting(path, text); ok {
		keys[setting] = value
	}
	return keys
}

// parseKeys returns nil for text that cannot be read, which is then shown as a file.
func parseKeys(kind *descriptor.Kind, path string, text []byte) map[string]any {
	if kind.DropIns != nil && kind.DropIns.Matches(path) {
		keys, _ := kind.DropIns.Parse(text)
		return keys
	}
	keys, _ := render.ParseDocument(text)
	document := kinds.DocumentAt(path)
	maps.DeleteFunc(keys, func(key string, _ any) bool { return document.IsHeader(key) })
	return keys
}

// onlySetting reads one of a kind's SettingFiles.
func onlySetting(path string, text []byte) (setting Setting, value any, ok bool) {
	kind, key := kinds.WithSettingIn(path)
	if kind == nil {
		return Setting{}, nil, false
	}
	value, ok = kind.SettingFiles.Value(text)
	return keySetting(kind, key, path), value, ok
}

// eachLeaf visits each value that has no keys of its own, with dots between its levels.
func eachLeaf(prefix string, object map[string]any, visit func(key string, value any)) {
	for key, value := range object {
		if nested, _ := value.(map[string]any); len(nested) > 0 {
			eachLeaf(prefix+key+".", nested, visit)
		} else {
			visit(prefix+key, value)
		}
	}
}
