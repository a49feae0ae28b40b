package render

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// FuzzParse checks that what merges can be stored and opened, and is all that Ignition reads in the layer.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"ignition":{"version":"3.2.0"},
			"storage":{"files":[{"path":"/a","contents":{"inline":"a: 1"}}],
			"links":[{"path":"/b","target":"/a","hard":true}]}}`,
		`{"ignition":{"version":"2.2.0"},
			"storage":{"files":[{"path":"/a","append":true}],
			"disks":[{"device":"/dev/a","partitions":[{"number":1}]}]},
			"passwd":{"users":[{"name":"a"}]}}`,
		`{"ignition":{"version":"3.0.0"},
			"storage":{"files":[{"path":"/a","mode":420,"user":{"id":1},"contents":{"source":"data:,a%20b"},
			"append":[{"source":"data:;base64,aGk="}]}]}}`,
		`{"ignition":{"version":"3.5.0"},
			"storage":{"directories":[{"path":"/d","group":{"name":"g"}}],
			"links":[{"path":"/l","target":"../e","hard":true}]}}`,
		`{"ignition":{"version":"3.4.0"},
			"systemd":{"units":[{"name":"a.timer","mask":true,"dropins":[{"name":"a.conf","contents":"[A]"}]}]},
			"passwd":{"users":[{"name":"a","uid":1,"groups":["b"]}]}}`,
		`{"ignition":{"version":"3.3.0","timeouts":{"httpTotal":1}},"kernelArguments":{"shouldExist":["a"]},
			"storage":{"filesystems":[{"device":"/a","format":"xfs","options":["b"]}]}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var tree map[string]any
		if utiljson.Unmarshal([]byte(text), &tree) != nil {
			return
		}
		raw, _ := json.Marshal(tree) // as the API server stores it
		for _, mergeFiles := range [][]string{{"/a"}, nil} {
			layer := newLayer(0, mcv1.MachineConfigSpec{Config: rawConfig(raw), MergeFiles: mergeFiles})
			if result := Merge([]Layer{layer, layer}); result.Config != nil {
				checkStorable(t, result)
			}
		}
		result := Merge([]Layer{newLayer(0, mcv1.MachineConfigSpec{Config: rawConfig(raw)})})
		want, _, err := v3_5.ParseCompatibleVersion(raw)
		if err != nil || len(result.Findings) > 0 || strings.Contains(string(raw), `"inline"`) {
			return
		}
		want.Ignition.Version = ign.MaxVersion.String()
		if got, want := canonical(t, checkStorable(t, result)), canonical(t, want); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

// FuzzDataURL checks that contents are what Ignition would write. Where it refuses a URL,
// Laminate may be kinder only to the text after the comma.
func FuzzDataURL(f *testing.F) {
	for _, seed := range []string{
		"data:,a%20b+c",
		"data:text/plain;charset=utf-8;base64,aGVs\nbG8=",
		`data:text/x;a="b,\"c",d`,
		"data:base64,aGk=",
		"data:;a=base64,aGk=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got, err := new(rendered.Reader).Read(ign.Resource{Source: &source})
		want, refusal := dataurl.DecodeString(source)
		mustAgree := refusal == nil && len(source) < 1024
		if mustAgree && (err != nil || !bytes.Equal(got, want.Data)) {
			t.Fatalf("got %q and %v, want %q", got, err, want.Data)
		}
		header, payload, _ := strings.Cut(source, ",")
		meantBase64 := strings.Contains(header, "base64") && !strings.ContainsAny(header, `="/`)
		if err == nil && meantBase64 && payload != "" && string(got) == payload {
			t.Fatalf("%q is not decoded", source)
		}
	})
}

// FuzzMergedFile checks that a merged file reads back with the keys that went in.
func FuzzMergedFile(f *testing.F) {
	for _, seed := range []string{
		"a: {b: [1, 2.5, 'no', ~], c: \"\\t<é>\"}\nd: |\n  text\n",
		`{"a": "1e3", "b": 1e10, "c": "\u0085\u007f"}`,
		`{"<<": {"a": 1}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := ParseDocument([]byte(text))
		if err != nil {
			return
		}
		for _, path := range []string{"/a.json", "/a.yaml"} {
			written, err := EncodeDocument(path, want)
			if err != nil {
				t.Fatal(err)
			}
			got, err := ParseDocument(written)
			if err != nil || !reflect.DeepEqual(asJSON(got), asJSON(want)) {
				t.Fatalf("%s is %q, which reads as %#v and %v, not %#v", path, written, got, err, want)
			}
		}
	})
}

// asJSON makes 1 and 1.0 the same.
func asJSON(value any) (same any) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &same)
	return same
}

type fataler interface{ Fatalf(string, ...any) }

// decodeAsIgnition leaves of a resource only the bytes that Ignition would write.
func decodeAsIgnition(t fataler, resource ign.Resource) ign.Resource {
	if resource.Source == nil {
		return ign.Resource{}
	}
	if *resource.Source == "" {
		return rendered.Plain(nil)
	}
	decoded, err := dataurl.DecodeString(*resource.Source)
	if err == nil && ptr.Deref(resource.Compression, "") == "gzip" {
		var reader io.Reader
		if reader, err = gzip.NewReader(bytes.NewReader(decoded.Data)); err == nil {
			decoded.Data, err = io.ReadAll(reader)
		}
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return rendered.Plain(decoded.Data)
}

// canonical removes the differences that mean nothing on a node.
func canonical(t fataler, config ign.Config) string {
	for i := range config.Storage.Files {
		file := &config.Storage.Files[i]
		file.Contents = decodeAsIgnition(t, file.Contents)
		if file.Contents.Source != nil && file.Overwrite == nil {
			file.Overwrite = new(true)
		}
		file.Append = slices.DeleteFunc(file.Append, func(resource ign.Resource) bool {
			return resource.Source == nil
		})
		for j := range file.Append {
			file.Append[j] = decodeAsIgnition(t, file.Append[j])
		}
	}
	byKey(config.Storage.Files)
	byKey(config.Storage.Directories)
	byKey(config.Storage.Links)
	byKey(config.Passwd.Users)
	byKey(config.Passwd.Groups)
	byKey(config.Systemd.Units)
	for _, unit := range config.Systemd.Units {
		byKey(unit.Dropins)
	}
	text, _ := json.Marshal(config)
	dropEmptyOwners := strings.NewReplacer(`,"name":""}`, "}", `{"name":""}`, "{}")
	return dropEmptyOwners.Replace(string(text))
}

func byKey[T interface{ Key() string }](list []T) {
	slices.SortFunc(list, func(a, b T) int { return strings.Compare(a.Key(), b.Key()) })
}
