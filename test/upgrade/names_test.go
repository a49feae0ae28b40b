package upgrade

import (
	"strings"
	"testing"
)

// rendering is an item of names.yaml.
type rendering struct {
	Manifests []string `json:"manifests"`
	// Names has each pool's rendered name.
	Names map[string]string `json:"names"`
}

func TestRenderedNamesAreThoseOfEachRelease(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		renderings := readYAML[[]rendering](t, r.path("names.yaml"))
		if len(renderings) == 0 {
			t.Fatal("the release has no names")
		}
		for _, want := range renderings {
			checkSame(t, strings.Join(want.Manifests, " + "), want.Names, r.renderedNames(t, want.Manifests...))
		}
	})
}

// renderedNames returns the name that `laminate render` gives each pool's config.
func (r release) renderedNames(t *testing.T, manifests ...string) map[string]string {
	t.Helper()
	args := []string{"render"}
	for _, manifest := range manifests {
		args = append(args, "-f", r.manifest(manifest))
	}
	names := map[string]string{}
	for _, config := range parseObjects(t, laminate(t, args...)) {
		name := config.GetName()
		pool := name[len("rendered-"):strings.LastIndex(name, "-")]
		names[pool] = name
	}
	return names
}
