package render

import (
	"encoding/json"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// The layers here avoid what Laminate does differently on purpose: compression,
// hashes, and an owner given once by id and once by name.
func TestMergeAgreesWithIgnition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var layers []Layer
		want := ign.Config{Ignition: ign.Ignition{Version: "3.5.0"}}
		for i := range rapid.IntRange(0, 6).Draw(t, "layers") {
			raw, _ := json.Marshal(drawConfig(t))
			parsed, report, err := v3_5.ParseCompatibleVersion(raw)
			if err != nil {
				t.Fatalf("Ignition refuses %s: %s", raw, report)
			}
			want = v3_5.Merge(want, parsed)
			layers = append(layers, newLayer(i, mcv1.MachineConfigSpec{Config: rawConfig(raw)}))
		}
		result := Merge(layers)
		if result.Config == nil {
			t.Fatal(result.Findings)
		}
		got := checkStorable(t, result)
		if got, want := canonical(t, got), canonical(t, want); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

// checkStorable checks that Ignition accepts a result, and that an agent would.
func checkStorable(t fataler, result *Result) ign.Config {
	parsed, report, err := v3_5.Parse(result.Spec.Config.Raw)
	if err != nil {
		t.Fatalf("Ignition refuses the result %s: %s", result.Spec.Config.Raw, report)
	}
	stored := &mcv1.MachineConfig{Spec: result.Spec}
	stored.Name = mcv1.RenderedName("pool", result.Hash)
	if _, err := rendered.Open(stored); err != nil {
		t.Fatalf("%v", err)
	}
	return parsed
}

func rawConfig(raw []byte) *runtime.RawExtension { return &runtime.RawExtension{Raw: raw} }

func drawConfig(t *rapid.T) (config ign.Config) {
	versions := []string{"3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0"}
	config.Ignition.Version = rapid.SampledFrom(versions).Draw(t, "version")
	for _, path := range some(t, "/a", "/b", "/c/d") {
		drawEntry(t, path, &config.Storage)
	}
	for _, name := range some(t, "a.service", "b.timer") {
		config.Systemd.Units = append(config.Systemd.Units, drawUnit(t, name))
	}
	for _, name := range some(t, "core", "ops") {
		config.Passwd.Users = append(config.Passwd.Users, ign.PasswdUser{
			Name:              name,
			PasswordHash:      maybe(t, "x", "y"),
			SSHAuthorizedKeys: some[ign.SSHAuthorizedKey](t, "k1", "k2", "k3"),
			Groups:            some[ign.Group](t, "adm", "wheel"),
		})
		group := ign.PasswdGroup{Name: name, Gid: maybe(t, 5, 6)}
		config.Passwd.Groups = append(config.Passwd.Groups, group)
	}
	for _, device := range some(t, "/dev/a", "/dev/b") {
		disk := ign.Disk{Device: device, WipeTable: maybe(t, true, false)}
		config.Storage.Disks = append(config.Storage.Disks, disk)
	}
	return config
}

// drawEntry adds a directory, a link or a file to storage.
func drawEntry(t *rapid.T, path string, storage *ign.Storage) {
	common := ign.Node{
		Path:      path,
		User:      ign.NodeUser{ID: maybe(t, 0, 7)},
		Group:     ign.NodeGroup{Name: maybe(t, "adm", "wheel", "")},
		Overwrite: maybe(t, false),
	}
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		directory := ign.Directory{Node: common}
		directory.Mode = maybe(t, 0o700, 0)
		storage.Directories = append(storage.Directories, directory)
	case 1:
		link := ign.Link{Node: common}
		link.Target = new("/" + some(t, "x", "y", "z")[0])
		link.Hard = maybe(t, true, false)
		storage.Links = append(storage.Links, link)
	default:
		file := ign.File{Node: common}
		file.Mode = maybe(t, 0o600, 0o755)
		if rapid.Bool().Draw(t, "contents") {
			file.Contents = drawResource(t)
		}
		for range rapid.IntRange(0, 2).Draw(t, "appends") {
			file.Append = append(file.Append, drawResource(t))
		}
		storage.Files = append(storage.Files, file)
	}
}

func drawUnit(t *rapid.T, name string) ign.Unit {
	unit := ign.Unit{
		Name:     name,
		Enabled:  maybe(t, true, false),
		Mask:     maybe(t, true, false),
		Contents: maybe(t, "", "[Unit]\nA=1", "[Unit]\nA=2"),
	}
	for _, dropin := range some(t, "1.conf", "2.conf") {
		unit.Dropins = append(unit.Dropins, ign.Dropin{Name: dropin, Contents: maybe(t, "", "[Unit]\nB=1")})
	}
	return unit
}

func drawResource(t *rapid.T) ign.Resource {
	data := rapid.SliceOfN(rapid.Byte(), 0, 8).Draw(t, "data")
	urls := []string{"data:," + dataurl.Escape(data), dataurl.New(data, "text/plain").String()}
	return ign.Resource{Source: new(rapid.SampledFrom(urls).Draw(t, "url"))}
}

func some[T any](t *rapid.T, values ...T) []T {
	return rapid.Permutation(values).Draw(t, "order")[:rapid.IntRange(1, len(values)).Draw(t, "count")]
}

func maybe[T any](t *rapid.T, values ...T) *T {
	return rapid.Ptr(rapid.SampledFrom(values), true).Draw(t, "field")
}
