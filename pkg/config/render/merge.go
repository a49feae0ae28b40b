package render

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Result is the merge of some layers. If Findings holds an error, the fields after it are unset.
type Result struct {
	Layers   []Layer
	Findings finding.List

	Config *rendered.Config
	// Spec and Hash are those of Config.
	Spec mcv1.MachineConfigSpec
	Hash string
	// Claims are all the values that the layers set, overridden ones included, in merge order.
	Claims []*Claim
}

// Merge merges layers that are in the order of Sort.
//
// It follows Ignition: entries are matched by path or name, a field that a later
// layer sets wins, and one that it leaves out is inherited. Appends, SSH keys,
// kernel arguments and extensions add up. Ignition's own merge walks the whole
// result for each layer, so that merge is used only for the rarer sections.
func Merge(layers []Layer) *Result {
	unpacked, found := unpack(layers)
	if found.Failed() {
		return &Result{Layers: layers, Findings: found}
	}
	m := newMerger(found, len(layers))
	for _, layer := range unpacked {
		m.merge(layer)
	}
	config := m.finish()
	found = m.findings
	if found.Failed() {
		return &Result{Layers: layers, Findings: found}
	}
	spec, hash, err := encode(config)
	if err != nil {
		found.Errorf(nil, "the rendered config is too large: %v; the largest layers are %s",
			err, largest(layers))
		return &Result{Layers: layers, Findings: found}
	}
	return &Result{
		Layers:   layers,
		Findings: found,
		Config:   config,
		Spec:     spec,
		Hash:     hash,
		Claims:   m.close(),
	}
}

// unpack returns the layers with all their contents, and their findings. It decodes nothing
// if a layer has an error, or if the layers are too large together.
func unpack(layers []Layer) (unpacked []*Layer, found finding.List) {
	for _, layer := range layers {
		found = append(found, layer.Findings.On(layer.Object())...)
	}
	if !found.Failed() {
		checkLayersSize(layers, &found)
	}
	if found.Failed() {
		return nil, found
	}
	for _, layer := range layers {
		unpacked = append(unpacked, layer.unpacked())
	}
	checkProvisioningSize(unpacked, &found)
	return unpacked, found
}

// encode computes the spec and the hash side by side. It fails only if the config is too large.
func encode(config *rendered.Config) (spec mcv1.MachineConfigSpec, hash string, err error) {
	if err := checkConfigSize(config); err != nil {
		return spec, "", err
	}
	var hashing sync.WaitGroup
	hashing.Go(func() { hash = config.Hash() })
	spec, err = config.Spec()
	hashing.Wait()
	return spec, hash, err
}

// merger is a merge in progress.
type merger struct {
	ledger
	findings finding.List

	config  rendered.Config
	entries map[string]*entry
	units   map[string]*unit
	users   map[string]user
	groups  map[string]ign.PasswdGroup
	rules   map[string]mcv1.ChangeRule

	provisioning provisioning
}

func newMerger(findings finding.List, layers int) *merger {
	return &merger{
		ledger:   ledger{holders: make(map[Setting]*Claim, 2*layers)},
		findings: findings,
		entries:  map[string]*entry{},
		units:    map[string]*unit{},
		users:    map[string]user{},
		groups:   map[string]ign.PasswdGroup{},
		rules:    map[string]mcv1.ChangeRule{},
	}
}

func (m *merger) fail(layer *Layer, at *field.Path, format string, args ...any) {
	m.findings.Errorf(at, format, args...)
	m.findings[len(m.findings)-1].Object = layer.Object()
}

func (m *merger) merge(layer *Layer) {
	m.layer = layer
	m.storage(layer.Content)
	for _, unit := range layer.ignition.Systemd.Units {
		m.unit(unit)
	}
	m.passwd(layer.ignition.Passwd)
	m.provisioning.merge(layer)
	m.spec(layer.spec)
}

func (m *merger) spec(spec mcv1.MachineConfigSpec) {
	for _, entry := range spec.KernelArguments {
		arguments := rendered.SplitKernelArguments(entry)
		for _, argument := range arguments {
			m.add(Setting{Kind: KindKernelArgument, Name: argument}, argument)
		}
		if len(arguments) > 0 {
			m.config.KernelArguments = append(m.config.KernelArguments, entry)
		}
	}
	for _, rule := range spec.OnChange {
		if rule.Path != "" {
			rule.Path = path.Clean(rule.Path)
		}
		m.rules[ruleKey(rule)] = rule
		m.take(Setting{Kind: KindRule, Name: ruleKey(rule)}, rule.Actions)
	}
	for _, extension := range spec.Extensions {
		m.config.Extensions = append(m.config.Extensions, extension)
		m.add(Setting{Kind: KindSpec, Name: "extensions"}, extension)
	}
	if spec.FIPS {
		m.config.FIPS = true
		m.add(Setting{Kind: KindSpec, Name: "fips"}, true)
	}
	if spec.KernelType != "default" { // "default" does not undo an earlier layer's choice
		m.lastSet("kernelType", &m.config.KernelType, spec.KernelType)
	}
	m.lastSet("osImageURL", &m.config.OSImageURL, spec.OSImageURL)
	m.lastSet("baseOSExtensionsContainerImage", &m.config.ExtensionsImage, spec.BaseOSExtensionsContainerImage)
}

// lastSet merges a field of the spec in which the last layer that sets a value wins.
func (m *merger) lastSet(name string, merged *string, value string) {
	if value != "" {
		*merged = value
		m.take(Setting{Kind: KindSpec, Name: name}, value)
	}
}

func (m *merger) finish() *rendered.Config {
	config := m.config
	m.finishStorage(&config)
	m.finishUnits(&config)
	m.finishPasswd(&config)
	config.OnChange = slices.SortedFunc(maps.Values(m.rules), func(a, b mcv1.ChangeRule) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Unit, b.Unit))
	})
	m.checkDocuments()
	m.finishProvisioning(&config)
	return &config
}
