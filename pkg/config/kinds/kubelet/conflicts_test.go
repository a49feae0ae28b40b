package kubelet

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func parse(t *testing.T, text string) (settings map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &settings); err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestConflicts(t *testing.T) {
	const fine, certain, assumed = "fine", "certain", "assumed"
	const static = "memoryManagerPolicy: Static, kubeReserved: {memory: 512Mi}, " +
		"systemReserved: {memory: 512Mi}, evictionHard: {memory.available: 100Mi}, "
	for _, test := range []struct{ settings, want string }{
		{"maxPods: 500, evictionHard: {nodefs.available: 0%}, cpuManagerPolicy: ''", fine},
		{"imageGCHighThresholdPercent: 80", assumed},
		{"imageGCHighThresholdPercent: 80, imageGCLowThresholdPercent: 80", certain},
		{"imageGCHighThresholdPercent: 80, imageGCLowThresholdPercent: 79", fine},
		{"imageMaximumGCAge: 1m", assumed},
		{"maxParallelImagePulls: 5", assumed},
		{"maxParallelImagePulls: 5, serializeImagePulls: false", fine},
		{"evictionSoft: {memory.available: 1Gi}", assumed},
		{"evictionSoft: {memory.available: 1Gi}, evictionSoftGracePeriod: {memory.available: 1m}", fine},
		{"evictionHard: {memory.free: 1Gi}", certain},
		{"evictionHard: {memory.available: '0'}", certain},
		{"evictionHard: {memory.available: 101%}", certain},
		{"systemReserved: {memory: '1e999999999'}", certain},
		{"systemReserved: {memory: 1GB}", certain},
		{"containerLogMaxFiles: 1", certain},
		{"containerLogMonitorInterval: 2s", certain},
		{"shutdownGracePeriod: 500ms", certain},
		{"crashLoopBackOff: {maxContainerRestartPeriod: 6m}", certain},
		{"containerLogMonitorInterval: 0s, cpuCFSQuotaPeriod: 1s, podLogsDir: /a/b, memoryThrottlingFactor: 1", fine},
		{"memoryThrottlingFactor: 1.5", certain},
		{"podLogsDir: /var/log/pods/", certain},
		{"enforceNodeAllocatable: [pods, pods]", certain},
		{"maxPods: -1", certain},
		{"cpuManagerPolicy: Static", certain},
		{"cpuManagerPolicy: static", assumed},
		{"cpuManagerPolicy: static, kubeReserved: {cpu: 100m}", fine},
		{"cpuManagerPolicy: static, reservedSystemCPUs: '0-1,4'", fine},
		{"reservedSystemCPUs: '0', systemReservedCgroup: /system.slice", certain},
		{"shutdownGracePeriod: 10s, shutdownGracePeriodCriticalPods: 20s", certain},
		{"shutdownGracePeriod: 10s, " +
			"shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 1}]", certain},
		{"enforceNodeAllocatable: [pods, system-reserved]", assumed},
		{"enforceNodeAllocatable: [pods, none]", certain},
		{"cgroupsPerQOS: false, enforceNodeAllocatable: []", fine},
		{"systemCgroups: /system.slice", assumed},
		{"enableSystemLogQuery: true, enableSystemLogHandler: false", certain},
		{"tlsCipherSuites: [ECDHE-RSA-AES128-GCM-SHA256]", certain},
		{"tlsCipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305]", fine},
		{static + "reservedMemory: [{numaNode: 0, limits: {memory: 1124Mi}}]", fine},
		{static + "reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]", certain},
	} {
		conflicts := Conflicts(parse(t, test.settings))
		got := fine
		if slices.ContainsFunc(conflicts, func(conflict Conflict) bool { return !conflict.Assumed }) {
			got = certain
		} else if len(conflicts) > 0 {
			got = assumed
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s: %v", test.settings, got, test.want, conflicts)
		}
	}
}

func TestCleanKeepsOnlyWhatIsSet(t *testing.T) {
	settings := parse(t, `apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration,
		containerRuntimeEndpoint: '', maxPods: null,
		syncFrequency: 0s, authentication: {webhook: {cacheTTL: 0s}, x509: {}},
		logging: {flushFrequency: 0, verbosity: 0},
		failSwapOn: false, podsPerCore: 0, resolvConf: '', clusterDNS: [],
		evictionHard: {pid.available: null}, cpuCFSQuotaPeriod: 5ms`)
	found := Clean(settings, nil)
	got, _ := json.Marshal(settings)
	const want = `{"clusterDNS":[],"cpuCFSQuotaPeriod":"5ms","failSwapOn":false,` +
		`"logging":{"verbosity":0},"podsPerCore":0,"resolvConf":""}`
	if string(got) != want || len(found) > 0 {
		t.Errorf("got %s and %v, want %s", got, found, want)
	}
}

func TestCleanSuggestsTheFix(t *testing.T) {
	for _, test := range []struct{ settings, want string }{
		{"maxPod: 500", "k.maxPod: unknown field; did you mean maxPods?"},
		{"MaxPods: 500", "k.MaxPods: unknown field; did you mean maxPods?"},
		{"authentication: {anonymus: {}}", "k.authentication.anonymus: unknown field; did you mean anonymous?"},
		{"maxPods: '500'", "k.maxPods: must be a whole number, not a string; remove the quotes"},
		{"maxPods: 99999999999", "k.maxPods: must be within the range of int32"},
		{"systemReserved: {cpu: 1}", "k.systemReserved[cpu]: must be a string, not the number 1; put it in quotes"},
		{"syncFrequency: 30", "k.syncFrequency: must be a duration with a unit"},
		{"clusterDNS: 10.0.0.10", "k.clusterDNS: must be a list, not a string"},
		{"kind: KubeletConfig", "k.kind: must be KubeletConfiguration"},
		{"reservedMemory: [{limits: {a: '1e-999999999'}}]",
			"k.reservedMemory[0].limits[a]: \"1e-999999999\" is not a quantity"},
	} {
		got := Clean(parse(t, test.settings), field.NewPath("k")).Errors().String()
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestTLSProfiles(t *testing.T) {
	custom := &mcv1.CustomTLSProfile{
		Ciphers:       []string{"DHE-RSA-AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA"},
		MinTLSVersion: "VersionTLS11",
	}
	for _, test := range []struct {
		profile       mcv1.TLSSecurityProfile
		version, last string
		suites        int
	}{
		{mcv1.TLSSecurityProfile{Type: "Modern"}, "VersionTLS13", "TLS_CHACHA20_POLY1305_SHA256", 3},
		{mcv1.TLSSecurityProfile{}, "VersionTLS12", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", 9},
		{mcv1.TLSSecurityProfile{Type: "Custom"}, "VersionTLS12", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", 9},
		{mcv1.TLSSecurityProfile{Type: "Old"}, "VersionTLS10", "TLS_RSA_WITH_3DES_EDE_CBC_SHA", 21},
		{mcv1.TLSSecurityProfile{Type: "Custom", Custom: custom},
			"VersionTLS11", "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", 1},
	} {
		settings, found := TLSSettings(&test.profile, field.NewPath("tls"))
		suites := settings["tlsCipherSuites"].([]any)
		valid := !found.Failed() && Conflicts(settings) == nil
		rightSuites := len(suites) == test.suites && suites[len(suites)-1] == test.last
		if !valid || !rightSuites || settings["tlsMinVersion"] != test.version {
			t.Errorf("%+v gives %v and %v", test.profile, settings, found)
		}
	}
}
