package render

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/coreos/go-semver/semver"
	v22 "github.com/coreos/ignition/config/v2_2/types"
	v30 "github.com/coreos/ignition/v2/config/v3_0/types"
	v31 "github.com/coreos/ignition/v2/config/v3_1/types"
	v32 "github.com/coreos/ignition/v2/config/v3_2/types"
	v33 "github.com/coreos/ignition/v2/config/v3_3/types"
	v34 "github.com/coreos/ignition/v2/config/v3_4/types"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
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

// parseIgnition stops short of the files if they say that they hold more than most bytes.
func (c *Content) parseIgnition(raw []byte, most int) (unread bool) {
	var tree map[string]any
	if utiljson.Unmarshal(raw, &tree) != nil {
		c.Findings.Errorf(configPath, "must be an object that holds an Ignition config")
		return false
	}
	if entries := countEntries(tree); entries > maxEntries {
		c.Findings.Errorf(configPath, "has %d entries in its lists, and may have %d; split it", entries, maxEntries)
		return false
	}
	version := c.version(tree)
	if version == nil {
		return false
	}
	checker := typecheck.Checker{Lenient: true, Rewrite: c.expandInline}
	checker.Check(tree, specs[*version], configPath)
	if c.Findings = append(c.Findings, checker.Findings...); c.Findings.Failed() {
		return false
	}
	isSpec2 := version.Major == 2
	if isSpec2 {
		c.ignition = c.upgrade(tree)
	} else if err := typecheck.Fill(tree, &c.ignition); err != nil {
		c.Findings.Errorf(configPath, "%v", err)
	}
	stated := statedSize(c.ignition.Storage.Files)
	unread = stated > most
	if c.readFiles(unread); unread {
		c.size += stated
	}
	if isSpec2 {
		markRepeatedFiles(c.files)
	}
	c.validate(isSpec2)
	c.ignition.Storage.Files = nil
	return unread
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
		c.Findings.Errorf(at, "%.20s is not a supported Ignition version; %s", fmt.Sprint(header["version"]), advice)
		return nil
	}
	return version
}

// expandInline turns contents.inline, which is not Ignition's, into a data URL.
func (c *Content) expandInline(value any, want reflect.Type, at *field.Path) any {
	resource, _ := value.(map[string]any)
	inline, present := resource["inline"]
	if !present || want.Name() != "Resource" && want.Name() != "FileContents" {
		return value
	}
	delete(resource, "inline")
	switch text, isText := inline.(string); {
	case inline == nil:
	case !isText:
		c.Findings.Errorf(at.Child("inline"), "must be a string; start it with | or put it in quotes")
	case resource["source"] != nil:
		c.Findings.Errorf(at.Child("inline"), "set either inline or source, not both")
	case resource["compression"] != nil && resource["compression"] != "":
		c.Findings.Errorf(at.Child("compression"), "inline contents are plain text; remove compression")
	default:
		resource["source"] = rendered.DataURL([]byte(text))
	}
	return resource
}

func (c *Content) readFiles(pathsOnly bool) {
	var reader rendered.Reader
	tooLarge := false
	read := func(resource *ign.Resource, at *field.Path) []byte {
		if resource.Source == nil {
			return nil
		}
		source := *resource
		resource.Source = new("") // or Ignition's validation decodes it again
		if len(resource.HTTPHeaders) > 0 {
			c.Findings.Errorf(at.Child("httpHeaders"), "have no use with a data: URL; remove them")
			resource.HTTPHeaders = nil
		}
		if pathsOnly {
			return nil
		}
		data, err := reader.Read(source)
		if err != nil && !tooLarge {
			c.Findings.Errorf(at.Child("source"), "%v", err)
			tooLarge = errors.Is(err, rendered.ErrTooLarge)
		} else if err == nil && !matchesHash(data, resource.Verification) {
			c.Findings.Errorf(at.Child("verification", "hash"), "does not match the contents; correct or remove it")
		}
		c.size += len(data)
		return data
	}
	c.files = make([]layerFile, 0, len(c.ignition.Storage.Files))
	for i := range c.ignition.Storage.Files {
		entry, at := &c.ignition.Storage.Files[i], storagePath.Child("files").Index(i)
		file := rendered.File{Node: entry.Node, Mode: entry.Mode, Contents: read(&entry.Contents, at.Child("contents"))}
		for j := range entry.Append {
			if data := read(&entry.Append[j], at.Child("append").Index(j)); data != nil {
				file.Append = append(file.Append, data)
			}
		}
		c.files = append(c.files, layerFile{File: file})
	}
	for _, unit := range c.ignition.Systemd.Units {
		c.size += len(ptr.Deref(unit.Contents, ""))
		for _, dropin := range unit.Dropins {
			c.size += len(ptr.Deref(dropin.Contents, ""))
		}
	}
}

// matchesHash leaves a malformed hash to Ignition's validation.
func matchesHash(data []byte, verification ign.Verification) bool {
	switch function, want, _ := verification.HashParts(); function {
	case "sha256":
		sum := sha256.Sum256(data)
		return strings.EqualFold(hex.EncodeToString(sum[:]), want)
	case "sha512":
		sum := sha512.Sum512(data)
		return strings.EqualFold(hex.EncodeToString(sum[:]), want)
	}
	return true
}
