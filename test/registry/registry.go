// Package registry runs an image registry on loopback, with TLS, that records what it is asked for.
package registry

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/client-go/util/cert"

	"github.com/laminate-project/laminate/test/harness"
)

// Registry runs until its test ends.
type Registry struct {
	// Address is where the registry listens, and Authority is the PEM that makes a client trust it.
	Address   string
	Authority []byte

	transport http.RoundTripper
	mutex     sync.Mutex
	requests  []string
}

// Start runs a registry whose certificate is for some made-up hosts.
func Start(t harness.T, hosts ...string) *Registry {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(hosts[0], []net.IP{net.IPv4(127, 0, 0, 1)}, hosts)
	harness.Must(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	harness.Must(t, err)
	r := &Registry{Authority: chain}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mutex.Lock()
		r.requests = append(r.requests, request.URL.Path)
		r.mutex.Unlock()
		handler.ServeHTTP(w, request)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	r.Address = server.Listener.Addr().String()
	r.transport = server.Client().Transport
	return r
}

// Push stores an image as repository:tag, returns its digest, and forgets all requests so far.
func (r *Registry) Push(t harness.T, reference string, image oci.Image) string {
	t.Helper()
	tag, err := name.NewTag(r.Address + "/" + reference)
	harness.Must(t, err)
	harness.Must(t, remote.Write(tag, image, remote.WithTransport(r.transport)))
	digest, err := image.Digest()
	harness.Must(t, err)
	r.takeRequests()
	return digest.String()
}

// Asked reports whether a path that contains some text was requested, and forgets all requests so far.
func (r *Registry) Asked(text string) bool {
	return slices.ContainsFunc(r.takeRequests(), func(path string) bool { return strings.Contains(path, text) })
}

// takeRequests returns the paths requested since the last call.
func (r *Registry) takeRequests() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}
