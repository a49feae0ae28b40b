//go:build node

package vm

import (
	"context"
	"encoding/json"
	"net"
	"net/http"

	"k8s.io/client-go/rest"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/laminate-project/laminate/test/harness"
)

// KubeletConfig asks the running kubelet for the configuration that it has in effect.
func (vm *VM) KubeletConfig(t harness.T) kubeletv1beta1.KubeletConfiguration {
	t.Helper()
	config := rest.CopyConfig(harness.Cluster(t).Config)
	// As with kubeadm, the kubelet signs its own serving certificate.
	config.CAData, config.Insecure = nil, true
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		vm.mu.Lock()
		defer vm.mu.Unlock()
		return vm.ssh.DialContext(ctx, network, address)
	}
	client, err := rest.HTTPClientFor(config)
	harness.Must(t, err)
	defer client.CloseIdleConnections()
	vm.Run(t, "true") // Reconnects after a reboot.
	reply, err := client.Get("https://127.0.0.1:10250/configz")
	harness.Must(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Fatalf("the kubelet's /configz answered %s", reply.Status)
	}
	var body struct {
		KubeletConfig kubeletv1beta1.KubeletConfiguration
	}
	harness.Must(t, json.NewDecoder(reply.Body).Decode(&body))
	return body.KubeletConfig
}
