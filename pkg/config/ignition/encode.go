package ignition

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Encode returns a rendered config as Ignition of a version. The result also writes
// rendered.FirstBootFile, which tells the agent that the whole config was applied. So whatever
// the version cannot hold is an error: the agent would report the missing part as done.
func Encode(name string, source *rendered.Config, version *Version) ([]byte, error) {
	config, err := forIgnition(name, source)
	if err != nil {
		return nil, err
	}
	if lost := lostIn(config, version); len(lost) > 0 {
		return nil, fmt.Errorf("%s uses %s, which Ignition spec %s cannot hold",
			name, strings.Join(lost, ", "), version)
	}
	switch {
	case version.Major == 2:
		return encodeSpec2(config)
	case version.Minor == 0: // the first clients of 3.0 cannot decompress a data URL
		return config.Ignition(version.String(), rendered.Plain), nil
	}
	return config.Ignition(version.String(), rendered.Compressed), nil
}

// forIgnition returns a copy of a config with rendered.FirstBootFile added, and with the kernel
// arguments in Ignition's own list.
func forIgnition(name string, source *rendered.Config) (*rendered.Config, error) {
	spec, err := source.Spec()
	if err != nil {
		return nil, err
	}
	record, err := json.Marshal(mcv1.MachineConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: mcv1.GroupVersion.String(), Kind: mcv1.KindMachineConfig},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       spec,
	})
	if err != nil {
		return nil, err
	}
	config := *source
	config.Files = append(slices.Clip(config.Files), rendered.File{
		Node:     ign.Node{Path: rendered.FirstBootFile, Overwrite: ptr.To(true)},
		Mode:     ptr.To(0o600),
		Contents: record,
	})
	arguments := rendered.SplitKernelArguments(config.KernelArguments...)
	if sets.New(arguments...).Len() < len(arguments) {
		// Ignition's list is a set, and repeats can matter, as in pairs of hugepagesz and hugepages.
		arguments = []string{strings.Join(arguments, " ")}
	}
	existing := &config.Provisioning.KernelArguments.ShouldExist
	*existing = slices.Clone(*existing)
	for _, argument := range arguments {
		if !slices.Contains(*existing, ign.KernelArgument(argument)) {
			*existing = append(*existing, ign.KernelArgument(argument))
		}
	}
	return &config, nil
}

// lostIn names the fields that a client of a version would ignore or refuse.
func lostIn(config *rendered.Config, version *Version) (lost []string) {
	for field, isSet := range map[string]bool{
		"osImageURL": config.OSImageURL != "",
		"extensions": len(config.Extensions) > 0,
		"kernelType": config.KernelType != "",
		"fips":       config.FIPS,
	} {
		if isSet {
			lost = append(lost, field)
		}
	}
	if version.Major == 2 {
		lost = append(lost, lostInSpec2(config)...)
	} else {
		lost = append(lost, lostInSpec3(config, version)...)
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

// lostInSpec3 asks the version's own parser, since each version of spec 3 only adds to the last.
func lostInSpec3(config *rendered.Config, version *Version) (lost []string) {
	withoutContents := func([]byte) ign.Resource { return rendered.Plain(nil) }
	for _, entry := range version.parse(config.Ignition(version.String(), withoutContents)).Entries {
		isUnused := strings.HasPrefix(strings.ToLower(entry.Message), "unused key")
		if entry.Kind == report.Error || isUnused {
			// Give the path alone, since a message may quote a unit's text.
			lost = append(lost, strings.TrimPrefix(entry.Context.String(), "$."))
		}
	}
	return lost
}
