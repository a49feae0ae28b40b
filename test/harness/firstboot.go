package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/ignition"
)

// BootServer is a controller that serves first-boot configs on loopback.
type BootServer struct {
	Process
	URL string
	// Client trusts the server, and like a new machine reuses no connection.
	Client *http.Client
}

// StartBootServer runs a controller with the rights of install/first-boot, and waits until it serves.
// If public is empty the server announces its own address.
func StartBootServer(t T, kubeconfig, public string, flags ...string) BootServer {
	t.Helper()
	rights := filepath.Join(Root(t), "install/first-boot/rbac.yaml")
	if result := Kubectl(t, "", "apply", "-f", rights); result.ExitCode != 0 {
		t.Fatalf("%s", result.Stderr)
	}
	address := freeAddress(t)
	server := BootServer{URL: "https://" + address}
	if public == "" {
		public = server.URL
	}
	flags = append(flags, "--first-boot-bind-address", address, "--first-boot-url", public)
	server.Process = StartController(t, kubeconfig, flags...)
	Eventually(t, "the first-boot server answers", func() error {
		var endpoint corev1.ConfigMap
		key := client.ObjectKey{Namespace: install.Namespace, Name: ignition.EndpointName}
		if err := Cluster(t).Client.Get(t.Context(), key, &endpoint); err != nil {
			return err
		}
		authorities := x509.NewCertPool()
		authorities.AppendCertsFromPEM([]byte(endpoint.Data[ignition.AuthorityKey]))
		server.Client = &http.Client{Transport: &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: authorities},
			DisableKeepAlives: true,
		}}
		response, err := server.Get(t, "any", "", "")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	return server
}

// Get asks for a pool's config as Ignition does. The token and the spec version may be empty.
func (s BootServer) Get(t T, pool, token, version string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/config/"+pool, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if version != "" {
		request.Header.Set("Accept", "application/vnd.coreos.ignition+json;version="+version+", */*;q=0.1")
	}
	return s.Client.Do(request)
}

// Pointer runs laminate pointer, and returns its output and the token in it.
func Pointer(t T, pool string) (config, token string) {
	t.Helper()
	result := Laminate(t, "", "pointer", pool, "--kubeconfig", Cluster(t).Kubeconfig)
	var pointer ign.Config
	if err := json.Unmarshal([]byte(result.Stdout), &pointer); err != nil {
		t.Fatalf("%v: %s", err, result.Stderr)
	}
	return result.Stdout, strings.TrimPrefix(*pointer.Ignition.Config.Merge[0].HTTPHeaders[0].Value, "Bearer ")
}

// AwaitCompleted waits until a pool has completed a target of so many layers, and returns its name.
func AwaitCompleted(t T, pool string, layers int) string {
	t.Helper()
	return Await(t, pool, "has completed its config", func(p *v1.MachineConfigPool) error {
		target := p.Spec.Configuration
		if target.Name == "" || len(target.Source) != layers || p.Status.Configuration.Name != target.Name {
			return fmt.Errorf("its target is %v and its status %v", target, p.Status)
		}
		return nil
	}).Status.Configuration.Name
}
