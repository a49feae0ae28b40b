package kubelet

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestTranslate(t *testing.T) {
	for _, test := range []struct{ name, spec, want, problem string }{
		{name: "nothing set", spec: "kubeletConfig: {}", want: "null"},
		{
			name: "logLevel wins over the same key",
			spec: "logLevel: 4, kubeletConfig: {logging: {verbosity: 1, format: json}}",
			want: `{"logging":{"format":"json","verbosity":4}}`,
		},
		{
			name: "a key wins over the TLS profile",
			spec: "tlsSecurityProfile: {type: Modern}, kubeletConfig: {tlsCipherSuites: []}",
			want: `{"tlsCipherSuites":[],"tlsMinVersion":"VersionTLS13"}`,
		},
		{
			name: "what another CR could put right is no problem",
			spec: "kubeletConfig: {maxParallelImagePulls: 5}",
			want: `{"maxParallelImagePulls":5}`,
		},
		{name: "a bad level", spec: "logLevel: 11", problem: "spec.logLevel: must be from 0 to 10"},
		{name: "a bad value", spec: "kubeletConfig: {maxPods: -1}", problem: "spec.kubeletConfig.maxPods: -1 is"},
		{name: "no object", spec: "kubeletConfig: [1]", problem: "spec.kubeletConfig: must be an object"},
	} {
		var config mcv1.KubeletConfig
		if err := yaml.UnmarshalStrict([]byte("{"+test.spec+"}"), &config.Spec); err != nil {
			t.Fatal(err)
		}
		output, found := Kind.Translate(&config, mcv1.RuntimeCRIO)
		if found.Failed() != (test.problem != "") || !strings.HasPrefix(found.String(), test.problem) {
			t.Errorf("%s: found %q, want %q", test.name, found, test.problem)
		}
		got, _ := json.Marshal(output.Documents[rendered.KubeletFile])
		if test.want != "" && string(got) != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestTheMergeFailsOnlyWhereTheHostCannotHelp(t *testing.T) {
	for _, test := range []struct {
		settings   string
		autoSizing bool
		want       string
	}{
		{settings: "maxPods: 200"},
		{settings: "imageGCLowThresholdPercent: 70, imageGCHighThresholdPercent: 60", want: "error"},
		{settings: "imageGCHighThresholdPercent: 60", want: "warning"},
		{settings: "cpuManagerPolicy: static", want: "warning"},
		{settings: "cpuManagerPolicy: static", autoSizing: true},
	} {
		files := map[string]map[string]any{
			rendered.KubeletFile: parse(t, test.settings),
			rendered.SizingFile:  {rendered.SizingKey: test.autoSizing},
		}
		got := ""
		for _, problem := range checkMerged(func(path string) map[string]any { return files[path] }) {
			if problem.Warning {
				got += "warning"
			} else {
				got += "error"
			}
		}
		if got != test.want {
			t.Errorf("%+v gives %q", test, got)
		}
	}
}

func TestASettingIsFoundInItsCR(t *testing.T) {
	for _, test := range []struct{ file, key, want string }{
		{rendered.KubeletFile, "maxPods", "spec.kubeletConfig.maxPods"},
		{rendered.SizingFile, "autoSizingReserved", "spec.autoSizingReserved"},
	} {
		if got := Kind.Field(test.file, test.key).String(); got != test.want {
			t.Errorf("%s is at %s, want %s", test.key, got, test.want)
		}
	}
}
