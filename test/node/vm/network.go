//go:build node

package vm

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"

	"github.com/laminate-project/laminate/test/harness"
)

// apiAddress is the cluster IP of the "kubernetes" Service. QEMU answers there, so pods need no kube-proxy.
const (
	apiAddress = "10.0.0.1"
	apiPort    = 443
)

// QEMU's forwards are fixed when it starts, so Expose hands out addresses and ports from these.
var (
	hostAddresses = []string{"10.0.0.100", "10.0.0.101", "10.0.0.102", "10.0.0.103"}
	hostPorts     = []int{80, 443, 5000}
)

// network cuts the guest off from everything but one Unix socket per forward. A socket leads nowhere
// until a relay listens on it.
func (vm *VM) network() string {
	options := fmt.Sprintf("user,id=net,restrict=on,ipv6=off,net=10.0.0.0/24,hostfwd=tcp:127.0.0.1:%d-10.0.0.15:22",
		vm.sshPort)
	forward := func(address string, port int) {
		options += fmt.Sprintf(",guestfwd=tcp:%s:%d-cmd:socat -lf /dev/null - UNIX-CONNECT:%s",
			address, port, vm.socket(address, port))
	}
	forward(apiAddress, apiPort)
	for _, address := range hostAddresses {
		for _, port := range hostPorts {
			forward(address, port)
		}
	}
	return options
}

func (vm *VM) socket(address string, port int) string {
	return filepath.Join(vm.dir, fmt.Sprintf("%s-%d", address, port))
}

// Expose lets the guest reach a server on the host's loopback, such as a registry, as host:port until the test ends.
// The host is any made-up name, of which a machine can have four; the port is 80, 443 or 5000.
func (vm *VM) Expose(t harness.T, host string, port int, server string) {
	t.Helper()
	known := slices.Contains(vm.hosts, host)
	noAddressLeft := !known && len(vm.hosts) == len(hostAddresses)
	if !slices.Contains(hostPorts, port) || noAddressLeft {
		t.Fatalf("cannot expose %s:%d: a machine has ports %v on %d names", host, port, hostPorts, len(hostAddresses))
	}
	if !known {
		vm.hosts = append(vm.hosts, host)
	}
	address := hostAddresses[slices.Index(vm.hosts, host)]
	r := &relay{socket: vm.socket(address, port), server: server}
	r.open(t)
	entry := fmt.Sprintf("%s %s # port %d", address, host, port)
	vm.Run(t, "echo '"+entry+"' >>/etc/hosts && sync")
	t.Cleanup(func() {
		r.close()
		if vm.qemu.Running() {
			vm.Run(t, "sed -i '/^"+entry+"$/d' /etc/hosts")
		}
	})
}

// CutAPI breaks the guest's connections to the API server and refuses new ones, until restore or the test's end.
func (vm *VM) CutAPI(t harness.T) (restore func()) {
	t.Helper()
	vm.api.close()
	restore = func() {
		vm.api.close()
		vm.api.open(t)
	}
	t.Cleanup(restore)
	return restore
}

// relay passes the connections of a Unix socket on to a TCP server.
type relay struct {
	socket, server string
	// close ends the listener and every connection.
	close func()
}

func (r *relay) open(t harness.T) {
	t.Helper()
	listener, err := net.Listen("unix", r.socket)
	harness.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r.close = func() {
		_ = listener.Close()
		cancel()
	}
	go func() {
		for {
			guest, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(ctx, guest)
		}
	}()
}

func (r *relay) serve(ctx context.Context, guest net.Conn) {
	defer guest.Close()
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // However it ends, the connection is over.
		cancel()
	}
	go pipe(guest, server)
	go pipe(server, guest)
	<-ctx.Done()
}
