package ignition_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/ignition/config/v2_2"
	"github.com/coreos/ignition/v2/config/v3_5"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/ignition"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

func accepting(version string) string {
	return "application/vnd.coreos.ignition+json;version=" + version + ", */*;q=0.1"
}

func TestAClientGetsTheNewestVersionThatItReads(t *testing.T) {
	const spec2Client = "application/vnd.coreos.ignition+json; version=2.4.0, " +
		"application/vnd.coreos.ignition+json; version=1; q=0.5"
	const refused = ""
	for accept, want := range map[string]string{
		"":                 "3.5.0",
		"*/*":              "3.5.0",
		accepting("3.3.0"): "3.3.0",
		accepting("3.0.0"): "3.0.0",
		accepting("3.7.0"): "3.5.0",
		spec2Client:        "2.2.0",
		accepting("2.1.0"): refused,
		accepting("4.0.0"): refused,
		accepting("3"):     refused,
	} {
		got := refused
		version, err := ignition.Negotiate(accept)
		if err == nil {
			got = version.String()
		}
		if got != want {
			t.Errorf("%q: got %v, %v; want %q", accept, version, err, want)
		}
	}
}

func encode(t *testing.T, spec mcv1.MachineConfigSpec, version string) (name string, data []byte, err error) {
	t.Helper()
	merged := render.Merge([]render.Layer{{Name: "layer", Content: render.Parse(spec)}})
	if merged.Findings.Failed() {
		t.Fatal(merged.Findings)
	}
	negotiated, err := ignition.Negotiate(accepting(version))
	harness.Must(t, err)
	name = mcv1.RenderedName("worker", merged.Hash)
	data, err = ignition.Encode(name, merged.Config, negotiated)
	return name, data, err
}

func layer(ignition string, kernelArguments ...string) mcv1.MachineConfigSpec {
	return mcv1.MachineConfigSpec{
		Config:          harness.Raw("ignition: {version: 3.5.0}\n" + ignition),
		KernelArguments: kernelArguments,
	}
}

func TestEveryVersionCarriesTheFilesAndTheAgentsRecord(t *testing.T) {
	text := strings.Repeat("text", 100)
	spec := layer("storage: {files: [{path: /etc/a, contents: {inline: " + text + "}}]}")
	for minor := range 6 {
		version := fmt.Sprintf("3.%d.0", minor)
		name, data, err := encode(t, spec, version)
		harness.Must(t, err)
		_, found, err := v3_5.ParseCompatibleVersion(data)
		if err != nil || len(found.Entries) > 0 || !strings.Contains(string(data), `"version":"`+version) {
			t.Fatalf("%s: %v %v", version, found, err)
		}
		served, err := rendered.Decode(mcv1.MachineConfigSpec{Config: harness.Raw(string(data))})
		harness.Must(t, err)
		var record mcv1.MachineConfig
		harness.Must(t, json.Unmarshal(served.File(rendered.FirstBootFile).Contents, &record))
		_, err = rendered.Open(&record)
		if err != nil || record.Name != name {
			t.Errorf("%s: the record is of %s (%v), in %s", version, record.Name, err, data)
		}
		if mode := *served.File(rendered.FirstBootFile).Mode; mode != 0o600 {
			t.Errorf("%s: the record has mode %#o", version, mode)
		}
		if got := string(served.File("/etc/a").Contents); got != text {
			t.Errorf("%s: the file holds %q", version, got)
		}
	}
	_, data, err := encode(t, spec, "2.2.0")
	harness.Must(t, err)
	old, _, err := v2_2.Parse(data)
	if err != nil || len(old.Storage.Files) != 2 || *old.Storage.Files[0].Mode != 0o644 {
		t.Errorf("2.2.0: %v in %s", err, data)
	}
}

func TestWhatAVersionCannotHoldIsNamed(t *testing.T) {
	const luks = "storage: {luks: [{name: data, device: /dev/sdb, discard: true}]}"
	for _, c := range []struct {
		spec                    mcv1.MachineConfigSpec
		tooOld, feature, enough string
	}{
		{layer("", "nosmt"), "3.2.0", "kernelArguments", "3.3.0"},
		{layer("", "nosmt"), "2.2.0", "kernelArguments", "3.5.0"},
		{layer(luks), "3.1.0", "storage.luks", "3.4.0"},
		{layer(luks), "3.3.0", "storage.luks.0.discard", "3.4.0"},
		{layer("storage: {luks: [{name: data, device: /dev/sdb}]}"), "2.2.0", "storage.luks", "3.2.0"},
		{layer("storage: {files: [{path: /etc/a, mode: 384}]}"), "2.2.0", "/etc/a", "3.0.0"},
		{mcv1.MachineConfigSpec{FIPS: true}, "3.5.0", "fips", ""},
	} {
		_, _, err := encode(t, c.spec, c.tooOld)
		if err == nil || !strings.Contains(err.Error(), c.feature) || !strings.Contains(err.Error(), c.tooOld) {
			t.Errorf("%s in %s: got %v", c.feature, c.tooOld, err)
		}
		if c.enough != "" {
			_, _, err := encode(t, c.spec, c.enough)
			harness.Must(t, err)
		}
	}
}

func TestKernelArgumentsKeepOrderAndRepeats(t *testing.T) {
	for want, arguments := range map[string][]string{
		`["b","a=1"]`:                 {"b a=1"},
		`["size=1G n=4 size=2M n=4"]`: {"size=1G n=4", "size=2M n=4"},
	} {
		_, data, err := encode(t, layer("", arguments...), "3.3.0")
		if err != nil || !strings.Contains(string(data), `"shouldExist":`+want) {
			t.Errorf("want %s, got %v: %s", want, err, data)
		}
	}
}

func TestAPointerTakesOnlyAPlainURLAndToken(t *testing.T) {
	for _, bad := range []string{
		"",
		"boot.example",
		"http://boot.example",
		"https://:1",
		"https://u:p@boot.example",
		"https://boot.example/x",
		"$(FIRST_BOOT_URL)",
	} {
		if _, err := ignition.ParseURL(bad); err == nil {
			t.Errorf("%q passes as a URL", bad)
		}
	}
	server, err := ignition.ParseURL("https://[::1]:22623/")
	harness.Must(t, err)
	if _, err := ignition.Pointer(server, "worker", nil, "a\r\nX-Other: b"); err == nil {
		t.Error("a token may hold a line break")
	}
	data, err := ignition.Pointer(server, "worker", []byte("PEM"), "secret")
	harness.Must(t, err)
	pointer, found, err := v3_5.ParseCompatibleVersion(data)
	const want = "https://[::1]:22623/config/worker"
	if err != nil || len(found.Entries) > 0 || *pointer.Ignition.Config.Merge[0].Source != want {
		t.Errorf("%v %v: %s", err, found, data)
	}
}
