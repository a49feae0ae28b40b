package render

import (
	"errors"
	"path"
	"slices"

	v22 "github.com/coreos/ignition/config/v2_2/types"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// upgrade raises a spec 2 config to spec 3.
//
// Ignition's converter is not used. It refuses repeated entries, loses the paths of
// problems, and calls methods by reflection, which keeps the linker from dropping
// any unused method and so makes the controller much larger.
func (c *Content) upgrade(tree map[string]any) ign.Config {
	var old v22.Config
	if err := typecheck.Convert(tree, &old); err != nil {
		c.Findings.Errorf(configPath, "%v", err)
		return ign.Config{}
	}
	c.refuseDropped(old)
	config := c.upgradeRest(old)
	for i, file := range old.Storage.Files {
		at := storagePath.Child("files").Index(i)
		config.Storage.Files = append(config.Storage.Files, c.upgradeFile(file, at))
	}
	for i, directory := range old.Storage.Directories {
		at := storagePath.Child("directories").Index(i)
		entry := ign.Directory{Node: c.upgradeNode(directory.Node, at)}
		entry.Mode = directory.Mode
		config.Storage.Directories = append(config.Storage.Directories, entry)
	}
	for i, link := range old.Storage.Links {
		entry := ign.Link{Node: c.upgradeNode(link.Node, storagePath.Child("links").Index(i))}
		entry.Target = &link.Target
		entry.Hard = unlessZero(link.Hard)
		config.Storage.Links = append(config.Storage.Links, entry)
	}
	for _, unit := range old.Systemd.Units {
		config.Systemd.Units = append(config.Systemd.Units, upgradeUnit(unit))
	}
	return config
}

// refuseDropped reports the features of spec 2 that spec 3 lacks.
func (c *Content) refuseDropped(old v22.Config) {
	if len(old.Networkd.Units) > 0 {
		c.Findings.Errorf(configPath.Child("networkd", "units"),
			"are not supported; write them as files under /etc/systemd/network")
	}
	isOtherThanRoot := func(f v22.Filesystem) bool { return f.Name != "root" || f.Mount != nil }
	if slices.ContainsFunc(old.Storage.Filesystems, isOtherThanRoot) {
		c.Findings.Errorf(storagePath.Child("filesystems"),
			"are not supported in Ignition 2; use version 3")
	}
	usesSectors := func(p v22.Partition) bool { return p.Start != 0 || p.Size != 0 }
	for i, disk := range old.Storage.Disks {
		if slices.ContainsFunc(disk.Partitions, usesSectors) {
			c.Findings.Errorf(storagePath.Child("disks").Index(i).Child("partitions"),
				"sizes in sectors are not supported; use sizeMiB and startMiB of Ignition 3")
		}
	}
	for i, user := range old.Passwd.Users {
		if user.Create != nil {
			c.Findings.Errorf(configPath.Child("passwd", "users").Index(i).Child("create"),
				"is not supported; set its fields on the user itself")
		}
	}
}

// upgradeRest raises the sections that specs 2 and 3 spell alike.
func (c *Content) upgradeRest(old v22.Config) (config ign.Config) {
	old.Storage = v22.Storage{Disks: old.Storage.Disks, Raid: old.Storage.Raid}
	old.Systemd = v22.Systemd{}
	err := errors.Join(
		typecheck.Convert(old, &config),
		typecheck.Convert(old.Ignition.Config.Append, &config.Ignition.Config.Merge),
	)
	if err != nil {
		c.Findings.Errorf(configPath, "cannot be raised to Ignition 3: %v", err)
	}
	return config
}

func (c *Content) upgradeNode(old v22.Node, at *field.Path) ign.Node {
	if old.Filesystem != "root" && old.Filesystem != "" {
		c.Findings.Errorf(at.Child("filesystem"),
			"must be root; give the full path of a file on another filesystem")
	}
	if path.IsAbs(old.Path) { // only spec 3 insists on a clean path
		old.Path = path.Clean(old.Path)
	}
	user := ptr.Deref(old.User, v22.NodeUser{})
	group := ptr.Deref(old.Group, v22.NodeGroup{})
	return ign.Node{
		Path:      old.Path,
		Overwrite: old.Overwrite,
		User:      ign.NodeUser{ID: user.ID, Name: unlessZero(user.Name)},
		Group:     ign.NodeGroup{ID: group.ID, Name: unlessZero(group.Name)},
	}
}

func (c *Content) upgradeFile(old v22.File, at *field.Path) ign.File {
	file := ign.File{Node: c.upgradeNode(old.Node, at)}
	file.Mode = old.Mode
	contents := ign.Resource{
		Source:       &old.Contents.Source,
		Compression:  unlessZero(old.Contents.Compression),
		Verification: ign.Verification{Hash: old.Contents.Verification.Hash},
	}
	if old.Append {
		file.Append = []ign.Resource{contents}
		file.Overwrite = nil
	} else {
		file.Contents = contents
	}
	return file
}

func upgradeUnit(old v22.Unit) ign.Unit {
	unit := ign.Unit{
		Name:     old.Name,
		Contents: unlessZero(old.Contents),
		Enabled:  old.Enabled,
		Mask:     unlessZero(old.Mask),
	}
	if unit.Enabled == nil {
		unit.Enabled = unlessZero(old.Enable)
	}
	for _, dropin := range old.Dropins {
		upgraded := ign.Dropin{Name: dropin.Name, Contents: unlessZero(dropin.Contents)}
		unit.Dropins = append(unit.Dropins, upgraded)
	}
	return unit
}

// markRepeatedFiles makes the last entry for a path win whole, as in spec 2.
func markRepeatedFiles(files []layerFile) {
	seen := map[string]bool{}
	for i, file := range files {
		files[i].replaces = seen[file.Path] && file.Contents != nil
		seen[file.Path] = true
	}
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
