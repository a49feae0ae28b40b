package render

import (
	"fmt"
	"reflect"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	ignvalidate "github.com/coreos/ignition/v2/config/validate"
	vpath "github.com/coreos/vcontext/path"
	"github.com/coreos/vcontext/report"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// validate runs Ignition's checks on a layer, then those that a live node adds.
//
// Ignition's validator walks a config by reflection, even through what is empty, and compares
// each link with every entry. So only the rarer sections go to the validator. Files, directories,
// links and units are checked by their own Validate methods, and whatever depends on two entries
// is checked after the merge.
func (c *Content) validate(isSpec2 bool) {
	c.validateProvisioning()
	if passwd := c.ignition.Passwd; !reflect.ValueOf(passwd).IsZero() {
		found := ignitionFindings(passwd, configPath.Child("passwd"), isSpec2)
		c.Findings = append(c.Findings, found...)
	}
	c.validateUnits(isSpec2)
	c.validateStorage()
	c.checkEntries(isSpec2)
	c.checkNames()
	if others := c.ignition.Ignition.Config; len(others.Merge) > 0 || others.Replace.Source != nil {
		c.Findings.Warnf(configPath.Child("ignition", "config"),
			"is read only by Ignition at first boot, never by a running node")
	}
}

func (c *Content) validateProvisioning() {
	c.provisioning = provisioningValues(c.ignition)
	checkProvisioningSize([]*Layer{{Content: c}}, &c.Findings)
	if c.provisioning > 0 && c.provisioning <= maxProvisioningValues {
		c.Findings = append(c.Findings, provisioningFindings(rendered.Provisioning(c.ignition))...)
	}
}

func (c *Content) validateStorage() {
	storage := c.ignition.Storage
	for i, file := range storage.Files {
		at := storagePath.Child("files").Index(i)
		c.validateAlone(file, at)
		c.validateOwner(file.Node, at)
		c.validateResource(file.Contents, at.Child("contents"))
		for j, resource := range file.Append {
			c.validateResource(resource, at.Child("append").Index(j))
		}
	}
	for i, directory := range storage.Directories {
		at := storagePath.Child("directories").Index(i)
		c.validateAlone(directory, at)
		c.validateOwner(directory.Node, at)
	}
	for i, link := range storage.Links {
		c.validateLink(link, storagePath.Child("links").Index(i))
	}
}

func (c *Content) validateOwner(entry ign.Node, at *field.Path) {
	c.validateAlone(entry.User, at.Child("user"))
	c.validateAlone(entry.Group, at.Child("group"))
}

func (c *Content) validateLink(link ign.Link, at *field.Path) {
	c.validateAlone(link, at)
	c.validateOwner(link.Node, at)
	if link.Target == nil || *link.Target == "" || hasControl(*link.Target) {
		c.Findings.Errorf(at.Child("target"), "must be the path that the link points to")
	}
	hasOwner := link.User != ign.NodeUser{} || link.Group != ign.NodeGroup{}
	if ptr.Deref(link.Hard, false) && hasOwner {
		c.Findings.Warnf(at, "%v", ignerrors.ErrHardLinkSpecifiesOwner)
	}
}

func (c *Content) validateResource(resource ign.Resource, at *field.Path) {
	c.validateAlone(resource, at)
	c.validateAlone(resource.Verification, at.Child("verification"))
}

func (c *Content) validateUnits(allowRepeats bool) {
	type name struct{ unit, dropin string }
	seen := map[name]bool{}
	refuseRepeat := func(next name, at *field.Path) {
		if seen[next] && !allowRepeats {
			c.Findings.Errorf(at, "%v", ignerrors.ErrDuplicate)
		}
		seen[next] = true
	}
	for i, unit := range c.ignition.Systemd.Units {
		at := configPath.Child("systemd", "units").Index(i)
		c.validateAlone(unit, at)
		refuseRepeat(name{unit: unit.Name}, at)
		for j, dropin := range unit.Dropins {
			c.validateAlone(dropin, at.Child("dropins").Index(j))
			refuseRepeat(name{unit.Name, dropin.Name}, at.Child("dropins").Index(j))
		}
	}
	c.validateInstances()
}

// validateInstances has Ignition compare each template with one enabled instance. Given
// all the units, Ignition would parse the template again for every instance.
func (c *Content) validateInstances() {
	templates := map[string]ign.Unit{}
	for _, unit := range c.ignition.Systemd.Units {
		if name, isTemplate := strings.CutSuffix(unit.Name, "@.service"); isTemplate {
			templates[name] = unit
		}
	}
	for i, unit := range c.ignition.Systemd.Units {
		name, _, _ := strings.Cut(unit.Name, "@")
		template, hasTemplate := templates[name]
		isInstance := hasTemplate && unit.Name != template.Name
		if !isInstance || !ptr.Deref(unit.Enabled, false) {
			continue
		}
		delete(templates, name)
		pair := ign.Systemd{Units: []ign.Unit{template, unit}}
		for _, entry := range pair.Validate(vpath.ContextPath{}).Entries {
			c.Findings.Warnf(configPath.Child("systemd", "units").Index(i), "%s", entry.Message)
		}
	}
}

// validator is any of Ignition's types that has a check of its own.
type validator interface {
	Validate(vpath.ContextPath) report.Report
}

// validateAlone runs Ignition's check of one value, but not the checks of the values within it.
func (c *Content) validateAlone(value validator, at *field.Path) {
	result := value.Validate(vpath.ContextPath{Tag: "json"})
	c.Findings = append(c.Findings, reported(result, at, false)...)
}

func ignitionFindings(value any, root *field.Path, allowRepeats bool) finding.List {
	return reported(ignvalidate.ValidateWithContext(value, nil), root, allowRepeats)
}

// reported turns a report of Ignition's into findings beneath root.
func reported(result report.Report, root *field.Path, allowRepeats bool) (found finding.List) {
	for _, entry := range result.Entries {
		at := root
		for _, element := range entry.Context.Path {
			if index, ok := element.(int); ok {
				at = at.Index(index)
			} else {
				at = at.Child(fmt.Sprint(element))
			}
		}
		// A message may go on to quote a line of a unit, which may be a secret.
		message, _, _ := strings.Cut(entry.Message, `: "`)
		switch {
		case entry.Message == ignerrors.ErrModeSpecialBits.Error(): // checkMode says more
		case entry.Message == ignerrors.ErrDuplicate.Error() && allowRepeats:
		case entry.Kind.IsFatal():
			found.Errorf(at, "%s", message)
		default:
			found.Warnf(at, "%s", message)
		}
	}
	return found
}
