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

const worker = "machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ''}}, "

func manifest(kind, metadata, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec: {%s}\n", v1.GroupVersion, kind, metadata, spec)
}

// The schemas and laminate validate must agree, with no webhook to help.
func TestSchemasRefuseWhatTheyCan(t *testing.T) {
	for want, text := range map[string]string{
		"pidsLimit":        manifest("ContainerRuntimeConfig", "name: a", worker+"containerRuntimeConfig: {pidsLimit: 5}"),
		"logLevel":         manifest("ContainerRuntimeConfig", "name: a", worker+"containerRuntimeConfig: {logLevel: loud}"),
		"overlaySize":      manifest("ContainerRuntimeConfig", "name: a", worker+"containerRuntimeConfig: {overlaySize: 10GB}"),
		"path":             manifest("ContainerRuntimeConfig", "name: a", worker+"containerRuntimeConfig: {additionalImageStores: [{path: a//b}]}"),
		"spec.logLevel":    manifest("KubeletConfig", "name: a", worker+"logLevel: 11"),
		"kernelType":       manifest("MachineConfig", "name: a", "kernelType: fast"),
		"a path or a unit": manifest("MachineConfig", "name: a", "onChange: [{actions: [{type: None}]}]"),
		"serviceName":      manifest("MachineConfig", "name: a", "onChange: [{path: /a, actions: [{type: Restart}]}]"),
		"maxUnavailable":   manifest("MachineConfigPool", "name: a", "maxUnavailable: 99999999999"),
		"settleTime":       manifest("MachineConfigPool", "name: a", "rollout: {settleTime: soon}"),
		"63 characters":    manifest("MachineConfigPool", "name: "+strings.Repeat("a", 64), "paused: true"),
	} {
		var object unstructured.Unstructured
		harness.Must(t, yaml.Unmarshal([]byte(text), &object))
		if err := harness.Cluster(t).Client.Create(t.Context(), &object, client.DryRunAll); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("the API server says %v to:\n%s", err, text)
		}
		if result := harness.Laminate(t, text, "validate", "-f", "-"); result.ExitCode != 1 || !strings.Contains(result.Stdout, want) {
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
	harness.Create(t, pool, harness.KubeletConfig("stored-typo", "worker", "maxPod: 1"), harness.KubeletConfig("low", "worker", "imageGCLowThresholdPercent: 70"))
	harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) { config.Finalizers = []string{"example.com/a", "example.com/b"} })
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
		{true, "spec.kubeletConfig.maxPod: unknown field; did you mean maxPods?", manifest("KubeletConfig", "name: a", worker+"kubeletConfig: {maxPod: 1}")},
		{true, `write "900010"`, manifest("KubeletConfig", "name: a, annotations: {"+v1.SuffixAnnotation+": '10'}", worker+"logLevel: 1")},
		{true, "use podPidsLimit", manifest("ContainerRuntimeConfig", "name: a", worker+"containerRuntimeConfig: {pidsLimit: 4096}")},
		{true, "files[0].path: path not absolute", manifest("MachineConfig", role, "config: {ignition: {version: 3.2.0}, storage: {files: [{path: a}]}}")},
		{true, "windows[0].cron", manifest("MachineConfigPool", "name: a", "rollout: {windows: [{cron: nightly, duration: 1h}]}")},
		{false, `Warning: MachineConfig/a: spec.config.sto\x1brage: unknown key`, manifest("MachineConfig", role, `config: {ignition: {version: 3.2.0}, "sto\erage": {}}`)},
		{false, "is also set by KubeletConfig/a, which wins", manifest("KubeletConfig", "name: a", worker+"kubeletConfig: {imageGCLowThresholdPercent: 60}")},
		{false, "must be below imageGCHighThresholdPercent (60)", manifest("KubeletConfig", "name: a", worker+"kubeletConfig: {imageGCHighThresholdPercent: 60}")},
	} {
		result := harness.Kubectl(t, test.text, "apply", "--dry-run=server", "-f", "-")
		if (result.ExitCode != 0) != test.refused || !strings.Contains(result.Stderr, test.want) {
			t.Errorf("kubectl exits %d with %q, want %q, for:\n%s", result.ExitCode, result.Stderr, test.want, test.text)
		}
	}

	// An object that is already invalid can still be labelled, released and deleted.
	typo := harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) {
		config.Labels, config.Finalizers = map[string]string{"team": "a"}, []string{"example.com/a"}
	})
	harness.Delete(t, typo)
	harness.Edit(t, "stored-typo", func(config *v1.KubeletConfig) { config.Finalizers = nil })

	// A restart keeps the authority, and restores a caBundle that a sync removed.
	trusted := harness.MustGet[admissionv1.ValidatingWebhookConfiguration](t, "laminate").Webhooks[0].ClientConfig.CABundle
	controller.Kill()
	harness.Edit(t, "laminate", func(c *admissionv1.ValidatingWebhookConfiguration) { c.Webhooks[0].ClientConfig.CABundle = nil })
	harness.StartController(t, cluster.Kubeconfig, flag)
	awaitRefusal()
	if now := harness.MustGet[admissionv1.ValidatingWebhookConfiguration](t, "laminate").Webhooks[0].ClientConfig.CABundle; string(now) != string(trusted) {
		t.Error("the authority changed")
	}
}
