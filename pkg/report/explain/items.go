package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Parts are the values of one item, by part. Text is a []byte.
type Parts map[string]any

// Items is a config taken apart. The keys are settings with no part.
type Items map[Setting]Parts

// ItemsOf takes a rendered config apart. It is the reports' only walk over a config.
// Entries reads a merge's claims instead, since only claims say who set a value; both go
// through describe, so that an item has one name and one spelling in every report.
func ItemsOf(config *rendered.Config) Items {
	all := Items{}
	all.addStorage(config)
	for _, unit := range config.Units {
		all.addUnit(unit)
	}
	for _, user := range config.Users {
		item := all.addAccount(render.KindUser, user.Name, user)
		if len(user.SSHAuthorizedKeys) > 0 {
			item.set(PartSSHKeys, lines(user.SSHAuthorizedKeys))
		}
	}
	for _, group := range config.Groups {
		all.addAccount(render.KindGroup, group.Name, group)
	}
	all.addSpec(config)
	return all
}

// describe gives a value of a config, or of a layer, the name and the form that reports use.
func describe(from render.Setting, value any) (Setting, any) {
	setting := Setting{Item: Item{from.Kind, from.Name}, Part: from.Part}
	switch from.Kind {
	case render.KindKernelArgument:
		setting.Name = ""
	case render.KindRule:
		value = actionsText(value.([]mcv1.Action))
	case render.KindFile, render.KindDirectory:
		if from.Part == PartMode {
			value = Mode(value.(int))
		}
	default: // shown as it is
	}
	return setting, value
}

// Mode writes a mode as chmod takes it.
func Mode(mode int) string { return fmt.Sprintf("%04o", mode) }

// actionsText writes a change rule's actions in one line.
func actionsText(actions []mcv1.Action) string {
	words := make([]string, len(actions))
	for i, action := range actions {
		words[i] = string(action.Type)
		if service := cmp.Or(action.Reload, action.Restart); service != nil {
			words[i] += " " + service.ServiceName
		}
	}
	return strings.Join(words, ", ")
}

// itemBuilder fills in the parts of one item.
type itemBuilder struct {
	Item
	parts Parts
}

func (all Items) add(kind render.SettingKind, name string) itemBuilder {
	item := itemBuilder{Item{kind, name}, Parts{}}
	all[Setting{Item: item.Item}] = item.parts
	return item
}

func (b itemBuilder) set(part string, value any) {
	_, b.parts[part] = describe(render.Setting{Kind: b.Kind, Name: b.Name, Part: part}, value)
}

func setIfGiven[T any](item itemBuilder, part string, value *T) {
	if value != nil {
		item.set(part, *value)
	}
}

func (all Items) addStorage(config *rendered.Config) {
	for _, file := range config.Files {
		item := all.addPath(render.KindFile, file.Node, file.Mode)
		if file.Contents != nil {
			item.set(render.PartContents, file.Contents)
		}
		if len(file.Append) > 0 {
			item.set(PartAppend, bytes.Join(file.Append, nil))
		}
	}
	for _, directory := range config.Directories {
		all.addPath(render.KindDirectory, directory.Node, directory.Mode)
	}
	for _, link := range config.Links {
		item := all.addPath(render.KindLink, link.Node, nil)
		setIfGiven(item, "target", link.Target)
		setIfGiven(item, "hard", link.Hard)
	}
}

// addPath adds a file, directory or link with the parts that all three have.
func (all Items) addPath(kind render.SettingKind, entry ign.Node, mode *int) itemBuilder {
	item := all.add(kind, entry.Path)
	setIfGiven(item, PartMode, mode)
	setIfGiven(item, PartOverwrite, entry.Overwrite)
	setIfGiven(item, "user", owner(entry.User.ID, entry.User.Name))
	setIfGiven(item, "group", owner(entry.Group.ID, entry.Group.Name))
	return item
}

func owner(id *int, name *string) *string {
	if id != nil {
		return ptr.To(strconv.Itoa(*id))
	}
	return name
}

func (all Items) addUnit(unit ign.Unit) {
	item := all.add(render.KindUnit, unit.Name)
	setIfGiven(item, "enabled", unit.Enabled)
	setIfGiven(item, "mask", unit.Mask)
	if unit.Contents != nil {
		item.set(render.PartContents, []byte(*unit.Contents))
	}
	for _, dropin := range unit.Dropins {
		item.set(dropin.Name, []byte(ptr.Deref(dropin.Contents, "")))
	}
}

func (all Items) addAccount(kind render.SettingKind, name string, account any) itemBuilder {
	item := all.add(kind, name)
	for part, value := range fieldsOf(account) {
		if part != "name" {
			item.set(part, value)
		}
	}
	return item
}

func (all Items) addSpec(config *rendered.Config) {
	if arguments := rendered.SplitKernelArguments(config.KernelArguments...); len(arguments) > 0 {
		all.add(render.KindKernelArgument, "").set(render.PartContents, lines(arguments))
	}
	for _, rule := range config.OnChange {
		all.add(render.KindRule, rule.Path+rule.Unit).set("", rule.Actions)
	}
	fields := map[string]any{
		"extensions":                     strings.Join(config.Extensions, ", "),
		"kernelType":                     config.KernelType,
		"fips":                           config.FIPS,
		"osImageURL":                     config.OSImageURL,
		"baseOSExtensionsContainerImage": config.ExtensionsImage,
	}
	for name, value := range fields {
		if !reflect.ValueOf(value).IsZero() {
			all.add(render.KindSpec, name).set("", value)
		}
	}
	provisioning := fieldsOf(config.Provisioning)
	if !reflect.DeepEqual(provisioning, fieldsOf(ign.Config{})) {
		text, _ := render.EncodeDocument(".yaml", provisioning) // plain data always encodes
		all.add(render.KindSpec, Provisioning).set(render.PartContents, text)
	}
}

func fieldsOf(value any) (fields map[string]any) {
	_ = typecheck.Convert(value, &fields) // plain data always converts
	return fields
}

func lines[T ~string](list []T) (text []byte) {
	for _, line := range list {
		text = append(text, line...)
		text = append(text, '\n')
	}
	return text
}
