package explain

import (
	"path"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/kinds"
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
	query = strings.TrimPrefix(query, ".")
	query = strings.TrimPrefix(query, "spec.")
	for _, kind := range kinds.All {
		query = strings.TrimPrefix(query, kind.Explain.Prefix)
	}
	matches := func(claim Claim) bool { return claim.matches(query) }
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool {
		return !matches(entry.Claim) && !slices.ContainsFunc(entry.Lost, matches)
	})
}

func (c Claim) matches(query string) bool {
	if path.IsAbs(query) {
		return path.IsAbs(c.path()) && rendered.Beneath(c.path(), query)
	}
	if kind := c.configKind(); kind != nil {
		return slices.Contains(kind.Explain.Queries, query) || within(c.Name, query, kind.Explain.Separator)
	}
	switch c.Kind {
	case render.KindKernelArgument:
		argument, _ := c.raw.(string)
		return query == "kernelArguments" || within(argument, query, "=")
	case render.KindFile:
		key, isKey := strings.CutPrefix(c.Part, partKey)
		return isKey && within(key, query, ".")
	case render.KindUnit:
		return c.Name == query || c.Name == query+".service"
	default:
		return c.Name == query
	}
}

// within reports whether a query is a name, or the first few levels of the name.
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
