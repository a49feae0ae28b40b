package harness

import (
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// SoloNode is a Node whose real agent runs on a simulated host, while the test
// plays the controller's part.
type SoloNode struct {
	Name, Root string
	// Proxy carries the agent's requests, with the node's own credentials.
	Proxy *Proxy
	Agent Process

	t T
}

// NewSoloNode creates the Node and an empty root. Its agent is not started yet.
func NewSoloNode(t T, name string) *SoloNode {
	root, err := os.MkdirTemp("", name)
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	user, err := Cluster(t).NodeUser(name)
	Must(t, err)
	Create(t, Node(name))
	return &SoloNode{Name: name, Root: root, Proxy: NewProxy(t, user.Config), t: t}
}

// Start runs the agent.
func (n *SoloNode) Start() *SoloNode {
	n.Agent = Start(n.t, "laminate-agent", "--root", n.Root, "--node-name", n.Name, "--kubeconfig", n.Proxy.Kubeconfig)
	return n
}

// Publish stores a config as rendered for a pool named after the node, and returns its name.
func (n *SoloNode) Publish(config *rendered.Config) string {
	spec, err := config.Spec()
	Must(n.t, err)
	name := v1.RenderedName(n.Name, config.Hash())
	object := &v1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	Must(n.t, client.IgnoreAlreadyExists(Cluster(n.t).Client.Create(n.t.Context(), object)))
	return name
}

// Allow lets the node get a MachineConfig.
func (n *SoloNode) Allow(config string) {
	meta := metav1.ObjectMeta{Name: config}
	for _, object := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
			APIGroups:     []string{v1.Group},
			Resources:     []string{"machineconfigs"},
			ResourceNames: []string{config},
			Verbs:         []string{"get"},
		}}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: config},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "system:node:" + n.Name}},
		},
	} {
		Must(n.t, client.IgnoreAlreadyExists(Cluster(n.t).Client.Create(n.t.Context(), object)))
	}
}

// Assign publishes a config and asks the node to run it.
func (n *SoloNode) Assign(config *rendered.Config, attempt string) string {
	name := n.Publish(config)
	n.Allow(name)
	n.Annotate(v1.DesiredConfigAnnotation, name, v1.DesiredAttemptAnnotation, attempt)
	return name
}

// Annotate sets annotations, given as keys and values, in one patch.
func (n *SoloNode) Annotate(pairs ...string) {
	Edit(n.t, n.Name, func(node *corev1.Node) {
		for i := 0; i < len(pairs); i += 2 {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, pairs[i], pairs[i+1])
		}
	})
}

// Await waits for a state that answers the present attempt, with further
// annotations given as keys and values. It returns all the annotations.
func (n *SoloNode) Await(state string, pairs ...string) map[string]string {
	n.t.Helper()
	return Await(n.t, n.Name, "the agent reports "+state, func(node *corev1.Node) error {
		want := append([]string{v1.StateAnnotation, state}, pairs...)
		if state != "" {
			want = append(want, v1.LastAttemptAnnotation, v1.Attempt(node.Annotations))
		}
		for i := 0; i < len(want); i += 2 {
			if node.Annotations[want[i]] != want[i+1] {
				return fmt.Errorf("%s is not %q in %v", want[i], want[i+1], node.Annotations)
			}
		}
		return nil
	}).Annotations
}

// Read returns a file of the host, or the empty string if there is none.
func (n *SoloNode) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(n.Root, name))
	return string(data)
}

// Write puts a file on the host.
func (n *SoloNode) Write(name, text string) {
	name = filepath.Join(n.Root, name)
	Must(n.t, os.MkdirAll(filepath.Dir(name), 0o755))
	Must(n.t, os.WriteFile(name, []byte(text), 0o644))
}
