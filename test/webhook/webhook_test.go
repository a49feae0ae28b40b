// Package webhook checks what kubectl apply refuses, and what it must never refuse.
package webhook

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

// selectsWorker begins the spec of a config CR.
const selectsWorker = "machineConfigPoolSelector: " +
	"{matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ''}}, "

func manifest(kind, metadata, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec: {%s}\n", v1.GroupVersion, kind, metadata, spec)
}

func runtimeConfig(settings string) string {
	return manifest("ContainerRuntimeConfig", "name: a", selectsWorker+"containerRuntimeConfig: {"+settings+"}")
}

func kubeletConfig(settings string) string {
	return manifest("KubeletConfig", "name: a", selectsWorker+"kubeletConfig: {"+settings+"}")
}

// The schemas and laminate validate must agree, with no webhook to help.
func TestSchemasRefuseWhatTheyCan(t *testing.T) {
	for want, text := range map[string]string{
		"pidsLimit":        runtimeConfig("pidsLimit: 5"),
		"logLevel":         runtimeConfig("logLevel: loud"),
		"overlaySize":      runtimeConfig("overlaySize: 10GB"),
		"path":             runtimeConfig("additionalImageStores: [{path: a//b}]"),
		"spec.logLevel":    manifest("KubeletConfig", "name: a", selectsWorker+"logLevel: 11"),
		"kernelType":       manifest("MachineConfig", "name: a", "kernelType: fast"),
		"a path or a unit": manifest("MachineConfig", "name: a", "onChange: [{actions: [{type: None}]}]"),
		"serviceName":      manifest("MachineConfig", "name: a", "onChange: [{path: /a, actions: [{type: Restart}]}]"),
		"maxUnavailable":   manifest("MachineConfigPool", "name: a", "maxUnavailable: 99999999999"),
		"settleTime":       manifest("MachineConfigPool", "name: a", "rollout: {settleTime: soon}"),
		"63 characters":    manifest("MachineConfigPool", "name: "+strings.Repeat("a", 64), "paused: true"),
	} {
		var object unstructured.Unstructured
		harness.Must(t, yaml.Unmarshal([]byte(text), &object))
		err := harness.Cluster(t).Client.Create(t.Context(), &object, client.DryRunAll)
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("the API server says %v to:\n%s", err, text)
		}
		result := harness.Laminate(t, text, "validate", "-f", "-")
		if result.ExitCode != 1 || !strings.Contains(result.Stdout, want) {
			t.Errorf("laminate validate says %q to:\n%s", result.Stdout, text)
		}
	}
}

func TestWebhook(t *testing.T) {
	cluster := harness.Cluster(t)
	harness.CleanUpAfter(t)
	flag, err := cluster.RegisterWebhook(t.Context())
	harness.Must(t, err)
	pool := harness.Pool("worker")
	pool.Spec.ContainerRuntime = v1.RuntimeContainerd
	// With no controller yet, the webhook fails open.
	harness.Create(t,
		pool,
		harness.KubeletConfig("stored-typo", "worker", "maxPod: 1"),
		harness.KubeletConfig("low", "worker", "imageGCLowThresholdPercent: 70"),
	)
	harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) {
		config.Finalizers = []string{"example.com/a", "example.com/b"}
	})
	controller := harness.StartController(t, cluster.Kubeconfig, flag)
	awaitRefusal := func() {
		harness.Eventually(t, "the webhook answers", func() error { return cluster.CheckWebhook(t.Context()) })
	}
	awaitRefusal()

	const role = "labels: {machineconfiguration.openshift.io/role: worker}, name: a"
	for _, test := range []struct {
		refused    bool
		want, text string
	}{
		{
			refused: true,
			want:    "spec.kubeletConfig.maxPod: unknown field; did you mean maxPods?",
			text:    kubeletConfig("maxPod: 1"),
		},
		{
			refused: true,
			want:    `write "900010"`,
			text: manifest("KubeletConfig",
				"name: a, annotations: {"+v1.SuffixAnnotation+": '10'}", selectsWorker+"logLevel: 1"),
		},
		{
			refused: true,
			want:    "use podPidsLimit",
			text:    runtimeConfig("pidsLimit: 4096"),
		},
		{
			refused: true,
			want:    "files[0].path: path not absolute",
			text: manifest("MachineConfig", role,
				"config: {ignition: {version: 3.2.0}, storage: {files: [{path: a}]}}"),
		},
		{
			refused: true,
			want:    "windows[0].cron",
			text:    manifest("MachineConfigPool", "name: a", "rollout: {windows: [{cron: nightly, duration: 1h}]}"),
		},
		{
			want: `Warning: MachineConfig/a: spec.config.sto\x1brage: unknown key`,
			text: manifest("MachineConfig", role, `config: {ignition: {version: 3.2.0}, "sto\erage": {}}`),
		},
		{
			want: "is also set by KubeletConfig/a, which wins",
			text: kubeletConfig("imageGCLowThresholdPercent: 60"),
		},
		{
			want: "must be below imageGCHighThresholdPercent (60)",
			text: kubeletConfig("imageGCHighThresholdPercent: 60"),
		},
	} {
		result := harness.Kubectl(t, test.text, "apply", "--dry-run=server", "-f", "-")
		refused := result.ExitCode != 0
		if refused != test.refused || !strings.Contains(result.Stderr, test.want) {
			t.Errorf("kubectl exits %d with %q, want %q, for:\n%s",
				result.ExitCode, result.Stderr, test.want, test.text)
		}
	}

	// An object that is already invalid can still be labelled, released and deleted.
	typo := harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) {
		config.Labels = map[string]string{"team": "a"}
		config.Finalizers = []string{"example.com/a"}
	})
	harness.Delete(t, typo)
	harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) { config.Finalizers = nil })

	// A restart keeps the authority, and restores a caBundle that a sync removed.
	caBundle := func() string {
		configuration := harness.MustGet[admissionv1.ValidatingWebhookConfiguration](t, "laminate")
		return string(configuration.Webhooks[0].ClientConfig.CABundle)
	}
	trusted := caBundle()
	controller.Kill()
	harness.Edit(t, "laminate", func(configuration *admissionv1.ValidatingWebhookConfiguration) {
		configuration.Webhooks[0].ClientConfig.CABundle = nil
	})
	harness.StartController(t, cluster.Kubeconfig, flag)
	awaitRefusal()
	if caBundle() != trusted {
		t.Error("the authority changed")
	}
}
