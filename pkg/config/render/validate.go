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
func (c *Content) validate(isSpec2 bool) {
	// Ignition's walk uses reflection, even through what is empty, and compares each link with
	// every entry. So it is given only the rarer parts, and the rest are checked by
	// their own methods. What depends on two entries is checked after the merge.
	config := c.ignition
	c.provisioning = provisioningValues(config)
	if checkProvisioningSize([]*Layer{{Content: c}}, &c.Findings); 0 < c.provisioning && c.provisioning <= maxProvisioningValues {
		c.Findings = append(c.Findings, provisioningFindings(rendered.Provisioning(config))...)
	}
	if !reflect.ValueOf(config.Passwd).IsZero() {
		c.Findings = append(c.Findings, ignitionFindings(config.Passwd, configPath.Child("passwd"), isSpec2)...)
	}
	c.validateUnits(isSpec2)
	for i, file := range config.Storage.Files {
		at := storagePath.Child("files").Index(i)
		c.ask(file, at)
		c.validateOwner(file.Node, at)
		c.validateResource(file.Contents, at.Child("contents"))
		for j, resource := range file.Append {
			c.validateResource(resource, at.Child("append").Index(j))
		}
	}
	for i, directory := range config.Storage.Directories {
		at := storagePath.Child("directories").Index(i)
		c.ask(directory, at)
		c.validateOwner(directory.Node, at)
	}
	for i, link := range config.Storage.Links {
		c.validateLink(link, storagePath.Child("links").Index(i))
	}
	c.checkEntries(isSpec2)
	c.checkNames()
	if source := config.Ignition.Config; len(source.Merge) > 0 || source.Replace.Source != nil {
		c.Findings.Warnf(configPath.Child("ignition", "config"), "is read only by Ignition at first boot, never by a running node")
	}
}

func (c *Content) validateOwner(node ign.Node, at *field.Path) {
	c.ask(node.User, at.Child("user"))
	c.ask(node.Group, at.Child("group"))
}

func (c *Content) validateLink(link ign.Link, at *field.Path) {
	c.ask(link, at)
	c.validateOwner(link.Node, at)
	if link.Target == nil || *link.Target == "" || hasControl(*link.Target) {
		c.Findings.Errorf(at.Child("target"), "must be the path that the link points to")
	}
	if ptr.Deref(link.Hard, false) && (link.User != ign.NodeUser{} || link.Group != ign.NodeGroup{}) {
		c.Findings.Warnf(at, "%v", ignerrors.ErrHardLinkSpecifiesOwner)
	}
}

func (c *Content) validateResource(resource ign.Resource, at *field.Path) {
	c.ask(resource, at)
	c.ask(resource.Verification, at.Child("verification"))
}

func (c *Content) validateUnits(allowRepeats bool) {
	systemd, seen := c.ignition.Systemd, map[[2]string]bool{}
	once := func(unit, dropin string, at *field.Path) {
		if seen[[2]string{unit, dropin}] && !allowRepeats {
			c.Findings.Errorf(at, "%v", ignerrors.ErrDuplicate)
		}
		seen[[2]string{unit, dropin}] = true
	}
	for i, unit := range systemd.Units {
		at := configPath.Child("systemd", "units").Index(i)
		c.ask(unit, at)
		once(unit.Name, "", at)
		for j, dropin := range unit.Dropins {
			c.ask(dropin, at.Child("dropins").Index(j))
			once(unit.Name, dropin.Name, at.Child("dropins").Index(j))
		}
	}
	c.validateInstances()
}

// validateInstances has Ignition compare each template with one enabled instance. Given
// all the units, it would parse the template again for every instance.
func (c *Content) validateInstances() {
	templates := map[string]ign.Unit{}
	for _, unit := range c.ignition.Systemd.Units {
		if name, isTemplate := strings.CutSuffix(unit.Name, "@.service"); isTemplate {
			templates[name] = unit
		}
	}
	for i, unit := range c.ignition.Systemd.Units {
		name, _, _ := strings.Cut(unit.Name, "@")
		if template, found := templates[name]; found && unit.Name != template.Name && ptr.Deref(unit.Enabled, false) {
			delete(templates, name)
			for _, entry := range (ign.Systemd{Units: []ign.Unit{template, unit}}).Validate(vpath.ContextPath{}).Entries {
				c.Findings.Warnf(configPath.Child("systemd", "units").Index(i), "%s", entry.Message)
			}
		}
	}
}

// ask runs Ignition's check of one value, and not those of the values within it.
func (c *Content) ask(value interface {
	Validate(vpath.ContextPath) report.Report
}, at *field.Path) {
	c.Findings = append(c.Findings, reported(value.Validate(vpath.ContextPath{Tag: "json"}), at, false)...)
}

func ignitionFindings(value any, root *field.Path, allowRepeats bool) finding.List {
	return reported(ignvalidate.ValidateWithContext(value, nil), root, allowRepeats)
}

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
		// What follows is a line of a unit, which may be a secret.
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
