package harness

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// The builders fill in apiVersion and kind, so that an object can also be written out as a manifest.

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: kind}
}

// PoolLabel is the label by which KubeletConfig and RuntimeConfig select a pool, as the default pools have it.
func PoolLabel(pool string) string { return "pools.operator." + v1.Group + "/" + pool }

// NodeLabel is the label by which Pool selects its nodes.
func NodeLabel(pool string) string { return "node-role.kubernetes.io/" + pool }

// Selecting returns a selector for the label with an empty value.
func Selecting(label string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{label: ""}}
}

// Pool takes the layers of its own role and of the roles that it inherits.
func Pool(name string, inherits ...string) *v1.MachineConfigPool {
	return &v1.MachineConfigPool{
		TypeMeta:   typeMeta(v1.KindMachineConfigPool),
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{PoolLabel(name): ""}},
		Spec: v1.MachineConfigPoolSpec{
			NodeSelector: Selecting(NodeLabel(name)),
			MachineConfigSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: v1.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: append([]string{name}, inherits...)},
			}},
		},
	}
}

// KubeletConfig selects one pool. The settings are YAML, such as "maxPods: 200".
func KubeletConfig(name, pool, settings string) *v1.KubeletConfig {
	return &v1.KubeletConfig{
		TypeMeta:   typeMeta(v1.KindKubeletConfig),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.KubeletConfigSpec{
			MachineConfigPoolSelector: Selecting(PoolLabel(pool)),
			KubeletConfig:             Raw(settings),
		},
	}
}

// RuntimeConfig is a ContainerRuntimeConfig that selects one pool.
func RuntimeConfig(name, pool string, settings v1.RuntimeSettings) *v1.ContainerRuntimeConfig {
	return &v1.ContainerRuntimeConfig{
		TypeMeta:   typeMeta(v1.KindContainerRuntimeConfig),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.ContainerRuntimeConfigSpec{
			MachineConfigPoolSelector: Selecting(PoolLabel(pool)),
			ContainerRuntimeConfig:    settings,
		},
	}
}

// Layer is a MachineConfig of the role. The Ignition config is YAML or JSON, and may be empty.
func Layer(name, role, ignition string) *v1.MachineConfig {
	return &v1.MachineConfig{
		TypeMeta:   typeMeta(v1.KindMachineConfig),
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.RoleLabel: role}},
		Spec:       v1.MachineConfigSpec{Config: Raw(ignition)},
	}
}

// FileLayer is a MachineConfig that writes one file.
func FileLayer(name, role, path, contents string) *v1.MachineConfig {
	type object = map[string]any
	data, err := json.Marshal(object{
		"ignition": object{"version": "3.5.0"},
		"storage":  object{"files": []object{{"path": path, "mode": 0o644, "contents": object{"inline": contents}}}},
	})
	if err != nil {
		panic(err)
	}
	layer := Layer(name, role, "")
	layer.Spec.Config = &runtime.RawExtension{Raw: data}
	return layer
}

// Node is a Ready node with the labels, each of which has an empty value.
func Node(name string, labels ...string) *corev1.Node {
	kubeletLabels := map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	node := &corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: kubeletLabels},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{ready}},
	}
	for _, label := range labels {
		node.Labels[label] = ""
	}
	return node
}

// Raw turns a test's YAML literal into an embedded object, and an empty one into nil. It panics on bad YAML.
func Raw(text string) *runtime.RawExtension {
	if text == "" {
		return nil
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return &runtime.RawExtension{Raw: data}
}

// Documents writes objects as one YAML stream.
func Documents(t T, objects ...any) string {
	t.Helper()
	var docs []string
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		Must(t, err)
		docs = append(docs, string(data))
	}
	return strings.Join(docs, "---\n")
}
