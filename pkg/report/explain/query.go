package explain

import (
	"path"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Select returns the entries that a query names, or all for an empty one. A query is
// a path or a directory above it, a key or an object above it, a kernel argument with
// or without its value, or the name of a unit, account or field.
func Select(entries []*Entry, query string) []*Entry {
	if query == "" {
		return entries
	}
	if path.IsAbs(query) {
		query = path.Clean(query)
	}
	for _, prefix := range []string{".", "spec.", "kubeletConfig.", "containerRuntimeConfig."} {
		query = strings.TrimPrefix(query, prefix)
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool {
		return !entry.matches(query) && !slices.ContainsFunc(entry.Lost, func(lost Claim) bool { return lost.matches(query) })
	})
}

func (c Claim) matches(query string) bool {
	if path.IsAbs(query) {
		return path.IsAbs(c.path()) && rendered.Beneath(c.path(), query)
	}
	switch key, isKey := strings.CutPrefix(c.Part, partKey); c.Kind {
	case render.KindKernelArgument:
		argument, _ := c.raw.(string)
		return query == "kernelArguments" || within(argument, query, "=")
	case KindKubelet, KindRuntime:
		return within(c.Name, query, ".") || query == string(c.Kind) || query == "kubeletConfig" && c.Kind == KindKubelet ||
			query == "containerRuntimeConfig" && c.Kind == KindRuntime
	case render.KindMirror:
		return query == "mirrors" || within(c.Name, query, "/")
	case render.KindFile:
		return isKey && within(key, query, ".")
	default:
		return c.Name == query || c.Kind == render.KindUnit && c.Name == query+".service"
	}
}

func within(name, query, separator string) bool {
	return name == query || strings.HasPrefix(name, query+separator)
}

// path is where the setting is on a node.
func (s Setting) path() string {
	switch {
	case s.File != "":
		return s.File
	case s.Kind != render.KindUnit:
		return s.Name
	case strings.HasSuffix(s.Part, ".conf"):
		return rendered.UnitDir + "/" + s.Name + ".d/" + s.Part
	default:
		return rendered.UnitDir + "/" + s.Name
	}
}

// Suggest returns the name of an entry that a query may be a misspelling of, if any.
func Suggest(entries []*Entry, query string) string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return typecheck.Nearest(query, slices.Compact(names))
}
