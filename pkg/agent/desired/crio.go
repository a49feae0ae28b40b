package desired

import (
	"maps"
	"path"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// crioSetup lays out CRI-O's mirrors. Its other drop-ins are plain files.
type crioSetup struct {
	files          *overlay
	paths          configPaths
	registriesFile string
}

// layOut gives generated mirrors the settings that the host, or the rest of the config,
// has for their sources.
func (c crioSetup) layOut(config *rendered.Config) {
	found := config.File(mirror.CRIOFile)
	if found == nil {
		return
	}
	file := *found
	name := c.paths.realPath(file.Path)
	if isGenerated(file) && c.registriesFile != "" {
		generated, err := formats.ParseRegistries(file.Contents)
		c.files.note(err)
		carried, err := generated.Over(c.ownRegistries(generated, name))
		c.files.note(err)
		if carried != nil {
			file.Contents = append([]byte(CarriedHeader), carried...)
		}
	}
	c.paths.file(name, file)
}

// ownRegistries reads every file but the generated one as CRI-O does: a later table
// replaces one of the same prefix.
func (c crioSetup) ownRegistries(generated formats.Registries, generatedFile string) formats.Registries {
	own := formats.Registries{}
	dropIns := c.files.glob(c.registriesFile + ".d/*.conf")
	for _, name := range append([]string{c.registriesFile}, dropIns...) {
		if name == generatedFile {
			continue
		}
		tables, err := formats.ParseRegistries(c.files.read(name))
		if err != nil {
			c.files.fail("CRI-O would not load its registries: %q: %w", name, err)
		}
		for _, prefix := range slices.Sorted(maps.Keys(tables)) {
			own[prefix] = tables[prefix]
			if name > generatedFile && generated[prefix] != nil {
				c.files.fail("a later drop-in, %q, overrides the mirrors of %s; "+
					"give it a name that sorts before %s, and both apply", name, prefix, path.Base(generatedFile))
			}
		}
	}
	return own
}
