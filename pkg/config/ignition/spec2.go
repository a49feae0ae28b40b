package ignition

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	v22 "github.com/coreos/ignition/config/v2_2/types"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Ignition's converter is not used here. It calls methods by reflection, which keeps the linker
// from dropping any unused method and so makes the controller much larger.

// lostInSpec2 names what encodeSpec2 would leave out.
func lostInSpec2(config *rendered.Config) (lost []string) {
	rest := config.Provisioning
	for field, section := range map[string]any{
		"ignition":            rest.Ignition,
		"kernelArguments":     rest.KernelArguments,
		"storage.disks":       rest.Storage.Disks,
		"storage.raid":        rest.Storage.Raid,
		"storage.filesystems": rest.Storage.Filesystems,
		"storage.luks":        rest.Storage.Luks,
	} {
		if !reflect.ValueOf(section).IsZero() {
			lost = append(lost, field)
		}
	}
	for _, file := range config.Files {
		if file.Contents == nil && len(file.Append) == 0 { // spec 2 would empty the file
			lost = append(lost, fmt.Sprintf("the file %q with no contents", file.Path))
		}
	}
	for _, user := range config.Users {
		if !ptr.Deref(user.ShouldExist, true) {
			lost = append(lost, "passwd.users.shouldExist")
		}
	}
	for _, group := range config.Groups {
		if !ptr.Deref(group.ShouldExist, true) {
			lost = append(lost, "passwd.groups.shouldExist")
		}
	}
	return lost
}

// encodeSpec2 spells out every mode, since in spec 2 a missing one means 0.
func encodeSpec2(config *rendered.Config) ([]byte, error) {
	old := v22.Config{Ignition: v22.Ignition{Version: v22.MaxVersion.String()}}
	err := errors.Join(
		typecheck.Convert(config.Units, &old.Systemd.Units),
		typecheck.Convert(config.Users, &old.Passwd.Users),
		typecheck.Convert(config.Groups, &old.Passwd.Groups),
	)
	if err != nil {
		return nil, err
	}
	for _, file := range config.Files {
		entry := v22.File{Node: oldNode(file.Node)}
		entry.Mode = new(ptr.Deref(file.Mode, rendered.DefaultFileMode))
		entry.Contents.Source = rendered.DataURL(file.Text())
		if file.Contents == nil {
			entry.Append = true
			entry.Overwrite = nil
		}
		old.Storage.Files = append(old.Storage.Files, entry)
	}
	for _, directory := range config.Directories {
		entry := v22.Directory{Node: oldNode(directory.Node)}
		entry.Mode = new(ptr.Deref(directory.Mode, 0o755))
		old.Storage.Directories = append(old.Storage.Directories, entry)
	}
	for _, link := range config.Links {
		entry := v22.Link{Node: oldNode(link.Node)}
		entry.Target = ptr.Deref(link.Target, "")
		entry.Hard = ptr.Deref(link.Hard, false)
		old.Storage.Links = append(old.Storage.Links, entry)
	}
	return json.Marshal(old)
}

func oldNode(node ign.Node) v22.Node {
	old := v22.Node{Filesystem: "root", Path: node.Path, Overwrite: node.Overwrite}
	if node.User != (ign.NodeUser{}) {
		old.User = &v22.NodeUser{ID: node.User.ID, Name: ptr.Deref(node.User.Name, "")}
	}
	if node.Group != (ign.NodeGroup{}) {
		old.Group = &v22.NodeGroup{ID: node.Group.ID, Name: ptr.Deref(node.Group.Name, "")}
	}
	return old
}
