package protocol

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// knownToFirstRelease lists the fields and actions that every agent can read. It never
// changes: what is added goes in addedLater or neverRendered.
var knownToFirstRelease = strings.Fields(`
	Config.Files Config.Directories Config.Links Config.Units Config.Users Config.Groups
	Config.Provisioning Config.KernelArguments Config.OnChange Config.Extensions
	Config.KernelType Config.FIPS Config.OSImageURL Config.ExtensionsImage
	File.Node File.Mode File.Contents File.Append

	MachineConfigSpec.Config MachineConfigSpec.KernelArguments MachineConfigSpec.OnChange
	MachineConfigSpec.Extensions MachineConfigSpec.KernelType MachineConfigSpec.FIPS
	MachineConfigSpec.OSImageURL MachineConfigSpec.BaseOSExtensionsContainerImage
	ChangeRule.Path ChangeRule.Unit ChangeRule.Actions
	Action.Type Action.Reload Action.Restart Service.ServiceName

	ActionNone ActionReload ActionRestart ActionDaemonReload ActionDrain ActionReboot
`)

// neverRendered lists the fields that only a layer has, so that no agent sees them.
var neverRendered = []string{"MachineConfigSpec.MergeFiles"}

// addedLater has, for each field or action since the first release, a config that uses it.
var addedLater = map[string]*rendered.Config{}

// An agent drops a field that it does not know, and then finds that the config does not
// match its hash. So whatever is new must need a capability that the first release lacks.
func TestWhateverIsNewInARenderedConfigNeedsACapability(t *testing.T) {
	names := slices.Concat(
		fieldsOf(reflect.TypeFor[rendered.Config]()),
		fieldsOf(reflect.TypeFor[mcv1.MachineConfigSpec]()),
		actionTypes(t),
	)
	for _, name := range names {
		if slices.Contains(knownToFirstRelease, name) || slices.Contains(neverRendered, name) {
			continue
		}
		example := addedLater[name]
		if example == nil {
			t.Errorf("%s is new: give it an entry in capabilities, and a config that uses it in addedLater", name)
		} else if firstRelease.Lacks(Needs(example)) == 0 {
			t.Errorf("a config with %s would be handed to the first release's agent", name)
		}
	}
	for _, name := range knownToFirstRelease {
		if !slices.Contains(names, name) {
			t.Errorf("%s was not found, so this test would miss an addition beside it", name)
		}
	}
}

// fieldsOf lists, as Type.Field, the fields of a type and of this module's types within it.
func fieldsOf(typ reflect.Type) (names []string) {
	if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, typ.Kind()) {
		return fieldsOf(typ.Elem())
	}
	if typ.Kind() != reflect.Struct || !strings.HasPrefix(typ.PkgPath(), "github.com/laminate-project/") {
		return nil
	}
	for field := range typ.Fields() {
		names = append(names, typ.Name()+"."+field.Name)
		names = append(names, fieldsOf(field.Type)...)
	}
	return names
}

// actionTypes reads the constants of mcv1.ActionType from the source, as reflection cannot.
func actionTypes(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../../apis/machineconfiguration/v1/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for syntax := range ast.Preorder(file) {
			spec, isValue := syntax.(*ast.ValueSpec)
			if !isValue {
				continue
			}
			typ, isNamed := spec.Type.(*ast.Ident)
			isTyped := isNamed && typ.Name == "ActionType"
			for _, name := range spec.Names {
				if isTyped || strings.HasPrefix(name.Name, "Action") {
					names = append(names, name.Name)
				}
			}
		}
	}
	return names
}
