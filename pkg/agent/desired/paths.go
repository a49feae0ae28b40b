package desired

import (
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// configPaths lays out the files, directories and links that a config lists.
type configPaths struct {
	files    *overlay
	accounts accounts
	realPath func(logical string) string
}

// layOut takes the directories, the links, and the files whose path is picked. Symbolic
// links come first, as other paths may lead through them. Hard links need their files.
func (c configPaths) layOut(config *rendered.Config, pick func(string) bool) {
	for _, link := range config.Links {
		if !ptr.Deref(link.Hard, false) {
			c.symbolicLink(link)
		}
	}
	for _, dir := range config.Directories {
		c.directory(dir)
	}
	for _, file := range config.Files {
		if pick(file.Path) {
			c.file(c.realPath(file.Path), file)
		}
	}
	for _, link := range config.Links {
		if ptr.Deref(link.Hard, false) {
			c.hardLink(link)
		}
	}
}

func (c configPaths) symbolicLink(link ign.Link) {
	name := c.files.locate(c.realPath(link.Path))
	entry := linkTo(ptr.Deref(link.Target, ""))
	c.files.putAs(name, link.Path, c.accounts.withAccess(entry, link.Node, nil))
}

func (c configPaths) hardLink(link ign.Link) {
	target := c.files.follow(c.realPath(ptr.Deref(link.Target, "")))
	entry := c.files.load(target)
	if entry.Kind != disk.File {
		c.files.fail("the hard link %q needs a file at %q", link.Path, target)
	}
	name := c.files.locate(c.realPath(link.Path))
	// Linking a path to itself would keep whatever an earlier config wrote there.
	if target != name {
		entry.Target = target
	}
	c.files.putAs(name, link.Path, entry)
}

func (c configPaths) directory(dir ign.Directory) {
	name := c.files.follow(c.realPath(dir.Path))
	entry := c.files.stat(name)
	if entry.Kind != disk.Directory {
		name = c.files.locate(c.realPath(dir.Path))
		entry = disk.Owned(disk.Directory, 0o755)
	}
	c.files.putAs(name, dir.Path, c.accounts.withAccess(entry, dir.Node, dir.Mode))
}

// file lays a file out at a real path.
func (c configPaths) file(name string, file rendered.File) {
	blank := disk.Owned(disk.File, rendered.DefaultFileMode)
	if file.Contents != nil {
		entry := blank.WithData(file.Text())
		c.files.putAs(c.files.locate(name), file.Path, c.accounts.withAccess(entry, file.Node, file.Mode))
		return
	}
	c.files.edit(c.files.follow(name), blank, func(want *Want) {
		want.Source = file.Path
		want.append(file.Text())
		want.Written = c.accounts.withAccess(want.Written, file.Node, file.Mode)
	})
}
