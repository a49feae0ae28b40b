package render

import (
	"fmt"
	"reflect"

	"github.com/coreos/go-semver/semver"
	v22 "github.com/coreos/ignition/config/v2_2/types"
	v30 "github.com/coreos/ignition/v2/config/v3_0/types"
	v31 "github.com/coreos/ignition/v2/config/v3_1/types"
	v32 "github.com/coreos/ignition/v2/config/v3_2/types"
	v33 "github.com/coreos/ignition/v2/config/v3_3/types"
	v34 "github.com/coreos/ignition/v2/config/v3_4/types"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// specs holds the keys of each accepted Ignition version. A 3.x config with only
// its own version's keys is also a 3.5 config with the same meaning, so it is
// read once, where Ignition's parser would read it again for each version step.
var specs = map[semver.Version]reflect.Type{
	{Major: 2, Minor: 0}: reflect.TypeFor[v22.Config](),
	{Major: 2, Minor: 1}: reflect.TypeFor[v22.Config](),
	v22.MaxVersion:       reflect.TypeFor[v22.Config](),
	v30.MaxVersion:       reflect.TypeFor[v30.Config](),
	v31.MaxVersion:       reflect.TypeFor[v31.Config](),
	v32.MaxVersion:       reflect.TypeFor[v32.Config](),
	v33.MaxVersion:       reflect.TypeFor[v33.Config](),
	v34.MaxVersion:       reflect.TypeFor[v34.Config](),
	ign.MaxVersion:       reflect.TypeFor[ign.Config](),
}

// parseIgnition decodes and checks the layer's Ignition config.
func (c *Content) parseIgnition(raw []byte) {
	var tree map[string]any
	if utiljson.Unmarshal(raw, &tree) != nil {
		c.Findings.Errorf(configPath, "must be an object that holds an Ignition config")
		return
	}
	if entries := countEntries(tree); entries > maxEntries {
		c.Findings.Errorf(configPath, "has %d entries in its lists, and may have %d; split it",
			entries, maxEntries)
		return
	}
	version := c.version(tree)
	if version == nil {
		return
	}
	checker := typecheck.Checker{Lenient: true, Rewrite: c.expandInline}
	checker.Check(tree, specs[*version], configPath)
	c.Findings = append(c.Findings, checker.Findings...)
	if c.Findings.Failed() {
		return
	}
	isSpec2 := version.Major == 2
	if isSpec2 {
		c.ignition = c.upgrade(tree)
	} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(tree, &c.ignition); err != nil {
		c.Findings.Errorf(configPath, "%v", err)
	}
	c.readFiles()
	c.size += unitsSize(c.ignition.Systemd.Units)
	if isSpec2 {
		markRepeatedFiles(c.files)
	}
	c.validate(isSpec2)
	c.ignition.Storage.Files = nil
}

// maxEntries bounds the memory of a layer, as an entry of three bytes decodes to hundreds.
const maxEntries = 50_000

func countEntries(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			count += countEntries(item)
		}
	case []any:
		for _, item := range value {
			count += 1 + countEntries(item)
		}
	}
	return count
}

func (c *Content) version(tree map[string]any) *semver.Version {
	const advice = "use 2.2.0, or one of 3.0.0, 3.1.0 ... 3.5.0"
	at := configPath.Child("ignition", "version")
	header, _ := tree["ignition"].(map[string]any)
	if header["version"] == nil || header["version"] == "" {
		c.Findings.Errorf(at, "is missing; %s", advice)
		return nil
	}
	text, _ := header["version"].(string)
	version, err := semver.NewVersion(text)
	if err != nil || specs[*version] == nil {
		c.Findings.Errorf(at, "%.20s is not a supported Ignition version; %s",
			fmt.Sprint(header["version"]), advice)
		return nil
	}
	return version
}
