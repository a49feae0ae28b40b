//go:build node

package vm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// Name is the machine's host name, and so its Node's.
const Name = "vm"

// ClusterOptions give harness.Main a control plane that can run workloads on the node, once StartScheduler is called.
func ClusterOptions() sandbox.Options {
	return sandbox.Options{
		SANs:           []string{apiAddress},
		APIServerFlags: []string{"--enable-admission-plugins=NodeRestriction,ServiceAccount"},
		Controllers: []string{
			"garbagecollector", "namespace", "nodelifecycle", "serviceaccount", "root-ca-cert-publisher",
			"daemonset", "deployment", "replicaset",
		},
	}
}

// StartScheduler runs kube-scheduler until the test ends. Only pods without a node name need it.
func StartScheduler(t harness.T) {
	t.Helper()
	path, err := sandbox.Tool(t.Context(), "kube-scheduler")
	harness.Must(t, err)
	cluster := harness.Cluster(t)
	scheduler, err := cluster.Run(path, "--kubeconfig="+cluster.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	harness.Must(t, err)
	t.Cleanup(scheduler.Kill)
}

// Join leaves the credentials where `kubeadm join` would, starts the kubelet, and waits until the Node is Ready.
func (vm *VM) Join(t harness.T) {
	t.Helper()
	user, err := harness.Cluster(t).NodeUser(Name)
	harness.Must(t, err)
	vm.api = &relay{socket: vm.socket(apiAddress, apiPort), server: strings.TrimPrefix(user.Config.Host, "https://")}
	vm.api.open(t)

	const pair = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	const issued = "/var/lib/kubelet/pki/kubelet-client-first.pem"
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"default-cluster": {Server: "https://" + apiAddress, CertificateAuthorityData: user.Config.CAData},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"default-auth": {ClientCertificate: pair, ClientKey: pair},
		},
		Contexts: map[string]*clientcmdapi.Context{
			"default-context": {Cluster: "default-cluster", AuthInfo: "default-auth"},
		},
		CurrentContext: "default-context",
	})
	harness.Must(t, err)
	vm.Put(t, "/etc/kubernetes/kubelet.conf", kubeconfig, 0o600)
	vm.Put(t, "/etc/kubernetes/pki/ca.crt", user.Config.CAData, 0o644)
	vm.Put(t, issued, slices.Concat(user.Config.CertData, user.Config.KeyData), 0o600)
	vm.Run(t, "ln -s "+issued+" "+pair+" && systemctl enable --now kubelet && sync")
	vm.AwaitReady(t)
}

// Node returns the machine's Node.
func (vm *VM) Node(t harness.T) *corev1.Node {
	t.Helper()
	var node corev1.Node
	harness.Must(t, harness.Cluster(t).Client.Get(t.Context(), client.ObjectKey{Name: Name}, &node))
	return &node
}

// AwaitReady waits until the Node is Ready and its kubelet has renewed its lease. Ready alone outlasts a
// dead kubelet by a minute.
func (vm *VM) AwaitReady(t harness.T) {
	t.Helper()
	api := harness.Cluster(t).Client
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: Name}}
	// The guest's clock is set to the second only, and a kubelet renews every ten.
	since := time.Now().Add(-2 * time.Second)
	harness.EventuallyWithin(t, Patience, "the node is Ready", func() error {
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(lease), lease); err != nil {
			return err
		}
		if lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Time.Before(since) {
			return errors.New("the kubelet has not renewed its lease")
		}
		conditions := vm.Node(t).Status.Conditions
		if !slices.ContainsFunc(conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("its conditions are %v", conditions)
		}
		return nil
	})
}
