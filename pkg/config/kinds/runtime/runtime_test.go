package runtime

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

func translateYAML(t *testing.T, settings string, runtime mcv1.ContainerRuntime) (map[string][]byte, finding.List) {
	t.Helper()
	var config mcv1.ContainerRuntimeConfig
	if err := yaml.UnmarshalStrict([]byte("{"+settings+"}"), &config.Spec.ContainerRuntimeConfig); err != nil {
		t.Fatal(err)
	}
	output, found := Kind.Translate(&config, runtime)
	return output.Files, found
}

func TestBadRuntimeSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"pidsLimit: 19":              "pidsLimit: 19 is too low",
		"logLevel: DEBUG":            `logLevel: "DEBUG" is not one of`,
		"logSizeMax: 8k":             "logSizeMax: 8k would stop CRI-O",
		"logSizeMax: 50m":            "for megabytes write M or Mi",
		"overlaySize: '1e1.5'":       `overlaySize: "1e1.5" is not a quantity`,
		"overlaySize: '1e999999999'": "is not a quantity",
		"overlaySize: 100E":          "is too large",
		"overlaySize: -1":            "must not be negative",

		`additionalImageStores: [{path: "/a\"]\nx"}]`: "additionalImageStores[0].path: must be an absolute path",
	} {
		_, found := translateYAML(t, settings, mcv1.RuntimeCRIO)
		if !strings.Contains(found.Errors().String(), want) {
			t.Errorf("%s: got %q, want %q", settings, found, want)
		}
	}
}

func TestContainerdSaysWhatToUseInstead(t *testing.T) {
	for settings, want := range map[string]string{
		"pidsLimit: 4096":                     "podPidsLimit",
		"logSizeMax: 1Mi":                     "containerLogMaxSize",
		"overlaySize: 1G":                     "ephemeral-storage",
		"defaultRuntime: crun":                "RuntimeClass",
		"additionalLayerStores: [{path: /a}]": "remove the field",
	} {
		files, found := translateYAML(t, settings, mcv1.RuntimeContainerd)
		if len(files) > 0 || !strings.Contains(found.Errors().String(), want) {
			t.Errorf("%s: got %q and %q, want %q", settings, files, found, want)
		}
	}
}

func TestAFileGivesItsSettingBack(t *testing.T) {
	for _, test := range []struct {
		settings string
		runtime  mcv1.ContainerRuntime
		want     string
	}{
		{"pidsLimit: 4096", mcv1.RuntimeCRIO, "pidsLimit=4096"},
		{"overlaySize: 1G", mcv1.RuntimeCRIO, "overlaySize=[overlay.size=1000000000]"},
		{"logLevel: debug", mcv1.RuntimeCRIO, "logLevel=debug"},
		{"logLevel: debug", mcv1.RuntimeContainerd, "logLevel=debug"},
	} {
		files, _ := translateYAML(t, test.settings, test.runtime)
		got := ""
		for path, text := range files {
			key, _ := keyOf(path)
			value, _ := valueOf(text)
			got += fmt.Sprintf("%s=%v", key, value)
		}
		if got != test.want {
			t.Errorf("%s on %s: got %q, want %q", test.settings, test.runtime, got, test.want)
		}
	}
}

func TestOtherFilesAreNoSettings(t *testing.T) {
	for _, path := range []string{
		"/etc/crio/crio.conf.d/10-mine",
		"/etc/crio/crio.conf.d/old/90-ctrcfg-logLevel",
		"/etc/90-ctrcfg-logLevel",
	} {
		if key, ok := keyOf(path); ok {
			t.Errorf("%s has the key %s", path, key)
		}
	}
	for _, text := range []string{"", "not toml", "[a]\nb = 1\nc = 2", "[a]\nb = 1\n[c]\nd = 2"} {
		if value, ok := valueOf([]byte(text)); ok {
			t.Errorf("%q has the one value %v", text, value)
		}
	}
}
