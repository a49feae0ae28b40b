package generate

import (
	"maps"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

var (
	kubeletKind = Kinds[0]
	runtimeKind = Kinds[1]
)

// filesOf returns the text of each file in a generated spec.
func filesOf(t *testing.T, spec mcv1.MachineConfigSpec) map[string]string {
	t.Helper()
	config, err := rendered.Decode(spec)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range config.Files {
		files[file.Path] = string(file.Contents)
	}
	return files
}

// These bytes are hashed into rendered names, so they never change.
func TestGeneratedFilesAreFrozen(t *testing.T) {
	const crio = "/etc/crio/crio.conf.d/90-ctrcfg-"
	for _, test := range []struct {
		kind    *Kind
		runtime mcv1.ContainerRuntime
		spec    string
		want    map[string]string
	}{
		{runtimeKind, mcv1.RuntimeCRIO, "containerRuntimeConfig: {pidsLimit: 0, logSizeMax: '0', overlaySize: 0}", nil},
		{runtimeKind, mcv1.RuntimeCRIO, `containerRuntimeConfig: {
			pidsLimit: -1, logSizeMax: -5, overlaySize: 8Gi}`, map[string]string{
			crio + "pidsLimit":   "[crio.runtime]\npids_limit = -1\n",
			crio + "logSizeMax":  "[crio.runtime]\nlog_size_max = -1\n",
			crio + "overlaySize": "[crio]\nstorage_option = [\"overlay.size=8589934592\"]\n",
		}},
		{runtimeKind, mcv1.RuntimeCRIO, `containerRuntimeConfig: {
			logLevel: debug, defaultRuntime: runc, logSizeMax: 50M, overlaySize: 10000000000,
			additionalLayerStores: [{path: /l}], additionalImageStores: [{path: /a}, {path: /b}],
			additionalArtifactStores: [{path: /c}]}`, map[string]string{
			crio + "logLevel":              "[crio.runtime]\nlog_level = \"debug\"\n",
			crio + "defaultRuntime":        "[crio.runtime]\ndefault_runtime = \"runc\"\n",
			crio + "logSizeMax":            "[crio.runtime]\nlog_size_max = 50000000\n",
			crio + "overlaySize":           "[crio]\nstorage_option = [\"overlay.size=10000000000\"]\n",
			crio + "additionalLayerStores": "[crio]\nstorage_option = [\"overlay.additionallayerstore=/l:ref\"]\n",
			crio + "additionalImageStores": "[crio]\nstorage_option = " +
				"[\"overlay.imagestore=/a\", \"overlay.imagestore=/b\"]\n",
			crio + "additionalArtifactStores": "[crio.runtime]\nadditional_artifact_stores = [\"/c\"]\n",
		}},
		{runtimeKind, mcv1.RuntimeContainerd, "containerRuntimeConfig: {logLevel: debug}", map[string]string{
			"/etc/containerd/conf.d/90-ctrcfg-logLevel.toml": "[debug]\nlevel = \"debug\"\n",
		}},
		{kubeletKind, mcv1.RuntimeCRIO, "kubeletConfig: {syncFrequency: 0s}", nil},
		{kubeletKind, mcv1.RuntimeCRIO, `logLevel: 4, autoSizingReserved: false, tlsSecurityProfile: {type: Modern},
			kubeletConfig: {tlsCipherSuites: [], logging: {verbosity: 0, format: json},
			memoryThrottlingFactor: 0.8}`, map[string]string{
			rendered.SizingFile: "{\n  \"autoSizingReserved\": false\n}\n",
			rendered.KubeletFile: `{
  "apiVersion": "kubelet.config.k8s.io/v1beta1",
  "kind": "KubeletConfiguration",
  "logging": {
    "format": "json",
    "verbosity": 4
  },
  "memoryThrottlingFactor": 0.8,
  "tlsCipherSuites": [],
  "tlsMinVersion": "VersionTLS13"
}
`}},
	} {
		config := test.kind.Descriptor.APIs[0].New()
		if err := yaml.UnmarshalStrict([]byte("spec: {"+test.spec+"}"), config); err != nil {
			t.Fatal(err)
		}
		result := test.kind.translate(config, test.runtime)
		got := filesOf(t, result.spec)
		found := result.findings
		if !maps.Equal(got, test.want) || len(found) > 0 {
			t.Errorf("%s\ngot  %q and %v\nwant %q", test.spec, got, found, test.want)
		}
		for path, text := range got {
			err := toml.Unmarshal([]byte(text), new(map[string]any))
			if err != nil && test.kind == runtimeKind {
				t.Errorf("%s is not TOML: %v", path, err)
			}
		}
	}
}
