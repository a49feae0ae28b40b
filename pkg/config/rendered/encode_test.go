package rendered

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func withFile(contents []byte, appends ...[]byte) *Config {
	return &Config{Files: []File{{Node: ign.Node{Path: "/a"}, Contents: contents, Append: appends}}}
}

// sampleConfigs returns configs that each give a node something else.
func sampleConfigs() map[string]*Config {
	path := ign.Node{Path: "/a"}
	none := []mcv1.Action{{Type: mcv1.ActionNone}}
	return map[string]*Config{
		"nothing":                 {},
		"the host's contents":     withFile(nil),
		"an empty file":           withFile([]byte{}),
		"a file":                  withFile([]byte("ab")),
		"a file that is not text": withFile([]byte("a\xff")),
		"an append":               withFile(nil, []byte("ab")),
		"a mode of zero":          {Files: []File{{Node: path, Mode: new(0)}}},
		"a directory":             {Directories: []ign.Directory{{Node: path}}},
		"a link":                  {Links: []ign.Link{{Node: path}}},
		"a unit":                  {Units: []ign.Unit{{Name: "a.service"}}},
		"a disabled unit":         {Units: []ign.Unit{{Name: "a.service", Enabled: new(false)}}},
		"a user":                  {Users: []ign.PasswdUser{{Name: "a"}}},
		"a group":                 {Groups: []ign.PasswdGroup{{Name: "a"}}},
		"a disk":                  {Provisioning: ign.Config{Storage: ign.Storage{Disks: []ign.Disk{{Device: "/a"}}}}},
		"kernel arguments":        {KernelArguments: []string{"a", "b"}},
		"arguments in turn":       {KernelArguments: []string{"b", "a"}},
		"a change rule":           {OnChange: []mcv1.ChangeRule{{Path: "/a", Actions: none}}},
		"an extension":            {Extensions: []string{"a"}},
		"a kernel type":           {KernelType: "realtime"},
		"FIPS":                    {FIPS: true},
		"an OS image":             {OSImageURL: "a"},
		"an extensions image":     {ExtensionsImage: "a"},
	}
}

// stored returns a config as the controller would store it for the pool worker.
func stored(t *testing.T, config *Config) *mcv1.MachineConfig {
	t.Helper()
	spec, err := config.Spec()
	if err != nil {
		t.Fatal(err)
	}
	object := &mcv1.MachineConfig{Spec: spec}
	object.Name = mcv1.RenderedName("worker", config.Hash())
	return object
}

func TestAStoredConfigOpensAsItWas(t *testing.T) {
	for name, want := range sampleConfigs() {
		if got, err := Open(stored(t, want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

// A field that Config lacked would reach neither the hash nor the nodes.
func TestConfigCarriesEveryFieldOfTheSpec(t *testing.T) {
	var want mcv1.MachineConfigSpec
	noConfig := func(config **runtime.RawExtension, _ randfill.Continue) { *config = nil }
	text := func(text *string, _ randfill.Continue) { *text = "set" }
	flag := func(flag *bool, _ randfill.Continue) { *flag = true }
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(noConfig, text, flag).Fill(&want)
	want.MergeFiles = nil // only a layer has it
	config, err := Decode(want)
	if err != nil {
		t.Fatal(err)
	}
	if got := config.spec(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %s\nwant %s", canonical(got), canonical(want))
	}
}

func TestSpecIsIgnition35WithBase64Contents(t *testing.T) {
	const want = `{"config":{"ignition":{"version":"3.5.0"},"storage":{"files":[` +
		`{"contents":{"source":"data:text/plain;charset=utf-8;base64,aGk="},"path":"/a"}]}},` +
		`"kernelType":"default"}`
	if got, _ := json.Marshal(stored(t, withFile([]byte("hi"))).Spec); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFilesAreCompressedOnlyToFit(t *testing.T) {
	// Base64 makes 1,500,000 bytes of 1,125,000.
	for size, want := range map[int]bool{1_124_000: false, 1_125_000: true, MaxContents: true} {
		contents := make([]byte, size)
		object := stored(t, withFile(contents))
		if got := bytes.Contains(object.Spec.Config.Raw, []byte(`"compression":"gzip"`)); got != want {
			t.Errorf("%d bytes: compressed is %t", size, got)
		}
		if opened, err := Open(object); err != nil || !bytes.Equal(opened.File("/a").Contents, contents) {
			t.Errorf("%d bytes do not come back: %v", size, err)
		}
	}
}

func TestWhatCannotBeStoredIsRefused(t *testing.T) {
	noise := make([]byte, 1_125_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	half := strings.Repeat("x", 750_000)
	units := []ign.Unit{{Name: "a.service", Contents: &half}}
	for name, config := range map[string]*Config{
		"a file that does not compress": withFile(noise),
		"units and arguments together":  {Units: units, KernelArguments: []string{half}},
	} {
		if _, err := config.Spec(); !errors.Is(err, ErrCannotStore) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOpenRefusesWhatLaminateDidNotRender(t *testing.T) {
	replace := func(old, next string) func(*mcv1.MachineConfig) {
		return func(object *mcv1.MachineConfig) {
			config := object.Spec.Config
			config.Raw = bytes.Replace(config.Raw, []byte(old), []byte(next), 1)
		}
	}
	for name, edit := range map[string]func(*mcv1.MachineConfig){
		"other contents":         replace("aGk=", "aG8="),
		"another path":           replace(`"/a"`, `"/b"`),
		"contents from a server": replace("data:", "https:"),
		"no JSON":                replace("{", "["),
		"an added argument":      func(object *mcv1.MachineConfig) { object.Spec.KernelArguments = []string{"a"} },
		"no Ignition config":     func(object *mcv1.MachineConfig) { object.Spec.Config = nil },
		"a layer's name":         func(object *mcv1.MachineConfig) { object.Name = "50-layer" },
	} {
		object := stored(t, withFile([]byte("hi")))
		edit(object)
		if _, err := Open(object); !errors.Is(err, ErrForged) || !IsUnusable(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAMissingConfigIsUnusableButAFailedRequestIsNot(t *testing.T) {
	for err, want := range map[error]bool{NotFound("a"): true, errors.New("timeout"): false, nil: false} {
		if got := IsUnusable(err); got != want {
			t.Errorf("%v: got %t", err, got)
		}
	}
}

func TestTheFilesOfAConfigMayHold16MiBTogether(t *testing.T) {
	half := make([]byte, 8<<20)
	for name, test := range map[string]struct {
		config *Config
		want   error
	}{
		"at the limit":     {withFile(half, half), nil},
		"one byte more":    {withFile(half, half, []byte("x")), ErrTooLarge},
		"in a single file": {withFile(make([]byte, 16<<20+1)), ErrTooLarge},
	} {
		if _, err := Decode(stored(t, test.config).Spec); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestKernelArgumentsSplitAtSpaceOutsideQuotes(t *testing.T) {
	for entry, want := range map[string][]string{
		"":                 nil,
		" a\tb=é\r\n  c ":  {"a", "b=é", "c"},
		`a="b c" "d e"f g`: {`a="b c"`, `"d e"f`, "g"},
		`a="b c`:           {`a="b c`},
	} {
		if got := SplitKernelArguments(entry); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", entry, got, want)
		}
	}
}
