package generate

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

func translateYAML(t *testing.T, kind *Kind, spec string, runtime mcv1.ContainerRuntime) (map[string]string, finding.List) {
	t.Helper()
	config := kind.New()
	if err := yaml.UnmarshalStrict([]byte("spec: {"+spec+"}"), config); err != nil {
		t.Fatal(err)
	}
	result, found := kind.translate(config, runtime)
	files := map[string]string{}
	for path, text := range result.files {
		files[path] = string(text)
	}
	return files, found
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
		{Kinds[1], mcv1.RuntimeCRIO, "containerRuntimeConfig: {pidsLimit: 0, logSizeMax: '0', overlaySize: 0}", nil},
		{Kinds[1], mcv1.RuntimeCRIO, "containerRuntimeConfig: {pidsLimit: -1, logSizeMax: -5, overlaySize: 8Gi}", map[string]string{
			crio + "pidsLimit":   "[crio.runtime]\npids_limit = -1\n",
			crio + "logSizeMax":  "[crio.runtime]\nlog_size_max = -1\n",
			crio + "overlaySize": "[crio]\nstorage_option = [\"overlay.size=8589934592\"]\n",
		}},
		{Kinds[1], mcv1.RuntimeCRIO, `containerRuntimeConfig: {logLevel: debug, defaultRuntime: runc, logSizeMax: 50M, overlaySize: 10000000000,
			additionalLayerStores: [{path: /l}], additionalImageStores: [{path: /a}, {path: /b}], additionalArtifactStores: [{path: /c}]}`, map[string]string{
			crio + "logLevel":                 "[crio.runtime]\nlog_level = \"debug\"\n",
			crio + "defaultRuntime":           "[crio.runtime]\ndefault_runtime = \"runc\"\n",
			crio + "logSizeMax":               "[crio.runtime]\nlog_size_max = 50000000\n",
			crio + "overlaySize":              "[crio]\nstorage_option = [\"overlay.size=10000000000\"]\n",
			crio + "additionalLayerStores":    "[crio]\nstorage_option = [\"overlay.additionallayerstore=/l:ref\"]\n",
			crio + "additionalImageStores":    "[crio]\nstorage_option = [\"overlay.imagestore=/a\", \"overlay.imagestore=/b\"]\n",
			crio + "additionalArtifactStores": "[crio.runtime]\nadditional_artifact_stores = [\"/c\"]\n",
		}},
		{Kinds[1], mcv1.RuntimeContainerd, "containerRuntimeConfig: {logLevel: debug}", map[string]string{
			"/etc/containerd/conf.d/90-ctrcfg-logLevel.toml": "[debug]\nlevel = \"debug\"\n",
		}},
		{Kinds[0], mcv1.RuntimeCRIO, "kubeletConfig: {syncFrequency: 0s}", nil},
		{Kinds[0], mcv1.RuntimeCRIO, `logLevel: 4, autoSizingReserved: false, tlsSecurityProfile: {type: Modern},
			kubeletConfig: {tlsCipherSuites: [], logging: {verbosity: 0, format: json}, memoryThrottlingFactor: 0.8}`, map[string]string{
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
		got, found := translateYAML(t, test.kind, test.spec, test.runtime)
		if !maps.Equal(got, test.want) || len(found) > 0 {
			t.Errorf("%s\ngot  %q and %v\nwant %q", test.spec, got, found, test.want)
		}
		for path, text := range got {
			if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil && test.kind == Kinds[1] {
				t.Errorf("%s is not TOML: %v", path, err)
			}
		}
	}
}

func TestBadRuntimeSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"pidsLimit: 19":                               "pidsLimit: 19 is too low",
		"logLevel: DEBUG":                             `logLevel: "DEBUG" is not one of`,
		"logSizeMax: 8k":                              "logSizeMax: 8k would stop CRI-O",
		"logSizeMax: 50m":                             "for megabytes write M or Mi",
		"overlaySize: '1e1.5'":                        `overlaySize: "1e1.5" is not a quantity`,
		"overlaySize: '1e999999999'":                  "is not a quantity",
		"overlaySize: 100E":                           "is too large",
		"overlaySize: -1":                             "must not be negative",
		`additionalImageStores: [{path: "/a\"]\nx"}]`: "additionalImageStores[0].path: must be an absolute path",
	} {
		if _, found := translateYAML(t, Kinds[1], "containerRuntimeConfig: {"+settings+"}", mcv1.RuntimeCRIO); !strings.Contains(found.Errors().String(), want) {
			t.Errorf("%s: got %q, want %q", settings, found, want)
		}
	}
	if _, found := translateYAML(t, Kinds[1], "containerRuntimeConfig: {pidsLimit: 4096}", mcv1.RuntimeContainerd); !strings.Contains(found.Errors().String(), "podPidsLimit") {
		t.Errorf("containerd does not say what to use instead: %q", found)
	}
}

func TestNamesSortAsRanksDo(t *testing.T) {
	names := make([]string, lastRank+1)
	for rank := range names {
		if names[rank] = Kinds[0].Name("worker", Suffix(rank)); rankOf(Suffix(rank)) != rank {
			t.Fatalf("rank %d comes back as %d", rank, rankOf(Suffix(rank)))
		}
	}
	if !slices.IsSorted(names) || names[10] != "99-worker-generated-kubelet-900010" {
		t.Errorf("the sequence starts %v", names[:12])
	}
	for suffix, want := range map[string]string{"10": `write "900010"`, "0": `write ""`, "01": `write "1"`, "900003": `write "3"`, "x": "the sequence is", "-1": "the sequence is"} {
		if rankOf(suffix) != noRank || !strings.HasPrefix(suffixAdvice(suffix), want) {
			t.Errorf("%q: rank %d, advice %q", suffix, rankOf(suffix), suffixAdvice(suffix))
		}
	}
}

func TestLongFinalizersStayValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length <= 63; length++ {
		finalizer := Kinds[1].finalizer(Kinds[1].Name(strings.Repeat("p", length), "900010"))
		if problems := validation.IsQualifiedName(finalizer); len(problems) > 0 || seen[finalizer] || Kinds[1].RankAboveName(finalizer)-1 != 10 {
			t.Errorf("%s: %v", finalizer, problems)
		}
		seen[finalizer] = true
	}
}
