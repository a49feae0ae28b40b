//go:build node

package node

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/node/vm"
)

// TestWhatTheNodeReaches checks the machine, not Laminate: workloads can run on it as they do on a full cluster.
func TestWhatTheNodeReaches(t *testing.T) {
	b := begin(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	address := server.Listener.Addr().String()
	image, err := name.ParseReference(address + "/team/app:1")
	harness.Must(b, err)
	harness.Must(b, remote.Write(image, b.vm.Busybox(b, "only in the registry")))
	b.vm.Expose(b, "registry.test", 5000, address)
	b.run("ctr --namespace k8s.io images pull --plain-http registry.test:5000/team/app:1")

	vm.StartScheduler(b)
	pod := vm.Pod(`test -s /var/run/secrets/kubernetes.io/serviceaccount/token
wget -O - http://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT >/dev/termination-log 2>&1 || true`)
	pod.Spec.NodeName = ""
	pod.Spec.Containers[0].Image = "registry.test:5000/team/app:1"
	// Busybox has no TLS that the API server accepts, so the proof is the server's answer to plain HTTP.
	if got := vm.Output(b, pod); !strings.Contains(got, "400 Bad Request") {
		b.Fatalf("the pod did not reach the API server: %s", got)
	}
}
