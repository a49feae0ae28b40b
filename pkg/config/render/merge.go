package render

import (
	"cmp"
	"fmt"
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

// Result is the merge of some layers. If Findings holds an error, only Layers is set.
type Result struct {
	Layers   []Layer
	Findings finding.List

	Config *rendered.Config
	// Spec and Hash are those of Config.
	Spec mcv1.MachineConfigSpec
	Hash string
	// Claims are all the values that the layers set, lost ones included, in merge order.
	Claims []*Claim
}

// Merge merges layers that are in the order of Sort.
//
// It follows Ignition: entries are matched by path or name, a field that a later
// layer sets wins, and one that it leaves out is inherited. Appends, SSH keys,
// kernel arguments and extensions add up. Ignition's own merge walks the whole
// result for each layer, so only the rarely used sections are left to it.
func Merge(layers []Layer) *Result {
	opened, found := open(layers)
	failed := &Result{Layers: layers, Findings: found}
	if found.Failed() {
		return failed
	}
	m := newMerger(found, len(layers))
	for _, layer := range opened {
		m.merge(layer)
	}
	result := &Result{Layers: layers, Config: m.finish(), Claims: m.close()}
	if !m.findings.Failed() {
		var hashing sync.WaitGroup
		hashing.Go(func() { result.Hash = result.Config.Hash() })
		var err error
		result.Spec, err = encode(result.Config)
		if hashing.Wait(); err != nil {
			m.findings.Errorf(nil, "the rendered config is too large: %v; the largest layers are %s", err, largest(layers))
		}
	}
	if failed.Findings = m.findings; m.findings.Failed() {
		return failed
	}
	result.Findings = m.findings
	return result
}

// open unpacks layers, unless one is bad or they are past a limit together.
func open(layers []Layer) (opened []*Layer, found finding.List) {
	size := 0
	for _, layer := range layers {
		size += layer.size
	}
	for _, layer := range layers {
		next := &layer
		if size <= maxLayerContents && !layer.Findings.Failed() {
			next = layer.unpacked()
			size += next.size - layer.size // a gzip file may understate it
		}
		opened, found = append(opened, next), append(found, next.Findings.On(layer.Object())...)
	}
	if size > maxLayerContents && !found.Failed() {
		found.Errorf(nil, "the layers may hold at most %d MiB together once decompressed; the largest layers are %s", maxLayerContents>>20, largest(layers))
	}
	if !found.Failed() {
		checkProvisioningSize(opened, &found)
	}
	return opened, found
}

func encode(config *rendered.Config) (mcv1.MachineConfigSpec, error) {
	size := 0
	for _, file := range config.Files {
		size += len(file.Contents)
		for _, data := range file.Append {
			size += len(data)
		}
	}
	if size > rendered.MaxContents {
		return mcv1.MachineConfigSpec{}, rendered.ErrTooLarge
	}
	if len(config.OnChange) > maxRules {
		return mcv1.MachineConfigSpec{}, fmt.Errorf("it has more than %d change rules", maxRules)
	}
	return config.Spec()
}

func largest(layers []Layer) string {
	bySize := slices.SortedStableFunc(slices.Values(layers), func(a, b Layer) int { return b.size - a.size })
	var names []string
	for _, layer := range bySize[:min(3, len(bySize))] {
		names = append(names, fmt.Sprintf("%s (%d KiB)", layer.Name, layer.size>>10))
	}
	return strings.Join(names, ", ")
}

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
	if spec.KernelType != "default" { // which does not undo an earlier choice
		m.lastSet("kernelType", &m.config.KernelType, spec.KernelType)
	}
	m.lastSet("osImageURL", &m.config.OSImageURL, spec.OSImageURL)
	m.lastSet("baseOSExtensionsContainerImage", &m.config.ExtensionsImage, spec.BaseOSExtensionsContainerImage)
}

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
	m.checkKubelet()
	m.finishProvisioning(&config)
	return &config
}
