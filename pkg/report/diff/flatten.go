package diff

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"strconv"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
	"github.com/laminate-project/laminate/pkg/report/explain"
)

// provisioning names the parts of Ignition that only a first boot applies. They may
// hold disk keys and credentials.
const provisioning = "provisioning"

// parts are the values of one item. Text is a []byte.
type parts map[string]any

// items is a config taken apart. The keys are settings with no part.
type items map[explain.Setting]parts

func (all items) add(kind render.SettingKind, name string) parts {
	item := parts{}
	all[explain.Setting{Item: explain.Item{Kind: kind, Name: name}}] = item
	return item
}

func flatten(config *rendered.Config) items {
	all := items{}
	for _, file := range config.Files {
		item := all.add(render.KindFile, file.Path).node(file.Node, file.Mode)
		if file.Contents != nil {
			item[render.PartContents] = file.Contents
		}
		if len(file.Append) > 0 {
			item[explain.PartAppend] = bytes.Join(file.Append, nil)
		}
	}
	for _, directory := range config.Directories {
		all.add(render.KindDirectory, directory.Path).node(directory.Node, directory.Mode)
	}
	for _, link := range config.Links {
		item := all.add(render.KindLink, link.Path).node(link.Node, nil)
		set(item, "target", link.Target)
		set(item, "hard", link.Hard)
	}
	for _, unit := range config.Units {
		all.add(render.KindUnit, unit.Name).unit(unit)
	}
	for _, user := range config.Users {
		item := all.add(render.KindUser, user.Name).account(user)
		if len(user.SSHAuthorizedKeys) > 0 {
			item["sshAuthorizedKeys"] = lines(user.SSHAuthorizedKeys)
		}
	}
	for _, group := range config.Groups {
		all.add(render.KindGroup, group.Name).account(group)
	}
	all.spec(config)
	return all
}

func (all items) spec(config *rendered.Config) {
	if arguments := rendered.SplitKernelArguments(config.KernelArguments...); len(arguments) > 0 {
		all.add(render.KindKernelArgument, "")[render.PartContents] = lines(arguments)
	}
	for _, rule := range config.OnChange {
		all.add(render.KindRule, rule.Path+rule.Unit)[""] = explain.Actions(rule.Actions)
	}
	for name, value := range map[string]any{
		"extensions": strings.Join(config.Extensions, ", "), "kernelType": config.KernelType, "fips": config.FIPS,
		"osImageURL": config.OSImageURL, "baseOSExtensionsContainerImage": config.ExtensionsImage,
	} {
		if !reflect.ValueOf(value).IsZero() {
			all.add(render.KindSpec, name)[""] = value
		}
	}
	if rest := tree(config.Provisioning); !reflect.DeepEqual(rest, tree(ign.Config{})) {
		text, _ := render.EncodeDocument(".yaml", rest) // plain data always encodes
		all.add(render.KindSpec, provisioning)[render.PartContents] = text
	}
}

func (p parts) node(node ign.Node, mode *int) parts {
	if mode != nil {
		p["mode"] = explain.Mode(*mode)
	}
	set(p, "overwrite", node.Overwrite)
	p.owner("user", node.User.ID, node.User.Name)
	p.owner("group", node.Group.ID, node.Group.Name)
	return p
}

func (p parts) owner(part string, id *int, name *string) {
	if id != nil {
		name = ptr.To(strconv.Itoa(*id))
	}
	set(p, part, name)
}

func (p parts) unit(unit ign.Unit) {
	set(p, "enabled", unit.Enabled)
	set(p, "mask", unit.Mask)
	if unit.Contents != nil {
		p[render.PartContents] = []byte(*unit.Contents)
	}
	for _, dropin := range unit.Dropins {
		p[dropin.Name] = []byte(*cmp.Or(dropin.Contents, new(string)))
	}
}

func (p parts) account(account any) parts {
	maps.Copy(p, tree(account))
	delete(p, "name")
	return p
}

func set[T any](p parts, part string, value *T) {
	if value != nil {
		p[part] = *value
	}
}

func tree(value any) (fields map[string]any) {
	_ = typecheck.Convert(value, &fields) // plain data always converts
	return fields
}

func lines[T ~string](list []T) (text []byte) {
	for _, line := range list {
		text = append(append(text, line...), '\n')
	}
	return text
}
