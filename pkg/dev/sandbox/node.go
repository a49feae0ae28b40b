package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Node is a Node object and a real agent, which has the node's own credentials and a directory for its host.
// There is no kubelet and no runtime: the agent only records what it would do to services.
type Node struct {
	Name string
	// Root stands for the node's /.
	Root  string
	Agent *Process
}

// NodeOptions describes a node.
type NodeOptions struct {
	Name   string
	Labels map[string]string
	// Runtime is what the node reports. The default is CRI-O, as it is for a pool.
	Runtime v1.ContainerRuntime
	// Root is the directory for the host. The default is a new, empty one.
	Root string
	// Kubeconfig is the agent's. The default leads straight to the API server, as the node.
	Kubeconfig string
}

// StartNode registers a Ready node and runs the agent binary for it. The node has the
// unconfigured taint, so it is given its pool's last completed config at once.
func (c *Cluster) StartNode(ctx context.Context, agent string, opts NodeOptions) (*Node, error) {
	node := &Node{Name: opts.Name, Root: opts.Root}
	if node.Root == "" {
		node.Root = filepath.Join(c.Dir, "nodes", node.Name)
		// A test before this one may have had a node of the same name.
		if err := os.RemoveAll(node.Root); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(node.Root, 0o755); err != nil {
		return nil, err
	}
	if err := c.Register(ctx, opts); err != nil {
		return nil, fmt.Errorf("register node %s: %w", node.Name, err)
	}
	user, err := c.NodeUser(node.Name)
	if err != nil {
		return nil, err
	}
	kubeconfig := cmp.Or(opts.Kubeconfig, user.Kubeconfig)
	node.Agent, err = c.Run(agent, "--kubeconfig", kubeconfig, "--node-name", node.Name, "--root", node.Root)
	return node, err
}

// Register creates the Node object alone, as a kubelet does.
func (c *Cluster) Register(ctx context.Context, opts NodeOptions) error {
	runtime := "cri-o://" + KubernetesVersion
	if opts.Runtime == v1.RuntimeContainerd {
		runtime = "containerd://2.1.0"
	}
	kubeletLabels := labels.Set{corev1.LabelHostname: opts.Name, corev1.LabelOSStable: "linux"}
	unconfigured := corev1.Taint{Key: v1.UnconfiguredTaint, Effect: corev1.TaintEffectNoSchedule}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: opts.Name, Labels: labels.Merge(kubeletLabels, opts.Labels)},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{unconfigured}},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{ready},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion:          "v" + KubernetesVersion,
				ContainerRuntimeVersion: runtime,
				OperatingSystem:         "linux",
			},
		},
	}
	return c.Client.Create(ctx, node)
}

// Path returns where a path of the node's host lies on this machine.
func (n *Node) Path(hostPath string) string { return filepath.Join(n.Root, hostPath) }

// CheckDone returns nil if the node reports that it runs the rendered config.
func (c *Cluster) CheckDone(ctx context.Context, node, config string) error {
	var n corev1.Node
	if err := c.Client.Get(ctx, client.ObjectKey{Name: node}, &n); err != nil {
		return err
	}
	state, current := n.Annotations[v1.StateAnnotation], n.Annotations[v1.CurrentConfigAnnotation]
	if state != v1.StateDone || current != config {
		return fmt.Errorf("node %s is in state %q on %q, not Done on %s. %s",
			node, state, current, config, n.Annotations[v1.ReasonAnnotation])
	}
	return nil
}
